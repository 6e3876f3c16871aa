"""The reference rows, which give a leaderboard its scale: chance, the centre prior and people."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from harness.core.choices import Reference
from harness.core.fixations import Fixations
from harness.scoring.humans import score_humans
from harness.scoring.log_density import Density, divider
from harness.scoring.registry import Basis, Metric
from harness.scoring.scorer import ImageScores, apply_metrics, images_by_shape
from harness.scoring.truth import GroundTruth, Part
from harness.support.parallel import map_in_threads


def reference_intensity(row: Reference, part: Part, image: Fixations) -> NDArray[np.floating]:
    """Return the density that a reference row predicts for an image, for triangle errors.

    For humans it pools all observers, so never use it for the metrics.
    """
    if row is Reference.HUMANS:
        return GroundTruth(part, image).density
    return _baseline(row, part, image).best_map(Basis.DENSITY).values


def score_reference(
    row: Reference, part: Part, metrics: Sequence[Metric], jobs: int | None = None
) -> Iterator[ImageScores]:
    """Yield a reference row's scores for every image. It is scored as a model's density is."""
    if row is Reference.HUMANS:
        return score_humans(part, metrics, jobs)

    def score(image: Fixations) -> ImageScores:
        density = _baseline(row, part, image)
        scores = apply_metrics(metrics, GroundTruth(part, image), density.best_map)
        return ImageScores(image.image, scores)

    return map_in_threads(score, images_by_shape(part), jobs)


def _baseline(row: Reference, part: Part, image: Fixations) -> Density:
    """Return the density of chance or of the centre prior for this image."""
    if row is Reference.CHANCE:
        probabilities = np.full(image.shape, 1 / np.prod(image.shape))
    else:
        probabilities = part.prior.density(part.picture_of(image))
    # Neither looks at the picture, so it would predict the same on every other image. The priors
    # of the other images will not do as that mean, because they were fitted to this one.
    return Density(probabilities, part.sigma_px, divider(probabilities))
