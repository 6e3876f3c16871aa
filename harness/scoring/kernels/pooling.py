"""Compiled loops that put the fixations of many images on one pixel grid.

They run once for each shape, and in some data sets every image has a shape of its own.
"""

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import Shape, flat_pixel
from harness.support.compiling import brief_kernel, kernel

Indices = NDArray[np.intp]

# numba's cache watches only the file of the loop that it holds. After a change to `flat_pixel`,
# touch this file, or these loops keep the old rule.
_flat_pixel = kernel(flat_pixel)


@kernel
def scaled_pixels(
    x: Floats, y: Floats, ends: Indices, shapes: Indices, new_shape: Shape
) -> NDArray[np.uint32]:
    """Return the flat pixel of each fixation, with all images scaled to `new_shape`.

    `x` and `y` hold the fixations of one image after another. For each image, `ends` has the index
    after its last fixation, and `shapes` has its height and width.
    """
    # Integers of 32 bits are sorted twice as fast as those of 64.
    pixels = np.empty(len(x), np.uint32)
    start = 0
    for image, end in enumerate(ends):
        shape = (shapes[image, 0], shapes[image, 1])
        for i in range(np.uint64(start), np.uint64(end)):
            pixels[i] = _flat_pixel(x[i], y[i], shape, new_shape)
        start = end
    return pixels


@brief_kernel
def count_runs(ordered: NDArray[np.integer]) -> tuple[Indices, Indices]:
    """Return the distinct values among sorted integers, and how often each occurs."""
    values, counts = np.empty(len(ordered), np.intp), np.zeros(len(ordered), np.intp)
    run = -1
    for i in range(len(ordered)):
        run += i == 0 or ordered[i] != ordered[i - 1]
        values[run] = ordered[i]
        counts[run] += 1
    return values[: run + 1], counts[: run + 1]


@kernel
def sampled_pixels(
    x: Floats, y: Floats, room: Floats, owners: Indices, left_out: int, shape: Shape
) -> tuple[Indices, Indices]:
    """Return the flat pixels of points on the unit square, and those of them that are repeats.

    Points whose owner is `left_out` are skipped. A point is taken for a repeat of a fixated pixel
    if its `room` is less than a pixel's share of the image.
    """
    pixel_share = 1 / (shape[0] * shape[1])
    pixels, repeats = np.empty(len(x), np.intp), np.empty(len(x), np.intp)
    pixel_count = repeat_count = np.uint64(0)
    for i in range(len(x)):
        if owners[i] != left_out:
            # Writing every point to both, and keeping only the repeats, saves a branch.
            pixels[pixel_count] = repeats[repeat_count] = _flat_pixel(x[i], y[i], (1, 1), shape)
            pixel_count += np.uint64(1)
            repeat_count += np.uint64(room[i] < pixel_share)
    return pixels[:pixel_count], repeats[:repeat_count]
