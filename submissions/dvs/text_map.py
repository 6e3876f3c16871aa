"""This module maps where an image has text, by scoring the edges in letter-shaped regions.

OpenCV's detectors stand in for MATLAB's, so the map is not exactly the authors'.
"""

import bisect
import math

import cv2
import numpy as np
from compiled import kernel, kernel_part
from letters import Boxes, Indices, Pixels, letter_boxes
from numpy.typing import NDArray
from PIL import Image
from toolbox import Planes, resize, to_unit_range

Scores = NDArray[np.float64]
"""One value for each box."""

ZOOMS = (0.4, 0.6, 0.8, 1.0, 1.2, 1.4)
RGB_TO_YCBCR = np.array(
    [
        [0.2989, 0.587, 0.114],
        [-0.1687, -0.3313, 0.5],
        [0.5, -0.4187, -0.0813],
    ]
)
CELL_PX = 4  # The scores are blurred so widely that they can be summed on cells of this size.
GRADIENT_PEAK = 2**14  # OpenCV's Canny takes 16-bit gradients, so they are scaled to this peak.


def text_map(image: NDArray[np.uint8]) -> Planes:
    """Return a map of an RGB image's size, from 0 to 1, that is high where the image has text."""
    height, width, _ = image.shape
    grid = math.ceil(height / CELL_PX), math.ceil(width / CELL_PX)
    total = np.zeros(grid)
    picture = Image.fromarray(image)
    for zoom in ZOOMS:
        size = math.ceil(zoom * width), math.ceil(zoom * height)
        if min(size) < 3:  # OpenCV's region detector refuses anything smaller.
            continue
        scaled = np.asarray(picture.resize(size, Image.Resampling.BICUBIC))
        grey = cv2.cvtColor(scaled, cv2.COLOR_RGB2GRAY)
        boxes = letter_boxes(grey, zoom)
        if len(boxes) == 0:
            continue
        centres = (boxes[:, ::2] + boxes[:, 1::2]) // 2
        scores = _text_scores(scaled, boxes, centres)
        _add_gaussians(total, centres, scores, *grey.shape)
    return to_unit_range(np.maximum(resize(total, (height, width)), 0))


def _text_scores(image: Pixels, boxes: Boxes, centres: Indices) -> Scores:
    """Return how much each box looks like text, from its edge crossings and its gradient."""
    planes = cv2.split(cv2.transform(image.astype(np.float32), RGB_TO_YCBCR))
    scores = np.zeros(len(boxes))
    for plane in planes:
        scores += _edge_crossing_scores(plane, boxes) / len(planes)

    # Where boxes share a centre, their crossings add up, but only the last one's evenness counts.
    places = centres[:, 0] * image.shape[1] + centres[:, 1]
    _, index_from_end = np.unique(places[::-1], return_index=True)
    last_at_centre = len(boxes) - 1 - index_from_end
    scores[last_at_centre] += 2.5 * _gradient_evenness(planes[0], boxes)[last_at_centre]
    return scores


