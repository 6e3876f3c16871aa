"""The ground truth that a map is scored against: its image's fixations, and the other images'."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.fixations import Fixations, Shape
from harness.core.questions import grouped_by_picture
from harness.scoring.centre_prior import CentrePrior
from harness.scoring.density import fixation_density
from harness.scoring.kernels.pooling import count_fixations
from harness.support.compiling import unlocked_cached_property
from harness.support.errors import HarnessError

MAX_SIGMA_PX = 10_000


class Pixels(NamedTuple):
    """The pixels of an image that were fixated."""

    flat: NDArray[np.intp]
    """Their distinct flat indices, in rising order."""
    counts: NDArray[np.intp]
    """How often each was fixated."""


class Part:
    """The images that are scored together, such as a data set's test images.

    For each image, the fixations on the others give the negatives of sAUC and the centre prior.
    Several threads may use one part at once.

    In a set that is scored by question, `images` holds the items. All items of a picture are left
    out of each other's negatives and centre prior, since they would give the picture away.
    """

    def __init__(self, images: Sequence[Fixations], sigma_px: float) -> None:
        """Take each image's fixations, and the sigma of the blur that makes their density."""
        if not images:
            raise HarnessError(
                "There are no fixations to score against. Give at least one that lies on its image."
            )
        if not 0 < sigma_px <= MAX_SIGMA_PX:
            raise HarnessError(
                f"The blur must be above 0 and at most {MAX_SIGMA_PX:,} pixels, but its sigma is "
                f"{sigma_px}. The usual choice is the number of pixels in one degree."
            )
        self.images = images
        self.sigma_px = sigma_px
        self._items = grouped_by_picture(images)
        self._pictures = {name: _together(items) for name, items in self._items.items()}
        self.pictures = list(self._pictures.values())
        """All the fixations on each picture. Without questions, these are the `images`."""
        self._ends = np.cumsum([len(image) for image in images])
        self._x = np.concatenate([image.x for image in images])
        self._y = np.concatenate([image.y for image in images])
        self._shapes = np.array([image.shape for image in images])
        self._prior_lock = threading.Lock()
        self._prior: CentrePrior | None = None
        # Images are scored in the order of their shapes, so it is enough to keep the last few.
        self._cached_pool = lru_cache(maxsize=4)(self._pool)

    @property
    def prior(self) -> CentrePrior:
        """Return the centre prior of the `pictures`, which is fitted on first use."""
        with self._prior_lock:
            if self._prior is None:
                self._prior = CentrePrior(self.pictures)
            return self._prior

    def picture_of(self, image: Fixations) -> Fixations:
        """Return all the fixations on the picture of one of the `images`."""
        return self._pictures[image.picture]

    def items_of(self, picture: Fixations) -> list[Fixations]:
        """Return the `images` that show one of the `pictures`: its items, or else itself."""
        return self._items[picture.picture]

    def pooled(self, shape: Shape) -> Pixels:
        """Return the pixels that were fixated on any image, with all images scaled to `shape`."""
        return self._cached_pool(shape)

    def _pool(self, shape: Shape) -> Pixels:
        counts = count_fixations(self._x, self._y, self._ends, self._shapes, shape)
        flat = np.flatnonzero(counts > 0)
        return Pixels(flat=flat, counts=counts[flat].astype(np.intp))


class GroundTruth:
    """One image's fixations in the forms that the metrics need, each computed on first use."""

    def __init__(self, part: Part, image: Fixations, scored: Fixations | None = None) -> None:
        """Take an image of the part. To score only some of its fixations, give them as `scored`."""
        self.part = part
        self.image = image
        self.fixations = image if scored is None else scored

    @unlocked_cached_property
    def fixated(self) -> Pixels:
        """Return the pixels of the fixations that are scored."""
        return _fixated_pixels(self.fixations)

    @unlocked_cached_property
    def density(self) -> NDArray[np.float32]:
        """Return the blurred density of the fixations that are scored. It sums to 1."""
        pixels = self.fixated
        return fixation_density(pixels.flat, pixels.counts, self.image.shape, self.part.sigma_px)

    @unlocked_cached_property
    def pooled(self) -> Pixels:
        """Return the pixels that were fixated on any of the part's images, scaled to this one.

        They include this image's own, so that all images of one shape can share them. sAUC
        subtracts `own` or `only_own`.
        """
        return self.part.pooled(self.image.shape)

    @unlocked_cached_property
    def own(self) -> Pixels:
        """Return the pixels of all fixations on this picture, whether or not they are scored."""
        picture = self.part.picture_of(self.image)
        return self.fixated if picture is self.fixations else _fixated_pixels(picture)

    @unlocked_cached_property
    def only_own(self) -> NDArray[np.intp]:
        """Return the flat indices of the pixels that were fixated on this image and no other."""
        pooled_counts = self.pooled.counts[np.searchsorted(self.pooled.flat, self.own.flat)]
        return np.extract(pooled_counts == self.own.counts, self.own.flat)


def _together(items: Sequence[Fixations]) -> Fixations:
    """Return the fixations of all of one picture's items."""
    first = items[0]
    if len(items) == 1:
        return first
    x = np.concatenate([item.x for item in items])
    y = np.concatenate([item.y for item in items])
    return Fixations(first.picture, first.shape, x, y)


def _fixated_pixels(fixations: Fixations) -> Pixels:
    flat, counts = np.unique(fixations.pixels(), return_counts=True)
    return Pixels(flat=flat, counts=counts)
