"""This module runs eDN's six networks with plain `conv2d`, as a baseline for our speed."""

import torch
from edn_networks import NETWORKS, Layer, Norm, draw_filters
from torch import Tensor
from torch.nn import functional


class PlainEnsemble:
    """This class stands in for `edn_networks.Ensemble`, and has none of its optimisations."""

    def __init__(self) -> None:
        """Start with no filters. Each layer's are drawn when it first runs."""
        self.filters: dict[tuple[Layer, int], Tensor] = {}

    def __call__(self, images: dict[str, Tensor], mask: None) -> list[Tensor]:
        """Return each network's output, given unpadded images in each colour space."""
        outputs = []
        for colour_space, steps in NETWORKS:
            values = images[colour_space]
            for step in steps:
                if isinstance(step, Norm):
                    values = _normalise(values, step)
                else:
                    values = self._filter_and_pool(values, step)
            outputs.append(values)
        return outputs

    def _filter_and_pool(self, values: Tensor, layer: Layer) -> Tensor:
        channels = values.shape[1]
        if (layer, channels) not in self.filters:
            filters = torch.tensor(draw_filters(layer, channels)).float()
            self.filters[layer, channels] = filters.permute(0, 3, 1, 2)
        responses = functional.conv2d(values, self.filters[layer, channels], padding="same")
        responses = responses.clamp(layer.min_response, layer.max_response)
        sums = _window_sums(responses**layer.pool_power, layer.pool_side, stride=2)
        return sums ** (1 / layer.pool_power)


def _window_sums(values: Tensor, side: int, stride: int = 1) -> Tensor:
    channels = values.shape[1]
    ones = values.new_ones(channels, 1, side, side)
    return functional.conv2d(values, ones, stride=stride, padding=side // 2, groups=channels)


def _normalise(values: Tensor, norm: Norm) -> Tensor:
    energy = _window_sums((values * values).sum(dim=1, keepdim=True), norm.window_side)
    if norm.subtract_mean:
        total = _window_sums(values.sum(dim=1, keepdim=True), norm.window_side)
        mean = total / (norm.window_side**2 * values.shape[1])
        energy = (energy - total * mean).clamp(min=0)
        values = values - mean
    divisor = norm.stretch * (energy.sqrt() + 1e-4)
    return values * norm.stretch / torch.where(divisor >= norm.threshold + 1e-4, divisor, 1)
