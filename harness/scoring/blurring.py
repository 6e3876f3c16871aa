"""The Gaussian blur of a density, cut at four sigma and with reflected borders."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.scoring.filters import blur, gaussian
from harness.scoring.kernels.bands import BandMatrix
from harness.scoring.kernels.densities import add_interpolated_rows
from harness.scoring.saliency import SaliencyMap

LINES_PER_SIGMA = 2
NEIGHBOURS = np.arange(-3, 5)
"""The lines that a pixel is interpolated from, counted from the last line at or before it."""
LEAST_FLOOR = 1e-6
"""The least ratio of a blurred density's minimum to its maximum at which `quick_blur` is used."""


class _Axis(NamedTuple):
    """The filters along one side of an image. The lines cross that side at even distances."""

    blur: BandMatrix
    blur_at_lines: BandMatrix
    interpolation: BandMatrix
    """It gives every pixel its value from the lines around it."""
    first_lines: NDArray[np.intp]
    """The first of those lines, for each pixel."""
    weights: NDArray[np.float32]
    """The weights of those lines, for each pixel."""


def blurred_map(probabilities: NDArray[np.floating], sigma_px: float) -> SaliencyMap:
    """Return a predicted density, blurred, with even its lowest values precise enough for KL."""
    blurred = SaliencyMap(quick_blur(probabilities, sigma_px))
    if blurred.low > LEAST_FLOOR * blurred.high:
        return blurred
    return SaliencyMap(blur(probabilities.astype(np.float64, copy=False), sigma_px))


def quick_blur(values: NDArray[np.floating], sigma_px: float) -> NDArray[np.float32]:
    """Return the blurred image to about a millionth of its maximum, so perhaps just below 0.

    The blur is computed exactly on a lattice of rows and columns, which lie half a sigma apart.
    The pixels between them get the interpolation from the rows, plus that from the columns, less
    that from the crossings. This is a Gordon surface. Its error is the product of the errors along
    each axis, which makes it as small as the rounding errors of single precision.
    """
    single = values.astype(np.float32, copy=False)
    y, x = (_axis(length, sigma_px) for length in values.shape)
    half_blurred_rows = y.blur_at_lines.down(single)
    rows = x.blur.across(half_blurred_rows)
    crossings = x.blur_at_lines.across(half_blurred_rows)
    columns = y.blur.down(x.blur_at_lines.across(single))
    add_interpolated_rows(-crossings, y.first_lines, y.weights, columns)
    blurred = x.interpolation.across(columns)
    add_interpolated_rows(rows, y.first_lines, y.weights, blurred)
    return blurred


@lru_cache(maxsize=8)
def _axis(length: int, sigma_px: float) -> _Axis:
    taps = gaussian(sigma_px)[None]
    radius = taps.size // 2
    spacing = max(int(sigma_px / LINES_PER_SIGMA), 1)
    pixels = np.arange(length)
    line_before, offsets = np.divmod(pixels, spacing)
    # The first and last few lines lie in the image's reflections.
    lines = spacing * np.arange(NEIGHBOURS[0], line_before[-1] + NEIGHBOURS[-1] + 1)
    weights = _lagrange_weights(spacing)[offsets]
    return _Axis(
        blur=BandMatrix(pixels - radius, taps, length, np.float32),
        blur_at_lines=BandMatrix(lines - radius, taps, length, np.float32),
        interpolation=BandMatrix(line_before, weights, len(lines), np.float32),
        first_lines=line_before,
        weights=weights.astype(np.float32),
    )


@lru_cache(maxsize=8)
def _lagrange_weights(spacing: int) -> Floats:
    """Return a row of the `NEIGHBOURS`' weights for each pixel from one line up to the next."""
    positions = np.arange(spacing)[:, None] / spacing
    weights = []
    for line in NEIGHBOURS:
        others = np.setdiff1d(NEIGHBOURS, line)
        weights.append(np.prod((positions - others) / (line - others), axis=1))
    return np.column_stack(weights)
