"""This module tells a chart's marks from its background and grid lines."""

from collections.abc import Sequence

import cv2
import numpy as np
from colours import Colours, behind, commonest, difference
from numpy.typing import NDArray
from scales import Scale
from texts import Box

Mask = NDArray[np.uint8]
"""It is 1 at the chosen pixels, and 0 elsewhere."""

INK_DIFFERENCE = 12  # A mark differs from the background by at least this much.
GRID_LINE_PX = 4  # Grid lines and axes are at most this thick,
GRID_LINE_LENGTH_PX = 120  # and at least this long.
MIN_CURVE_PIXELS = 40


def find_ink(colours: Colours, scales: Sequence[Scale], ignored: Sequence[Box]) -> Mask:
    """Return where a picture without text has marks."""
    is_ink = np.ones(colours.shape[:2], dtype=bool)
    for background in _backgrounds(colours, scales):
        is_ink &= difference(colours, background) > INK_DIFFERENCE
        if background[0] > 75:
            # On a light page, a grey that is lighter still is a grid line or a box for text.
            is_coloured = np.hypot(colours[..., 1], colours[..., 2]) > 10
            is_ink &= is_coloured | (colours[..., 0] < background[0])
    for box in ignored:
        is_ink[box.slices()] = False
    ink = is_ink.astype(np.uint8)

    thick = opened(ink, GRID_LINE_PX + 1, GRID_LINE_PX + 1)
    thin = ink - thick
    straight = opened(ink, 1, GRID_LINE_LENGTH_PX + 1) | opened(ink, GRID_LINE_LENGTH_PX + 1, 1)
    # What is left of tick marks and dotted lines is small, unlike a line that shows data.
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(closed(thin & ~straight, 3, 3))
    shorter_sides = statistics[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].min(axis=1)
    is_curve = shorter_sides > 2 * GRID_LINE_PX
    is_curve &= statistics[:, cv2.CC_STAT_AREA] > MIN_CURVE_PIXELS
    is_curve[0] = False
    return np.asarray(thick | is_curve[labels], dtype=np.uint8)


def _backgrounds(colours: Colours, scales: Sequence[Scale]) -> Colours:
    """Return the colours of the page and of the plots' panels."""
    backgrounds = [behind(colours, scale.ticks[1]) for scale in scales]
    main_colour = commonest(colours[::4, ::4])
    # A panel may differ from the page, but a strong colour is more likely a large mark.
    if not backgrounds or difference(main_colour, backgrounds[0]) < 2 * INK_DIFFERENCE:
        backgrounds.append(main_colour)
    return np.unique(np.round(backgrounds), axis=0)


def opened(mask: Mask, height: int, width: int) -> Mask:
    """Return the parts of a mask that a rectangle fits into."""
    kernel = np.ones((height, width), np.uint8)
    return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_OPEN, kernel), np.uint8)


def closed(mask: Mask, height: int, width: int) -> Mask:
    """Return a mask with the gaps filled that a rectangle does not fit into."""
    return 1 - opened(1 - mask, height, width) if mask.size else mask
