"""This module defines and runs eDN's six networks, whose filters are random and never trained.

Arrays have the axes (image, channel, row, column). Every window is square, and is padded with zeros
where it reaches beyond the array.

Images of different sizes share a batch by being padded at the bottom and on the right. A mask then
sets the padding back to zero after each step, so each image gets the result that it gets alone.
"""

from math import ceil, inf
from typing import NamedTuple

import numpy as np
import torch
from edn_convolution import DirectBank, FourierBank
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

# Filter responses are multiplied by this while they are pooled, because most of their tenth powers
# would otherwise underflow in float32. They would overflow from a response of 27 upwards, which a
# normalised input never gives.
RESPONSE_SCALE = 256.0


class Norm(NamedTuple):
    """This step divides each value by the Euclidean norm of its window, over all channels."""

    window_side: int
    subtract_mean: bool
    stretch: float
    threshold: float
    """Where the norm times `stretch` is below this, values are multiplied by `stretch` instead."""


class Layer(NamedTuple):
    """This step filters, clamps the responses, and pools them at a stride of 2."""

    filter_count: int
    filter_side: int
    min_response: float
    max_response: float
    pool_side: int
    pool_power: int
    """Pooling sums this power of the responses in a window, and takes the matching root."""

    @property
    def is_linear(self) -> bool:
        """Return whether the layer only sums its responses, without clamping them."""
        return (self.min_response, self.max_response, self.pool_power) == (-inf, inf, 1)


class Network(NamedTuple):
    """A network applies its steps in order to the image in one colour space."""

    colour_space: str
    steps: tuple[Norm | Layer, ...]