def _gradient_evenness(luma: Pixels, boxes: Boxes) -> Scores:
    """Return the gradient magnitude's mean over its standard deviation, within each box."""
    gradient = cv2.magnitude(*_derivatives(luma, kernel_size=3))
    top, bottom, left, right = boxes.T
    area = (bottom - top) * (right - left)
    total, squares = (
        sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        for sums in cv2.integral2(gradient, sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
    )
    variance = (squares - total**2 / area) / np.maximum(area - 1, 1)
    return np.asarray(total / area / np.sqrt(np.maximum(variance, 1e-3)))


def _edge_crossing_scores(plane: Pixels, boxes: Boxes) -> Scores:
    """Score each box by how many of its rows and columns cross edges as they would in a letter.

    A line through a letter tends to cross more than two edges, and an even number of them.
    """
    over_two, even = _shares_of_lines(
        cv2.integral(_canny_edges(plane)), boxes, np.empty((2, len(boxes)))
    )
    return np.asarray(4**over_two + 1.22**even)


@kernel
def _shares_of_lines(edge_sums: Pixels, boxes: Boxes, shares: Scores) -> Scores:
    """Fill in and return `shares`, which has a column for each box.

    Row 0 gets the share of the box's rows and columns that have over two edge pixels, and row 1 the
    share with an even number of them. `edge_sums` is the integral image of the edges.
    """
    for box in range(len(boxes)):
        top, bottom, left, right = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        over_two = even = 0
        for row in range(top, bottom):
            crossings = edge_sums[row + 1, right] - edge_sums[row + 1, left]
            crossings -= edge_sums[row, right] - edge_sums[row, left]
            over_two += crossings > 2
            even += crossings & 1 == 0
        for column in range(left, right):
            crossings = edge_sums[bottom, column + 1] - edge_sums[top, column + 1]
            crossings -= edge_sums[bottom, column] - edge_sums[top, column]
            over_two += crossings > 2
            even += crossings & 1 == 0
        line_count = bottom - top + right - left
        shares[0, box] = over_two / line_count
        shares[1, box] = even / line_count
    return shares


def _derivatives(plane: Pixels, kernel_size: int) -> tuple[Pixels, Pixels]:
    """Return a plane's Sobel derivatives along x and along y."""
    border = cv2.BORDER_REPLICATE
    along_x = cv2.Sobel(plane, cv2.CV_32F, dx=1, dy=0, ksize=kernel_size, borderType=border)
    along_y = cv2.Sobel(plane, cv2.CV_32F, dx=0, dy=1, ksize=kernel_size, borderType=border)
    return along_x, along_y


def _canny_edges(plane: Pixels) -> Pixels:
    """Return 1 on a plane's Canny edges and 0 elsewhere.

    The high threshold is the lowest of 64 steps that lies above 70% of the gradients.
    """
    if np.ptp(plane) < 0.05:
        return np.zeros(plane.shape, np.uint8)
    smoothed = cv2.GaussianBlur(plane, (0, 0), math.sqrt(2), borderType=cv2.BORDER_REPLICATE)
    derivatives = _derivatives(smoothed, kernel_size=1)
    magnitude = cv2.magnitude(*derivatives)
    peak = float(magnitude.max())

    def is_high_enough(steps: int) -> bool:
        return bool(np.count_nonzero(magnitude < peak * 1.0001 * steps / 64) > 0.7 * plane.size)

    # Bisection needs six comparisons of the plane, which take less time than its histogram.
    steps = bisect.bisect_left(range(64), True, key=is_high_enough)
    high_threshold = GRADIENT_PEAK * steps / 64
    along_x, along_y = ((part * (GRADIENT_PEAK / peak)).astype(np.int16) for part in derivatives)
    return cv2.Canny(along_x, along_y, 0.4 * high_threshold, high_threshold, L2gradient=True) // 255


@kernel
def _add_gaussians(grid: Planes, centres: Indices, scores: Scores, height: int, width: int) -> None:
    """Add a Gaussian at each centre (row, column), weighted by its score, to the coarse `grid`.

    The centres are pixels of an image of this `height` and `width`.
    """
    sigma = math.sqrt(height * width) / 52
    rows, columns = grid.shape
    for box in range(len(scores)):
        first_row, down = _gaussian_profile(centres[box, 0], sigma, height / rows, rows)
        first_column, across = _gaussian_profile(centres[box, 1], sigma, width / columns, columns)
        for i in range(len(down)):
            for j in range(len(across)):
                grid[first_row + i, first_column + j] += scores[box] * down[i] * across[j]


@kernel_part
def _gaussian_profile(centre: int, sigma: float, cell_px: float, cells: int) -> tuple[int, Scores]:
    """Return a Gaussian along one axis: the first cell that it reaches, and its values."""
    radius = math.ceil(2 * sigma)
    first = max(math.ceil((centre - radius + 0.5) / cell_px - 0.5), 0)
    last = min(math.floor((centre + radius + 0.5) / cell_px - 0.5), cells - 1)
    profile = np.empty(max(last + 1 - first, 0))
    for i in range(len(profile)):
        z = ((first + i + 0.5) * cell_px - 0.5 - centre) / sigma
        profile[i] = math.exp(-0.5 * z * z) / sigma
    return first, profile
