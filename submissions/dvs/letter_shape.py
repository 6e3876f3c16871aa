"""This module has the compiled tests of a region's shape, which run thousands of times an image."""

import math

import numpy as np
from compiled import kernel, kernel_part
from numpy.typing import NDArray
from thinning import ONE, thin

Points = NDArray[np.int32]
"""Each row is the x and the y of one of a region's pixels."""
Mask = NDArray[np.uint64]
"""This has the rows of a region's box one after another, with a border of zeros around them."""

MAX_ECCENTRICITY = 0.995
MAX_HOLES = 5
MAX_STROKE_VARIATION = 0.3  # This is the stroke width's standard deviation over its mean.


@kernel
def has_letter_shape(points: Points, left: int, top: int, width: int, height: int) -> bool:
    """Return whether a region is not a mere line, has few holes, and has even strokes."""
    if _squared_eccentricity(points) > MAX_ECCENTRICITY**2:
        return False
    # The region is drawn twice, row by row and with an empty border: as numbers and as bits.
    row_length, row_words = width + 2, width // 64 + 1
    mask = np.zeros((height + 2) * row_length, np.uint64)
    bits = np.zeros((height + 2) * row_words + 2, np.uint64)
    for i in range(len(points)):
        x, y = points[i, 0] - left, points[i, 1] - top
        mask[(y + 1) * row_length + x + 1] = 1
        bits[(y + 1) * row_words + (x >> 6) + 1] |= ONE << np.uint64(x & 63)
    if _holes(mask, row_length) > MAX_HOLES:
        return False

    thin(bits, np.zeros(len(bits), np.uint64), row_words)
    _to_vertical_distances(mask, row_length)
    count, total, squares = 0, 0.0, 0.0
    for i in range(len(points)):
        x, y = points[i, 0] - left, points[i, 1] - top
        if bits[(y + 1) * row_words + (x >> 6) + 1] >> np.uint64(x & 63) & ONE:
            squared_half_width = _squared_distance_to_outside(mask, (y + 1) * row_length + x + 1)
            count += 1
            total += math.sqrt(squared_half_width)
            squares += float(squared_half_width)
    if count < 2:
        return True
    # Small regions can be exactly on the limit, so another order of these steps changes the maps.
    scale = 1 / count
    mean = total * scale
    deviation = math.sqrt(max(squares * scale - mean * mean, 0.0))
    return deviation * math.sqrt(count / (count - 1)) <= MAX_STROKE_VARIATION * mean


@kernel_part
def _squared_eccentricity(points: Points) -> float:
    """Return the squared eccentricity of the ellipse that has the region's second moments."""
    area = len(points)
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0
    for i in range(area):
        x, y = points[i, 0] - points[0, 0], points[i, 1] - points[0, 1]
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_yy += y * y
        sum_xy += x * y
    mean_x, mean_y = sum_x / area, sum_y / area
    # A pixel is a unit square, which has a variance of 1/12 along each axis.
    variance_x = sum_xx / area - mean_x * mean_x + 1 / 12
    variance_y = sum_yy / area - mean_y * mean_y + 1 / 12
    covariance = sum_xy / area - mean_x * mean_y
    eigenvalue_gap = math.hypot(variance_x - variance_y, 2 * covariance)
    return 2 * eigenvalue_gap / (variance_x + variance_y + eigenvalue_gap)


@kernel_part
def _holes(mask: Mask, row_length: int) -> np.int64:
    """Return the number of holes in a region whose pixels may also hang together by a corner.

    By Euler's formula, corners minus sides plus pixels equals 1 minus the holes.
    """
    below = mask[row_length:]
    euler_number = np.int64(0)
    for i in range(len(below) - 1):
        a, b, c, d = mask[i], mask[i + 1], below[i], below[i + 1]
        euler_number += np.int64((a | b | c | d) - (b | d) - (c | d) + d)
    return 1 - euler_number


@kernel_part
def _to_vertical_distances(mask: Mask, row_length: int) -> None:
    """Replace each 1 of a mask with its distance to the nearest 0 above or below it."""
    below = mask[row_length:]
    for i in range(len(below)):
        below[i] *= mask[i] + ONE
    for i in range(len(below) - 1, -1, -1):
        mask[i] = min(mask[i], below[i] + ONE)


@kernel_part
def _squared_distance_to_outside(vertical_distances: Mask, index: int) -> np.int64:
    """Return the squared distance from one of a region's pixels to the nearest one outside it."""
    nearest = np.int64(vertical_distances[index] * vertical_distances[index])
    sideways = 1
    while sideways * sideways < nearest:
        vertical = min(vertical_distances[index - sideways], vertical_distances[index + sideways])
        nearest = min(nearest, np.int64(vertical * vertical) + sideways * sideways)
        sideways += 1
    return nearest
