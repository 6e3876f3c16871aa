"""eDN's six networks of random filters. Arrays are row, column, channel."""

from functools import reduce
from math import inf
from typing import NamedTuple

import numpy as np
import torch
from edn_convolution import DirectBank, FourierBank
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

# Most tenth powers would underflow in float32 at their own scale. Responses to a normalised
# input stay below 27, where they would overflow at this one.
HEADROOM = 256.0


class Norm(NamedTuple):
    side: int
    centre: bool
    stretch: float
    threshold: float


class Layer(NamedTuple):
    """Filter, clamp, then pool at stride 2."""

    filters: int
    side: int
    low: float
    high: float
    pool_side: int
    power: int


class Network(NamedTuple):
    colours: str
    steps: tuple[Norm | Layer, ...]


# fmt: off
NETWORKS = (
    Network("RGB", (Norm(7, False, 10, 1),
        Layer(32, 3, -inf, inf, 3, 10), Norm(7, False, 1, 1),
        Layer(16, 7, -inf, 1, 5, 10), Norm(9, False, 10, 1),
        Layer(128, 9, 0, inf, 9, 10), Norm(9, False, 1, 0.1))),
    Network("YCC", (Norm(3, False, 0.1, 10),
        Layer(32, 5, -inf, 1, 9, 10), Norm(3, False, 0.1, 10),
        Layer(32, 7, 0, 1, 7, 10), Norm(7, False, 1, 10),
        Layer(128, 5, -inf, 1, 9, 1), Norm(3, True, 0.1, 10))),
    # Published with a stretch of 10 in its first step. A YCC window is always above either
    # threshold, where the stretch cancels; written so, it shares four steps with the one above.
    Network("YCC", (Norm(3, False, 0.1, 10),
        Layer(32, 5, -inf, 1, 9, 10), Norm(3, False, 0.1, 10),
        Layer(32, 7, 0, 1, 7, 10), Norm(5, False, 1, 10),
        Layer(128, 5, -inf, inf, 9, 1), Norm(5, True, 0.1, 10))),
    Network("YCC", (Norm(7, False, 0.1, 0.1),
        Layer(16, 5, -inf, inf, 3, 2), Norm(5, False, 1, 1),
        Layer(64, 9, 0, 1, 9, 10), Norm(7, False, 0.1, 1))),
    Network("RGB", (Norm(7, False, 1, 1),
        Layer(16, 3, -inf, inf, 7, 10), Norm(7, True, 1, 0.1),
        Layer(64, 7, 0, inf, 9, 10), Norm(9, True, 0.1, 0.1),
        Layer(256, 7, -inf, 1, 9, 2), Norm(9, True, 0.1, 10))),
    Network("RGB", (Norm(9, False, 10, 10),
        Layer(32, 9, -inf, inf, 7, 1), Norm(5, False, 0.1, 1),
        Layer(32, 5, 0, inf, 7, 10), Norm(7, True, 0.1, 10),
        Layer(128, 7, -inf, inf, 9, 2), Norm(7, False, 0.1, 10))),
)
# fmt: on


def draw_filters(layer: Layer, channels: int) -> NDArray[np.float64]:
    filters = np.random.RandomState(42).rand(layer.filters, layer.side**2 * channels)
    filters -= filters.mean(axis=1, keepdims=True)
    filters /= np.linalg.norm(filters, axis=1, keepdims=True)
    return filters.reshape(layer.filters, layer.side, layer.side, channels)


def window_sums(x: Tensor, side: int, stride: int) -> Tensor:
    """Per channel, over zero-padded squares: down the columns, then along the rows."""
    channels = x.shape[2]
    if channels == 1:
        plane = functional.pad(x[..., 0], (side // 2,) * 4)
        for axis in (0, 1):
            first, second, *rest = plane.unfold(axis, side, stride).unbind(2)
            plane = reduce(Tensor.add_, rest, first + second)
        return plane[..., None]
    y = x[None].permute(0, 3, 1, 2)
    ones = x.new_ones(channels, 1, side, 1)
    y = functional.conv2d(y, ones, None, (stride, 1), (side // 2, 0), groups=channels)
    y = functional.conv2d(y, ones.mT, None, (1, stride), (0, side // 2), groups=channels)
    return y[0].permute(1, 2, 0)


def normalise(x: Tensor, norm: Norm) -> Tensor:
    energy = window_sums((x * x).sum(dim=2, keepdim=True), norm.side, 1)
    if norm.centre:
        total = window_sums(x.sum(dim=2, keepdim=True), norm.side, 1)
        mean = total / (norm.side**2 * x.shape[2])
        energy = energy.sub_(total * mean).clamp_(min=0)
        x = x - mean
    divisor = energy.sqrt_().add_(1e-4).mul_(norm.stretch)
    return x * torch.where(divisor >= norm.threshold + 1e-4, norm.stretch / divisor, norm.stretch)


class FilterAndPool:
    def __init__(self, layer: Layer, channels: int, device: str) -> None:
        self.layer = layer
        filters = draw_filters(layer, channels) * HEADROOM
        self.bank: DirectBank | FourierBank
        if device != "cpu":
            self.bank = DirectBank(filters, device, chunk=layer.filters)
        elif channels == 3:
            self.bank = DirectBank(filters, device, chunk=16)
        else:
            self.bank = FourierBank(filters, tile=20, chunk=32)

    def __call__(self, x: Tensor) -> Tensor:
        return torch.cat([self._pool(responses) for responses in self.bank(x)], dim=2)

    def _pool(self, x: Tensor) -> Tensor:
        _, _, low, high, side, power = self.layer
        if (low, high) != (-inf, inf):
            x.clamp_(low * HEADROOM, high * HEADROOM)
        # torch's `pow` is sixty times slower than a product, except for squares and cubes.
        if power == 10:
            x = window_sums(x.pow(3).pow_(3).mul_(x), side, 2).log2_().mul_(0.1).exp2_()
        elif power == 2:
            x = window_sums(x.square_(), side, 2).sqrt_()
        else:
            x = window_sums(x, side, 2)
        return x.div_(HEADROOM)


class Ensemble:
    def __init__(self, device: str) -> None:
        self.layers: dict[tuple[Layer, int], FilterAndPool] = {}
        for network in NETWORKS:
            channels = 3
            for layer in (step for step in network.steps if isinstance(step, Layer)):
                if (layer, channels) not in self.layers:
                    self.layers[layer, channels] = FilterAndPool(layer, channels, device)
                channels = layer.filters

    def __call__(self, images: dict[str, Tensor]) -> list[Tensor]:
        """Each network's output, from the image in each colour space."""
        outputs = []
        previous: dict[Network, Tensor] = {}
        for colours, steps in NETWORKS:
            x = images[colours]
            current = {}
            for done, step in enumerate(steps, 1):
                so_far = Network(colours, steps[:done])
                if so_far in previous:
                    x = previous[so_far]
                elif isinstance(step, Norm):
                    x = normalise(x, step)
                else:
                    x = self.layers[step, x.shape[2]](x)
                current[so_far] = x
            outputs.append(x)
            previous = current
        return outputs
