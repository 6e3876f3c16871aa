"""Bringing a log density from the model's own resolution to the size of its image."""

import math

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import SMALLEST_PROBABILITY
from harness.core.fixations import Shape
from harness.scoring.filters import resize
from harness.scoring.kernels.densities import enlarge_down, exponentiate

LOWEST_POSSIBLE = math.log(SMALLEST_PROBABILITY)
"""A lower log probability marks an impossible cell, as minus infinity does."""


def resized_probabilities(logs: NDArray[np.floating], shape: Shape) -> NDArray[np.floating]:
    """Return a log density's probabilities at another shape, normalised to sum to 1.

    It is enlarged by interpolating its logarithms. It is shrunk by averaging its probabilities,
    because sampling it could miss a narrow peak and the mass that lies there.
    """
    shrunk_shape = min(logs.shape[0], shape[0]), min(logs.shape[1], shape[1])
    if shrunk_shape != logs.shape:
        logs = _shrunk(logs, shrunk_shape)
    columns = np.where(logs < LOWEST_POSSIBLE, -np.inf, logs).T.copy()
    wide = np.empty((shape[1], len(logs)), logs.dtype)
    enlarge_down(columns, wide)
    enlarged = np.empty(shape, logs.dtype)
    enlarge_down(wide.T.copy(), enlarged)
    probabilities = exponentials(enlarged)
    probabilities *= 1 / total_of(probabilities)
    return probabilities


def exponentials(logs: NDArray[np.floating]) -> NDArray[np.floating]:
    """Return the exponentials of an image. In single precision, it must be above -87."""
    out = np.empty_like(logs)
    if logs.dtype == np.float32:
        exponentiate(logs, out)
    else:
        np.exp(logs, out=out)
    return out


def total_of(probabilities: NDArray[np.floating]) -> float:
    """Return the sum of an image. BLAS adds up the rows several times as fast as NumPy does."""
    row_sums = probabilities @ np.ones(probabilities.shape[1], probabilities.dtype)
    return float(row_sums.sum(dtype=np.float64))


def _shrunk(logs: NDArray[np.floating], shape: Shape) -> NDArray[np.floating]:
    """Return the logarithms of the mean probabilities around each pixel of a smaller shape."""
    means = resize(np.exp(logs, dtype=np.float64), shape, linear=True)
    with np.errstate(divide="ignore"):
        mean_logs: NDArray[np.floating] = np.log(means)
    # Rounding to single precision removes the tiny errors that would break ties.
    return mean_logs.astype(np.float32).astype(logs.dtype)
