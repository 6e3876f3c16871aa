"""The ground truth that a map is scored against: its image's fixations, and the other images'."""

import threading
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from harness.core.fixations import Fixations
from harness.core.questions import grouped_by_picture
from harness.scoring.centre_prior import CentrePrior
from harness.scoring.density import fixation_density
from harness.scoring.negatives import FullPool, Negatives, Pixels, SampledPool, distinct, pool_of
from harness.support.compiling import unlocked_cached_property
from harness.support.errors import HarnessError

MAX_SIGMA_PX = 10_000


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
        self._lock = threading.Lock()
        self._prior: CentrePrior | None = None
        self._pool: FullPool | SampledPool | None = None
        # Scoring the humans asks for the same picture's negatives once for each observer.
        self._cached_negatives = lru_cache(maxsize=16)(self._negatives)

    @property
    def prior(self) -> CentrePrior:
        """Return the centre prior of the `pictures`, which is fitted on first use."""
        with self._lock:
            if self._prior is None:
                self._prior = CentrePrior(self.pictures)
            return self._prior

    def picture_of(self, image: Fixations) -> Fixations:
        """Return all the fixations on the picture of one of the `images`."""
        return self._pictures[image.picture]

    def items_of(self, picture: Fixations) -> list[Fixations]:
        """Return the `images` that show one of the `pictures`: its items, or else itself."""
        return self._items[picture.picture]

    def negatives_of(self, image: Fixations) -> Negatives:
        """Return the fixations on the other pictures, scaled to one of the `images`."""
        return self._cached_negatives(self.picture_of(image))

    def _negatives(self, picture: Fixations) -> Negatives:
        with self._lock:
            if self._pool is None:
                self._pool = pool_of(self.pictures)
        return self._pool.negatives(picture)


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
        return distinct(self.fixations.pixels())

    @unlocked_cached_property
    def density(self) -> NDArray[np.float32]:
        """Return the blurred density of the fixations that are scored. It sums to 1."""
        pixels = self.fixated
        return fixation_density(pixels.flat, pixels.counts, self.image.shape, self.part.sigma_px)

    @unlocked_cached_property
    def negatives(self) -> Negatives:
        """Return the fixations on the other pictures, scaled to this one."""
        return self.part.negatives_of(self.image)


def _together(items: Sequence[Fixations]) -> Fixations:
    """Return the fixations of all of one picture's items."""
    first = items[0]
    if len(items) == 1:
        return first
    x = np.concatenate([item.x for item in items])
    y = np.concatenate([item.y for item in items])
    return Fixations(first.picture, first.shape, x, y)