# fmt: off
NETWORKS = (
    Network("RGB", (Norm(7, False, 10, 1),
        Layer(32, 3, -inf, inf, 3, 10), Norm(7, False, 1, 1),
        Layer(16, 7, -inf, 1, 5, 10), Norm(9, False, 10, 1),
        Layer(128, 9, 0, inf, 9, 10), Norm(9, False, 1, 0.1))),
    Network("YCbCr", (Norm(3, False, 0.1, 10),
        Layer(32, 5, -inf, 1, 9, 10), Norm(3, False, 0.1, 10),
        Layer(32, 7, 0, 1, 7, 10), Norm(7, False, 1, 10),
        Layer(128, 5, -inf, 1, 9, 1), Norm(3, True, 0.1, 10))),
    # The published network has a stretch of 10 in its first step. A YCbCr window is above the
    # threshold with either stretch, and there the stretch cancels out. With 0.1, the first four
    # steps equal those of the network above, and are computed only once.
    Network("YCbCr", (Norm(3, False, 0.1, 10),
        Layer(32, 5, -inf, 1, 9, 10), Norm(3, False, 0.1, 10),
        Layer(32, 7, 0, 1, 7, 10), Norm(5, False, 1, 10),
        Layer(128, 5, -inf, inf, 9, 1), Norm(5, True, 0.1, 10))),
    Network("YCbCr", (Norm(7, False, 0.1, 0.1),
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


def output_side(network: Network, image_side: int) -> int:
    """Return the height or width of a network's output, which each layer halves."""
    layer_count = sum(isinstance(step, Layer) for step in network.steps)
    return ceil(image_side / (1 << layer_count))


class Ensemble:
    """This class runs all of `NETWORKS`."""

    def __init__(self, device: str) -> None:
        """Draw the filters of every layer, and put them on `device`."""
        # A layer's filters depend only on its settings and on its number of input channels.
        self.layers: dict[tuple[Layer, int], _FilterAndPool] = {}
        for network in NETWORKS:
            channels = 3
            layers = [step for step in network.steps if isinstance(step, Layer)]
            for layer in layers:
                if (layer, channels) not in self.layers:
                    self.layers[layer, channels] = _FilterAndPool(layer, channels, device)
                channels = layer.filter_count

    def __call__(self, images: dict[str, Tensor], mask: Tensor | None) -> list[Tensor]:
        """Return each network's output, given the images in each colour space.

        If the images are padded, `mask` has one channel that is 1 on them and 0 on the padding. A
        network that starts with the same steps as the one before it reuses their results.
        """
        outputs = []
        previous_results: dict[Network, _Batch] = {}
        for colour_space, steps in NETWORKS:
            batch = _Batch(images[colour_space], mask)
            results = {}
            for step_count, step in enumerate(steps, 1):
                prefix = Network(colour_space, steps[:step_count])
                if prefix in previous_results:
                    batch = previous_results[prefix]
                elif isinstance(step, Norm):
                    batch = _normalise(batch, step)
                else:
                    batch = self.layers[step, batch.values.shape[1]](batch)
                results[prefix] = batch
            outputs.append(batch.values)
            previous_results = results
        return outputs


def draw_filters(layer: Layer, channels: int) -> NDArray[np.float64]:
    """Return a layer's filters as (filter, row, column, channel), each with mean 0 and norm 1.

    The generator and its seed are the authors', so that their readout fits these filters.
    """
    filters = np.random.RandomState(42).rand(layer.filter_count, layer.filter_side**2 * channels)
    filters -= filters.mean(axis=1, keepdims=True)
    filters /= np.linalg.norm(filters, axis=1, keepdims=True)
    return filters.reshape(layer.filter_count, layer.filter_side, layer.filter_side, channels)


class _Batch(NamedTuple):
    """This record holds a step's input or output, and the mask of its padding if it has any."""

    values: Tensor
    mask: Tensor | None


class _FilterAndPool:
    """This class computes one `Layer`, with the quickest convolution for its input and device."""

    def __init__(self, layer: Layer, channels: int, device: str) -> None:
        self.layer = layer
        filters = draw_filters(layer, channels) * RESPONSE_SCALE
        is_direct = device != "cpu" or channels == 3
        self.bank = DirectBank(filters, device) if is_direct else FourierBank(filters)

    def __call__(self, batch: _Batch) -> _Batch:
        if self.layer.is_linear and batch.mask is None and isinstance(self.bank, DirectBank):
            pooled = self._pool_then_filter(batch.values, self.bank)
        else:
            pooled = self._filter_then_pool(batch.values, batch.mask)
        pooled *= 1 / RESPONSE_SCALE
        if batch.mask is None:
            return _Batch(pooled, None)
        mask = batch.mask[..., ::2, ::2]
        return _Batch(pooled.mul_(mask), mask)

    def _filter_then_pool(self, values: Tensor, mask: Tensor | None = None) -> Tensor:
        """Compute the layer in the order of its definition."""
        side = self.layer.pool_side
        bands = []
        top = 0
        for responses in self.bank(values):
            bottom = top + responses.shape[2]
            if mask is not None:
                responses *= mask[:, :, top:bottom]
            bands.append(_pool_rows(self._clamped_powers(responses), side))
            top = bottom
        sums = _pool_columns(bands[0] if len(bands) == 1 else torch.cat(bands, dim=2), side)
        if self.layer.pool_power == 10:
            # The logarithm of 0 takes a slow path, and the smallest float has as good a root.
            sums.clamp_(min=torch.finfo(sums.dtype).tiny)
            return sums.log2_().mul_(0.1).exp2_()
        return sums.sqrt_() if self.layer.pool_power == 2 else sums

    def _clamped_powers(self, responses: Tensor) -> Tensor:
        low, high = self.layer.min_response, self.layer.max_response
        if (low, high) != (-inf, inf):
            responses.clamp_(low * RESPONSE_SCALE, high * RESPONSE_SCALE)
        if self.layer.pool_power == 10:
            # Except for squares and cubes, torch's `pow` is sixty times slower than a product. So
            # the power is built from cubes, and the root is later taken through a logarithm.
            return responses.pow(3).pow_(3).mul_(responses)
        return responses.square_() if self.layer.pool_power == 2 else responses

    def _pool_then_filter(self, values: Tensor, bank: DirectBank) -> Tensor:
        """Compute a linear layer with its two steps swapped, which filters a quarter of the pixels.

        That would also sum responses beyond the border, so those sums are redone the plain way.
        """
        side, margin = self.layer.pool_side, self.layer.filter_side // 2
        sums = _window_sums(functional.pad(values, [margin] * 4), side)
        sums = sums.contiguous(memory_format=torch.channels_last)
        pooled = functional.conv2d(sums, bank.weights, stride=2)
        wrong = ceil(side // 2 / 2)  # This many rows and columns are wrong along each border.
        for axis in (2, 3):
            length = values.shape[axis]
            reach = 2 * wrong + side // 2 + margin
            # The last strip starts at an even index, so that its windows are those of the whole.
            last_start = (length - reach) // 2 * 2
            first = values.narrow(axis, 0, reach)
            last = values.narrow(axis, last_start, length - last_start)
            for strip, start in ((first, 0), (last, -wrong)):
                plain = self._filter_then_pool(strip)
                pooled.narrow(axis, start, wrong).copy_(plain.narrow(axis, start, wrong))
        return pooled


def _normalise(batch: _Batch, norm: Norm) -> _Batch:
    values, mask = batch
    energy = _window_sums(_sums_of_squares(values), norm.window_side)
    if norm.subtract_mean:
        total = _window_sums(values.sum(dim=1, keepdim=True), norm.window_side)
        mean = total / (norm.window_side**2 * values.shape[1])
        energy = energy.sub_(total * mean).clamp_(min=0)
        values = values - mean
    divisor = energy.sqrt_().add_(1e-4).mul_(norm.stretch)
    above_threshold = divisor >= norm.threshold + 1e-4
    gain = divisor.reciprocal_().masked_fill_(~above_threshold, 1).mul_(norm.stretch)
    if mask is not None:
        gain.mul_(mask)
    return _Batch(values * gain, mask)


def _sums_of_squares(values: Tensor) -> Tensor:
    """Sum the squares of each pixel's channels."""
    if values.is_contiguous():
        return values.square().sum(dim=1, keepdim=True)
    # A norm saves a pass over the values, but is quick only if the channels are stored last.
    norms: Tensor = torch.linalg.vector_norm(values, dim=1, keepdim=True)
    return norms.square_()


def _window_sums(planes: Tensor, side: int) -> Tensor:
    """Sum each channel over the square window around each pixel."""
    margin = side // 2
    column_sums = functional.pad(planes, [margin] * 4).unfold(2, side, 1).sum(dim=4)
    # A sum along the rows would not be vectorised, but adding shifted views is.
    first, second, *others = column_sums.unfold(3, side, 1).unbind(4)
    sums = first + second
    for shifted in others:
        sums += shifted
    return sums


def _pool_rows(values: Tensor, side: int) -> Tensor:
    """Sum each channel along the rows, over the window around every second pixel."""
    channels = values.shape[1]
    ones = values.new_ones(channels, 1, 1, side)
    return functional.conv2d(values, ones, stride=(1, 2), padding=(0, side // 2), groups=channels)


def _pool_columns(values: Tensor, side: int) -> Tensor:
    """Sum each channel down the columns, over the window around every second pixel."""
    channels = values.shape[1]
    ones = values.new_ones(channels, 1, side, 1)
    return functional.conv2d(values, ones, stride=(2, 1), padding=(side // 2, 0), groups=channels)
