"""This module finds the regions of an image that are shaped like letters."""

import threading
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from letter_shape import has_letter_shape
from numpy.typing import NDArray
from toolbox import round_half_up

Pixels = NDArray[Any]
"""An image or one plane of it. OpenCV's annotations allow no narrower type."""
Indices = NDArray[np.intp]
Boxes = NDArray[np.intp]
"""Each row is a box's top, bottom, left and right. The bottom and right lie just outside it."""

MAX_WIDTH_TO_HEIGHT = 3
MIN_BOX_FILL, MAX_BOX_FILL = 0.2, 0.9
MIN_HULL_FILL = 0.3
# A detector holds 60 bytes for each pixel of the largest image that it has seen.
MAX_PIXELS_OF_KEPT_DETECTOR = 2_000_000


def _new_detector() -> cv2.MSER:
    return cv2.MSER.create(delta=3, max_variation=0.25, min_diversity=0.2)


class _Kept(threading.local):
    """Each thread keeps a detector, because a new one has to ask the system for its buffers."""

    def __init__(self) -> None:
        self.detector = _new_detector()


_KEPT = _Kept()


def letter_boxes(grey: Pixels, zoom: float) -> Boxes:
    """Return a box around each letter-shaped region of an 8-bit grey image.

    The candidates are maximally stable extremal regions. `zoom` is the factor by which the image
    has been resized, and scales the limits on their area.
    """
    detector = _KEPT.detector if grey.size <= MAX_PIXELS_OF_KEPT_DETECTOR else _new_detector()
    detector.setMinArea(round_half_up(20 * zoom))
    detector.setMaxArea(round_half_up(8000 * zoom))
    regions, found_bounds = detector.detectRegions(grey)
    bounds = np.array(found_bounds, np.intp).reshape(-1, 4)
    left, top, width, height = bounds[_letters_among(regions, bounds)].T
    top, bottom = _widen(top, height, grey.shape[0])
    left, right = _widen(left, width, grey.shape[1])
    return np.column_stack([top, bottom, left, right])


def _widen(start: Indices, length: Indices, image_side: int) -> tuple[Indices, Indices]:
    """Return the start and end of each box along one axis, with the authors' margin added.

    Their formula counts from 1, and also moves a box towards the origin by 2% of its position.
    """
    first = 0.98 * (start + 0.5) - 2
    last = np.ceil(first + np.floor(1.02 * length + 0.5) + 1)
    new_start = (np.floor(first) - 1).clip(0, image_side - 1)
    new_end = last.clip(1, image_side)
    return new_start.astype(np.intp), new_end.astype(np.intp)


def _letters_among(regions: Sequence[Any], bounds: Indices) -> list[int]:
    """Return the indices of the regions that could be letters. The cheapest tests come first.

    A region is rows of x and y. Its row of `bounds` has its left, top, width and height.
    """
    _, _, width, height = bounds.T
    box_fill = np.array([len(points) for points in regions]) / (width * height)
    has_letter_box = (box_fill >= MIN_BOX_FILL) & (box_fill <= MAX_BOX_FILL)
    has_letter_box &= width <= MAX_WIDTH_TO_HEIGHT * height
    candidates = np.flatnonzero(has_letter_box)
    return [
        index
        for index, box in zip(candidates.tolist(), bounds[candidates].tolist(), strict=True)
        if has_letter_shape(regions[index], *box)
        # The convex hull lies within the box, so a region fills at least as much of it.
        and (box_fill[index] >= MIN_HULL_FILL or _hull_fill(regions[index]) >= MIN_HULL_FILL)
    ]


def _hull_fill(points: Any) -> float:
    """Return the share of its convex hull that a region fills."""
    hull = cv2.convexHull(points)
    # The hull runs through the pixels' centres, so a margin of half a pixel is added to its area.
    return len(points) / (cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2 + 1)
