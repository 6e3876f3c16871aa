"""eDN's six networks as one would first write them, in `conv2d`, to measure ours against."""

import torch
from edn_networks import NETWORKS, Layer, Norm, draw_filters
from torch import Tensor
from torch.nn import functional


class PlainEnsemble:
    def __init__(self) -> None:
        self.filters: dict[tuple[Layer, int], Tensor] = {}

    def __call__(self, images: dict[str, Tensor]) -> list[Tensor]:
        outputs = []
        for colours, steps in NETWORKS:
            x = images[colours].permute(2, 0, 1)[None]
            for step in steps:
                x = _normalise(x, step) if isinstance(step, Norm) else self._layer(x, step)
            outputs.append(x[0].permute(1, 2, 0))
        return outputs

    def _layer(self, x: Tensor, layer: Layer) -> Tensor:
        if (key := (layer, x.shape[1])) not in self.filters:
            self.filters[key] = torch.tensor(draw_filters(*key)).float().permute(0, 3, 1, 2)
        x = functional.conv2d(x, self.filters[key], padding="same").clamp(layer.low, layer.high)
        return _sums(x**layer.power, layer.pool_side, stride=2) ** (1 / layer.power)


def _sums(x: Tensor, side: int, stride: int = 1) -> Tensor:
    ones = x.new_ones(x.shape[1], 1, side, side)
    return functional.conv2d(x, ones, None, stride, side // 2, groups=x.shape[1])


def _normalise(x: Tensor, norm: Norm) -> Tensor:
    energy = _sums((x * x).sum(dim=1, keepdim=True), norm.side)
    if norm.centre:
        total = _sums(x.sum(dim=1, keepdim=True), norm.side)
        mean = total / (norm.side**2 * x.shape[1])
        energy, x = (energy - total * mean).clamp(min=0), x - mean
    divisor = norm.stretch * (energy.sqrt() + 1e-4)
    return x * norm.stretch / torch.where(divisor >= norm.threshold + 1e-4, divisor, 1)
