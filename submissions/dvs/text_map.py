"""Where an image has text: stable regions that are shaped like letters, scored by their edges.

OpenCV and scikit-image stand in for MATLAB's detectors, so this is not the authors' map.
"""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from skimage.morphology import skeletonize
from toolbox import Planes, resize, rounded, unit

Pixels = NDArray[Any]
Boxes = NDArray[np.intp]
"""Rows of top, bottom, left and right, the ends excluded."""

ZOOMS = (0.4, 0.6, 0.8, 1.0, 1.2, 1.4)
TO_YCBCR = np.array([[0.2989, 0.587, 0.114], [-0.1687, -0.3313, 0.5], [0.5, -0.4187, -0.0813]])
CELL = 4  # Scores are spread on a grid this much coarser, where their blur is wide enough.


def text_map(image: NDArray[np.uint8]) -> Planes:
    height, width, _ = image.shape
    grid = math.ceil(height / CELL), math.ceil(width / CELL)
    total = np.zeros(grid)
    for zoom in ZOOMS:
        size = math.ceil(zoom * width), math.ceil(zoom * height)
        scaled = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
        grey = cv2.cvtColor(scaled, cv2.COLOR_RGB2GRAY)
        if min(size) >= 3 and len(boxes := letter_boxes(grey, zoom)):
            total += _spread(boxes, _scores(scaled, boxes), grey.shape, grid)
    return unit(np.maximum(resize(total, (height, width)), 0))


def letter_boxes(grey: Pixels, zoom: float) -> Boxes:
    detector = cv2.MSER.create(3, rounded(20 * zoom), rounded(8000 * zoom), 0.25, 0.2)
    regions, bounds = detector.detectRegions(grey)
    found = [box for points, box in zip(regions, bounds, strict=True) if _is_letter(points, box)]
    left, top, width, height = np.array(found).reshape(-1, 4).T
    limits = []
    for start, length, side in ((top, height, grey.shape[0]), (left, width, grey.shape[1])):
        first = 0.98 * (start + 0.5) - 2
        last = np.ceil(first + np.floor(1.02 * length + 0.5) + 1)
        limits += [(np.floor(first) - 1).clip(0, side - 1), last.clip(1, side)]
    return np.array(limits).T.astype(np.intp)


def _is_letter(points: Any, box: Any) -> bool:
    """The cheapest tests come first."""
    left, top, width, height = map(int, box)
    area = len(points)
    if width > 3 * height or not 0.2 <= area / (width * height) <= 0.9:
        return False
    mask = np.zeros((height + 2, width + 2), np.uint8)
    mask[points[:, 1] - (top - 1), points[:, 0] - (left - 1)] = 1
    moments = cv2.moments(mask, binaryImage=True)
    xx, yy, xy = (
        moments["mu20"] / area + 1 / 12,
        moments["mu02"] / area + 1 / 12,
        moments["mu11"] / area,
    )
    spread = math.hypot(xx - yy, 2 * xy)
    if 2 * spread / (xx + yy + spread) > 0.995**2:
        return False
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(np.concatenate(outlines))
    # The hull runs through the pixels' centres, half a pixel inside their edge.
    hull_area = cv2.contourArea(hull) + cv2.arcLength(hull, True) / 2 + 1
    holes = len(outlines) - 1
    if area < 0.3 * hull_area or 1 - holes < -4:
        return False
    depth = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    count = len(strokes := depth[skeletonize(mask.view(bool))])
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(strokes))
    return count < 2 or deviation * math.sqrt(count / (count - 1)) <= 0.3 * mean


def _scores(image: Pixels, boxes: Boxes) -> tuple[Planes, Planes]:
    """Each box's evenness of gradient, and the two measures of its edge crossings together."""
    planes = cv2.split(cv2.transform(image.astype(np.float32), TO_YCBCR))
    gradient = cv2.magnitude(*_derivatives(planes[0], 3))
    top, bottom, left, right = boxes.T
    count = (bottom - top) * (right - left)
    total, squares = (
        sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        for sums in cv2.integral2(gradient, sdepth=cv2.CV_64F, sqdepth=cv2.CV_64F)
    )
    variance = (squares - total**2 / count) / np.maximum(count - 1, 1)
    evenness = total / count / np.sqrt(np.maximum(variance, 1e-3))

    crossings = np.zeros(len(boxes))
    for plane in planes:
        edges = cv2.integral(_edges(plane))
        busy, even = _lines(edges, top, bottom, left, right) + _lines(
            edges.T, left, right, top, bottom
        )
        lines = bottom - top + right - left
        crossings += (4 ** (busy / lines) + 1.22 ** (even / lines)) / len(planes)
    return evenness, crossings


def _lines(sums: Pixels, first: Boxes, end: Boxes, left: Boxes, right: Boxes) -> Planes:
    """For each box, how many of its rows have more than two edge pixels, and an even number."""
    box = np.repeat(np.arange(len(first)), end - first)
    row = np.arange(len(box)) + (end - np.cumsum(end - first))[box]
    left, right = left[box], right[box]
    count = sums[row + 1, right] - sums[row + 1, left] - sums[row, right] + sums[row, left]
    return np.array([np.bincount(box, count > 2), np.bincount(box, count % 2 == 0)], float)


def _derivatives(plane: Pixels, side: int) -> tuple[Pixels, Pixels]:
    across, down = (
        cv2.Sobel(plane, cv2.CV_32F, dx, 1 - dx, ksize=side, borderType=cv2.BORDER_REPLICATE)
        for dx in (1, 0)
    )
    return across, down


def _edges(plane: Pixels) -> Pixels:
    """Canny's, as 0 and 1, with the high threshold above 70% of the gradients."""
    if np.ptp(plane) < 0.05:
        return np.zeros(plane.shape, np.uint8)
    across, down = _derivatives(
        cv2.GaussianBlur(plane, (0, 0), math.sqrt(2), borderType=cv2.BORDER_REPLICATE), 1
    )
    magnitude = cv2.magnitude(across, down)
    peak, scale = float(magnitude.max()), 2**14
    counts = cv2.calcHist([magnitude], [0], None, [64], [0, peak * 1.0001]).cumsum()
    high = scale * float(np.searchsorted(counts, 0.7 * plane.size, "right") + 1) / 64
    across, down = ((part * (scale / peak)).astype(np.int16) for part in (across, down))
    return cv2.Canny(across, down, 0.4 * high, high, L2gradient=True) // 255


def _spread(
    boxes: Boxes, scores: tuple[Planes, Planes], shape: tuple[int, ...], grid: tuple[int, int]
) -> Planes:
    """Each box's Gaussian is a row times a column, so their sum is a matrix product."""
    evenness, crossings = scores
    centres = (boxes[:, ::2] + boxes[:, 1::2]) // 2
    # Of boxes with one centre, the last one's evenness stands, and the crossings add up.
    _, from_end = np.unique(centres[::-1], axis=0, return_index=True)
    last = len(boxes) - 1 - from_end
    weights = crossings.copy()
    weights[last] += 2.5 * evenness[last]
    sigma = math.sqrt(shape[0] * shape[1]) / 52
    profiles = []
    for centre, side, cells in zip(centres.T, shape, grid, strict=True):
        distance = (np.arange(cells) + 0.5) * side / cells - 0.5 - centre[:, None]
        profiles.append(
            np.exp(-0.5 * (distance / sigma) ** 2)
            * (np.abs(distance) <= math.ceil(2 * sigma))
            / sigma
        )
    return np.asarray((profiles[0].T * weights) @ profiles[1])
