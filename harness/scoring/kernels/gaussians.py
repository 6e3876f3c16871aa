"""Compiled loops that sum Gaussians centred on pixels, reflected at the image's borders.

`taps` are the weights of a one-dimensional Gaussian, of odd length. A two-dimensional Gaussian is
the product of two profiles made of those taps, one down the image and one across it.
"""

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.support.compiling import kernel, vector_kernel

BAND_ROWS = 4
"""How many rows are filled at once. The inner loop of `add_gaussians` has a line for each."""
ALIGN = 16
"""The floats in a line of the processor's cache. Vectors that straddle two lines are slow."""


@vector_kernel
def add_gaussians(
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    mass: Floats,
    taps: Floats,
    out: NDArray[np.float32],
) -> None:
    """Fill the image `out` with the sum of a Gaussian of the given mass at each row and column.

    `rows` must be in rising order. The image is filled in bands of a few rows, which stay in the
    processor's cache while all the Gaussians that reach them are added.
    """
    height, width = out.shape
    radius = len(taps) // 2
    down = _profiles(rows, taps, height)
    across = _profiles(columns, taps, width)
    length = across.shape[1]
    band = _aligned_zeros(BAND_ROWS, width + length)
    start = stop = 0
    for band_top in range(0, height, BAND_ROWS):
        # The Gaussians that reach this band are those from `start` up to `stop`.
        while start < len(rows) and rows[start] < band_top - radius:
            start += 1
        while stop < len(rows) and rows[stop] < band_top + BAND_ROWS + radius:
            stop += 1
        for i in range(start, stop):
            y = np.uint64(band_top - _first_pixel(rows[i], radius))
            first = np.float32(mass[i] * down[i, y])
            second = np.float32(mass[i] * down[i, y + np.uint64(1)])
            third = np.float32(mass[i] * down[i, y + np.uint64(2)])
            fourth = np.float32(mass[i] * down[i, y + np.uint64(3)])
            # Unsigned indices need no test for negative values, so this loop is vectorised.
            left = np.uint64(_first_pixel(columns[i], radius))
            for x in range(np.uint64(length)):
                value = across[i, x]
                band[0, left + x] += first * value
                band[1, left + x] += second * value
                band[2, left + x] += third * value
                band[3, left + x] += fourth * value
        for row in range(min(BAND_ROWS, height - band_top)):
            for x in range(width):
                out[np.uint64(band_top + row), x] = band[row, x]
                band[row, x] = 0


@kernel
def _aligned_zeros(rows: int, least_columns: int) -> NDArray[np.float32]:
    """Return zeros in rows that each start at a line of the cache."""
    columns = (least_columns + ALIGN - 1) // ALIGN * ALIGN
    memory = np.zeros(rows * columns + ALIGN, np.float32)
    skipped = -(np.int64(memory.ctypes.data) // 4) % ALIGN
    return memory[skipped : skipped + rows * columns].reshape(rows, columns)


@kernel
def _first_pixel(centre: int, radius: int) -> int:
    """Return where a Gaussian's profile starts, which is aligned and at or before its reach."""
    return max(centre - radius, 0) // ALIGN * ALIGN


@kernel
def sum_gaussians_at(
    rows: NDArray[np.intp],
    columns: NDArray[np.intp],
    target_rows: NDArray[np.intp],
    target_columns: NDArray[np.intp],
    taps: Floats,
    height: int,
    width: int,
) -> Floats:
    """Return, at each target pixel, the sum of a Gaussian of mass 1 at each row and column.

    A blur with reflected borders is symmetric: one pixel gives another as much as it receives from
    it. So only the targets need profiles, which then weigh the centres around them.
    """
    radius = len(taps) // 2
    down = _profiles(target_rows, taps, height)
    across = _profiles(target_columns, taps, width)
    sums = np.zeros(len(target_rows))
    for target in range(len(sums)):
        y, x = target_rows[target], target_columns[target]
        top, left = _first_pixel(y, radius), _first_pixel(x, radius)
        for i in range(len(rows)):
            if abs(rows[i] - y) <= radius and abs(columns[i] - x) <= radius:
                sums[target] += down[target, rows[i] - top] * across[target, columns[i] - left]
    return sums


@kernel
def _profiles(centres: NDArray[np.intp], taps: Floats, length: int) -> NDArray[np.float32]:
    """Return a row for each centre, with the taps around it on an axis of `length` pixels.

    A row starts at the centre's `_first_pixel`. Taps beyond a border are reflected back, more than
    once if the Gaussian is wider than the image.
    """
    radius = len(taps) // 2
    profiles = _aligned_zeros(len(centres), min(len(taps), length) + ALIGN - 1)
    for i, centre in enumerate(centres):
        first_pixel = _first_pixel(centre, radius)
        # The taps that lie on the image are copied, and only the others are reflected.
        first_inside = max(radius - centre, 0)
        stop_inside = min(length + radius - centre, len(taps))
        inside = profiles[i, centre + first_inside - radius - first_pixel :]
        source = taps[first_inside:stop_inside]
        for k in range(len(source)):
            inside[k] = source[k]
        for k in range(len(taps) - len(source)):
            tap = k if k < first_inside else k + len(source)
            position = centre + tap - radius
            while not 0 <= position < length:
                position = -1 - position if position < 0 else 2 * length - 1 - position
            profiles[i, position - first_pixel] += taps[tap]
    return profiles
