"""Bringing a log density from the model's own resolution to the size of its image."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import SMALLEST_PROBABILITY, Floats
from harness.core.fixations import Shape
from harness.scoring.filters import resize

LOWEST_POSSIBLE = math.log(SMALLEST_PROBABILITY)
"""A lower log probability marks an impossible cell, as minus infinity does."""


def resized_log_density(log_density: NDArray[Any], shape: Shape) -> Floats:
    """Return a log density at another shape, normalised to sum to 1.

    It is enlarged by interpolating its logarithms. It is shrunk by averaging its probabilities,
    because sampling it could miss a narrow peak and the mass that lies there.
    """
    logs: Floats = log_density.astype(np.float64)
    shrunk_shape = min(logs.shape[0], shape[0]), min(logs.shape[1], shape[1])
    if shrunk_shape != logs.shape:
        # Rounding to single precision removes the tiny errors that would break ties.
        with np.errstate(divide="ignore"):
            logs = np.log(resize(np.exp(logs), shrunk_shape, linear=True))
        logs = logs.astype(np.float32).astype(np.float64)
    logs[logs < LOWEST_POSSIBLE] = -np.inf
    logs = _enlarged_down(_enlarged_down(logs.T, shape[1]).T, shape[0])
    logs -= math.log(np.exp(logs).sum())
    return logs


def _enlarged_down(logs: Floats, height: int) -> Floats:
    """Return the rows interpolated linearly to `height` rows, with their centres aligned.

    A row is impossible where the old row that it lies in is. Interpolating towards minus infinity
    would also wipe out the possible cells beside it, so their values are held level there.
    """
    centres = ((np.arange(height) + 0.5) * len(logs) / height - 0.5).clip(0, len(logs) - 1)
    nearest = np.floor(centres + 0.5).astype(np.intp)
    offsets = centres - nearest
    near = logs[nearest]
    far = logs[nearest + np.sign(offsets).astype(np.intp)]
    both_possible = np.isfinite(near) & np.isfinite(far)
    rise = np.subtract(far, near, out=np.zeros(near.shape), where=both_possible)
    enlarged: Floats = near + np.abs(offsets)[:, None] * rise
    return enlarged
