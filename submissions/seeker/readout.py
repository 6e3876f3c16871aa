"""This module has Seeker's fitted part, which mixes the cues into a fixation density."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from canvas import blurred, with_total
from cues import Cues
from scales import Floats
from torch import Tensor

FOVEA = "fovea"
FOVEA_BLUR_CELLS = 1.5
UNIFORM_SHARE = 1e-3  # This keeps any place from being impossible.

Number = float | Tensor
"""A parameter is a tensor while it is being fitted."""


@dataclass(frozen=True)
class Readout:
    """A readout draws a place from a weighted sum of the cues, and scatters the gaze around it."""

    weights: dict[str, Number]
    """There is one for each cue, and one for Fovea's density."""
    narrow_spread_deg: Number
    wide_spread_deg: Number
    wide_share: Number
    """The scatter is a mixture of two Gaussians, of which the wide one has this share."""
    pull_x: Number = 0
    pull_y: Number = 0
    """The gaze falls short of a place by this share of its distance from the picture's centre."""
    drop_deg: Number = 0
    """The gaze lies this far below the place."""

    def density(self, inputs: Tensor, cells_per_degree: float) -> Tensor:
        """Return densities as (question, row, column), given `readout_inputs` for `weights`."""
        weights = torch.stack([torch.as_tensor(weight) for weight in self.weights.values()])
        _, _, rows, columns = inputs.shape
        places = (weights @ inputs.flatten(2)).view(-1, rows, columns)

        def scattered(spread_deg: Number) -> Tensor:
            spread = spread_deg * cells_per_degree
            down = _scatter(rows, spread, self.pull_y, self.drop_deg * cells_per_degree)
            across = _scatter(columns, spread, self.pull_x, shift=0)
            return down @ places @ across.T

        gaze = scattered(self.narrow_spread_deg) * (1 - self.wide_share)
        gaze = gaze + scattered(self.wide_spread_deg) * self.wide_share
        gaze = gaze / gaze.sum(dim=(1, 2), keepdim=True)
        return (1 - UNIFORM_SHARE) * gaze + UNIFORM_SHARE / (rows * columns)


def readout_inputs(fovea: Floats, cues: Sequence[Cues], names: Sequence[str]) -> Tensor:
    """Return the named maps as (question, name, row, column).

    `fovea` is Fovea's density on the cues' grid. Each cue keeps its sum, but moves towards those of
    its places that stand out to Fovea.
    """
    salience = np.sqrt(blurred(fovea, FOVEA_BLUR_CELLS))

    def named_map(own: Cues, name: str) -> Floats:
        return fovea if name == FOVEA else with_total(own[name] * salience, own[name].sum())

    maps = [[named_map(own, name) for name in names] for own in cues]
    return torch.tensor(np.array(maps), dtype=torch.float32)


def _scatter(cell_count: int, spread: Number, pull: Number, shift: Number) -> Tensor:
    """Return the probability that gaze aimed at each cell (column) lands in each cell (row)."""
    positions = torch.arange(cell_count) - (cell_count - 1) / 2
    distances = positions[:, None] - ((1 - pull) * positions + shift)
    # Without the limit, far cells get numbers so small that the processor is slow to multiply them.
    return torch.softmax((-((distances / spread) ** 2) / 2).clamp(min=-30), dim=0)
