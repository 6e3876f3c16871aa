"""Resizing and blurring along one axis, as matrices: `rows @ image @ columns.T` does both axes."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]
Border = Literal["edge", "symmetric", "reflect"]  # As in numpy.pad


def from_taps(indices: NDArray[np.intp], weights: Matrix, length: int, border: Border) -> Matrix:
    """Row i takes `weights[i]` of the inputs `indices[i]`, which may lie beyond either end."""
    margin = max(0, -indices.min(), indices.max() - length + 1)
    inside = np.pad(np.arange(length), margin, border)[indices + margin]
    matrix = np.zeros((len(indices), length))
    np.add.at(matrix, (np.arange(len(indices))[:, None], inside), weights)
    return matrix


def spline(length: int, size: int) -> Matrix:
    """Cubic B-spline interpolation from `length` samples to `size`, with the corners aligned."""
    position = np.linspace(0, length - 1, size)
    first = np.floor(position).astype(np.intp)[:, None] - 1
    distance = np.abs(position[:, None] - (first + np.arange(4)))
    basis = (np.maximum(2 - distance, 0) ** 3 - 4 * np.maximum(1 - distance, 0) ** 3) / 6
    # The prefilter's impulse response falls below rounding error within `reach` samples.
    reach = 28
    prefilter = np.sqrt(3) * (np.sqrt(3) - 2) ** np.abs(np.arange(-reach, reach + 1))
    weights = basis @ np.array([np.pad(prefilter, (tap, 3 - tap)) for tap in range(4)])
    return from_taps(first + np.arange(-reach, reach + 4), weights, length, "reflect")


def blurred(matrix: Matrix, sigma: float, radius: int, border: Border) -> Matrix:
    """The resampling `matrix`, followed by a Gaussian blur."""
    kernel = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    kernel /= kernel.sum()
    columns = np.pad(matrix.T, ((0, 0), (radius, radius)), border)
    return np.stack([np.convolve(column, kernel, "valid") for column in columns], axis=1)


def bicubic(length: int, size: int, zoom: float | None = None) -> Matrix:
    """MATLAB's `imresize`, which widens the kernel when it shrinks."""
    zoom = zoom or size / length
    squeeze = min(zoom, 1)
    centres = ((np.arange(size) + 0.5) / zoom - 0.5)[:, None]
    indices = np.floor(centres - 2 / squeeze).astype(np.intp) + np.arange(int(4 / squeeze) + 3)
    t = np.abs(squeeze * (centres - indices))
    near, far = 1.5 * t**3 - 2.5 * t**2 + 1, -0.5 * t**3 + 2.5 * t**2 - 4 * t + 2
    weights = np.where(t <= 1, near, far * (t <= 2))
    return from_taps(indices, weights / weights.sum(axis=1, keepdims=True), length, "symmetric")
