"""Finds the records of the left and the right eye that are one fixation."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.readers.delimited import Columns
from harness.readers.fixations.showings import Labels, rows_by_label

LEFT, RIGHT = 1, 2
MIN_PAIRS_TO_JUDGE = 5
MAX_DISTANCE_SHARE = 0.75
"""Two eyes that look at one place are closer than this share of the fixations' spread."""
PAIRING_BLOCK_ROWS = 128
"""A long showing is paired in blocks, each of which is compared only with the rows of its time."""
_EYE_OF_NAME = {"l": LEFT, "left": LEFT, "r": RIGHT, "right": RIGHT}


def eyes_of(columns: Columns) -> Labels:
    """Return `LEFT` or `RIGHT` for each row, or 0 where the file names neither eye."""
    if "eye" not in columns.cells:
        return np.zeros(len(columns.lines), np.intp)
    return np.array([_EYE_OF_NAME.get(eye.casefold(), 0) for eye in columns.cells["eye"]], np.intp)


def binocular_showings(showings: Labels, eyes: Labels) -> Iterator[NDArray[np.intp]]:
    """Yield the rows of each showing that has records of both eyes."""
    if LEFT in eyes and RIGHT in eyes:
        for rows in rows_by_label(showings):
            if LEFT in eyes[rows] and RIGHT in eyes[rows]:
                yield rows


def pair_eyes(showings: Labels, eyes: Labels, start: Floats, end: Floats) -> NDArray[np.intp]:
    """Return for each row the row that stands for its fixation, which may be itself.

    The eye with more fixations in a showing leads. A record of the other eye joins the one that it
    overlaps most in time, if they share half of the shorter one. Any other stays as it is.
    """
    leader = np.arange(len(showings))
    for rows in binocular_showings(showings, eyes):
        left, right = rows[eyes[rows] == LEFT], rows[eyes[rows] == RIGHT]
        leading, other = (left, right) if len(left) >= len(right) else (right, left)
        for first in range(0, len(other), PAIRING_BLOCK_ROWS):
            block = other[first : first + PAIRING_BLOCK_ROWS]
            leader[block] = _partners(block, leading, start, end)
    return leader


def _partners(
    rows: NDArray[np.intp], leading: NDArray[np.intp], start: Floats, end: Floats
) -> NDArray[np.intp]:
    """Return for each of `rows` the leading row that it joins, or itself if there is none."""
    # Unlike min and max, these pass over unknown times.
    earliest, latest = np.fmin.reduce(start[rows]), np.fmax.reduce(end[rows])
    near = leading[(start[leading] <= latest) & (end[leading] >= earliest)]
    if not len(near):
        return rows
    overlaps = np.minimum.outer(end[rows], end[near]) - np.maximum.outer(start[rows], start[near])
    overlaps[np.isnan(overlaps)] = -1
    best = near[overlaps.argmax(axis=1)]
    shorter = np.minimum(end[rows] - start[rows], end[best] - start[best])
    return np.where(overlaps.max(axis=1) >= shorter / 2, best, rows)


def pairs_disagree(x: Floats, y: Floats, leader: NDArray[np.intp]) -> bool:
    """Return whether paired records lie as far apart as different fixations do."""
    distances = np.hypot(x - x[leader], y - y[leader])[leader != np.arange(len(leader))]
    distances = distances[np.isfinite(distances)]
    if len(distances) < MIN_PAIRS_TO_JUDGE:
        return False
    spread = np.nanmedian(np.hypot(x - np.nanmedian(x), y - np.nanmedian(y)))
    return bool(np.median(distances) > spread * MAX_DISTANCE_SHARE)


def mean_of_eyes(values: Floats, leader: NDArray[np.intp]) -> Floats:
    """Return the values with each leading row's replaced by the mean of its fixation's records."""
    is_known = np.isfinite(values)
    sums = np.bincount(leader, np.where(is_known, values, 0), len(values))
    counts = np.bincount(leader, is_known, len(values))
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
