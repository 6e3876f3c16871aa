"""The negatives of the shuffled AUC: the fixations on the other pictures, scaled to an image.

All fixations must be scaled again for each size of image. If every image has a size of its own,
that work grows with the square of the set, so a large set of very many sizes uses a sample.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.fixations import Fixations, Shape
from harness.scoring.kernels.pooling import count_runs, sampled_pixels, scaled_pixels

MOST_SHAPES = 500
"""With up to this many sizes of image, all fixations are used."""
SAMPLE_SIZE = 2**15
CURVE_BITS = 24
"""The curve that orders the fixations runs through 2 to this power of cells along each side."""


class Pixels(NamedTuple):
    """The pixels of an image that were fixated."""

    flat: NDArray[np.intp]
    """Their flat indices. Unless they are from a sample, these are distinct and in rising order."""
    counts: NDArray[np.intp]
    """How often each was fixated."""


class Negatives(NamedTuple):
    """A pool of fixated pixels, and what to take out of it for one picture.

    The pool may include the picture's own fixations, so that images of one shape can share it.
    """

    pooled: Pixels
    own: Pixels
    """Without these, the pool holds the fixations on other pictures, repeats included."""
    uncounted: NDArray[np.intp]
    """Without these, the pool holds each pixel that was fixated on other pictures once."""


class FullPool:
    """All the fixations on some pictures."""

    def __init__(self, pictures: Sequence[Fixations]) -> None:
        self._ends = np.cumsum([len(picture) for picture in pictures])
        self._x = np.concatenate([picture.x for picture in pictures])
        self._y = np.concatenate([picture.y for picture in pictures])
        self._shapes = np.array([picture.shape for picture in pictures])
        # Images are scored in the order of their shapes, so it is enough to keep the last few.
        self._pooled = lru_cache(maxsize=4)(self._pool)

    def negatives(self, picture: Fixations) -> Negatives:
        """Return the negatives for one of the pictures."""
        pooled = self._pooled(picture.shape)
        own = distinct(picture.pixels())
        pooled_counts = pooled.counts[np.searchsorted(pooled.flat, own.flat)]
        return Negatives(pooled, own, uncounted=own.flat[pooled_counts == own.counts])

    def _pool(self, shape: Shape) -> Pixels:
        return distinct(scaled_pixels(self._x, self._y, self._ends, self._shapes, shape))


class SampledPool:
    """A fixed, stratified sample of the fixations on some pictures.

    The fixations are put in order along a curve that fills the image, and one is drawn from each
    of `SAMPLE_SIZE` equal runs.

    The `mit` protocol counts a pixel once, however often it was fixated, and the sample alone does
    not show how often that was. A pixel is as large as a stretch of the curve. So a fixation is the
    first on its pixel with a chance of its distance from the one before, divided by that stretch.
    """

    def __init__(self, pictures: Sequence[Fixations]) -> None:
        x = np.concatenate([picture.x / picture.shape[1] for picture in pictures])
        y = np.concatenate([picture.y / picture.shape[0] for picture in pictures])
        owners = np.repeat(np.arange(len(pictures)), [len(picture) for picture in pictures])
        positions = _position_on_curve(x, y)
        order = np.argsort(positions, kind="stable")
        gaps = np.diff(positions[order], prepend=-(4**CURVE_BITS)) / 4**CURVE_BITS

        # numpy never changes the legacy generator's stream, so the sample never changes either.
        offsets, chances = np.random.RandomState(0).random_sample((2, SAMPLE_SIZE))
        places = ((np.arange(SAMPLE_SIZE) + offsets) * len(order) / SAMPLE_SIZE).astype(np.intp)
        drawn = order[places]
        self._x, self._y, self._owners = x[drawn], y[drawn], owners[drawn]
        self._room = gaps[places] / chances
        self._numbers = {picture: number for number, picture in enumerate(pictures)}
        self._ones = np.ones(SAMPLE_SIZE, np.intp)

    def negatives(self, picture: Fixations) -> Negatives:
        """Return the negatives for one of the pictures."""
        flat, repeats = sampled_pixels(
            self._x, self._y, self._room, self._owners, self._numbers[picture], picture.shape
        )
        pooled = Pixels(flat, counts=self._ones[: len(flat)])
        return Negatives(pooled, own=Pixels(flat[:0], self._ones[:0]), uncounted=repeats)


def pool_of(pictures: Sequence[Fixations]) -> FullPool | SampledPool:
    """Return all the pictures' fixations, or a sample if they are many and of very many sizes."""
    shapes = {picture.shape for picture in pictures}
    if len(shapes) > MOST_SHAPES and sum(map(len, pictures)) > SAMPLE_SIZE:
        return SampledPool(pictures)
    return FullPool(pictures)


def distinct(pixels: NDArray[np.integer]) -> Pixels:
    """Return the distinct ones among these flat pixel indices, with their counts."""
    return Pixels(*count_runs(np.sort(pixels)))


def _position_on_curve(x: NDArray[np.floating], y: NDArray[np.floating]) -> NDArray[np.int64]:
    """Return where points of the unit square lie on Morton's curve, by interleaving their bits."""
    columns, rows = ((values * 2**CURVE_BITS).astype(np.int64) for values in (x, y))
    positions = np.zeros(len(x), np.int64)
    for bit in range(CURVE_BITS):
        positions |= (columns & 1 << bit) << bit | (rows & 1 << bit) << (bit + 1)
    return positions
