"""The human row: how well some observers' fixations predict those of the others.

Metrics on fixations predict each observer from all the others. Metrics on densities need a density
on both sides, so there half of the observers predict the other half. The predicting density is
mixed with the centre prior, by the weight that gives the part's fixations the highest likelihood.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import permutations
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import Fixations
from harness.scoring.centre_prior import MIXING_WEIGHTS, mixture_likelihoods
from harness.scoring.density import density_at
from harness.scoring.log_density import Density, MeanDensity
from harness.scoring.registry import Basis, Metric
from harness.scoring.scorer import ImageScores, apply_metrics, images_by_shape, needs_mean_density
from harness.scoring.truth import GroundTruth, Part
from harness.support.parallel import map_in_threads

Float32s = NDArray[np.float32]
Observers = NDArray[np.str_]

# Each halving is scored both ways round, so two of them make four splits.
HALVINGS = 2


class Split(NamedTuple):
    """The density of some observers' fixations, and the fixations that it is to predict."""

    density: Float32s
    predicted: Fixations


Splitter = Callable[[Part, Fixations], Iterator[Split]]
Grouper = Callable[[Observers], list[Observers]]
"""Takes an image's observers, and returns the groups that are predicted in turn."""


class _Plan(NamedTuple):
    """One way of splitting the observers, and the metrics that are scored that way."""

    splitter: Splitter
    prior_weight: float
    metrics: list[Metric]


def score_humans(part: Part, metrics: Sequence[Metric], jobs: int | None) -> Iterator[ImageScores]:
    """Yield the human row's scores for every image. They are NaN with under two observers."""
    images = images_by_shape(part)
    on_fixations = [metric for metric in metrics if metric.basis is not Basis.DENSITY]
    on_densities = [metric for metric in metrics if metric.basis is Basis.DENSITY]
    plans = []
    if on_fixations:
        plans.append(_Plan(one_left_out, _prior_weight(part, _singles, jobs), on_fixations))
    if on_densities:
        plans.append(_Plan(_halves, _prior_weight(part, _halvings, jobs), on_densities))
    mean = None
    if needs_mean_density(part, metrics):
        pictures = sorted(part.pictures, key=lambda picture: picture.shape)
        mean = MeanDensity(pictures, map_in_threads(partial(_pooled_density, part), pictures, jobs))
    yield from map_in_threads(partial(_score_image, part, plans, mean), images, jobs)


def one_left_out(part: Part, image: Fixations) -> Iterator[Split]:
    """Yield a split for each observer, who is predicted from all the others.

    Subtracting each observer from the pooled density would leave rounding errors where they looked.
    So the observers are halved again and again, and each half is given the other half's mass. That
    shares the work between observers, with additions only.
    """

    def splits_within(group: Observers, mass_outside: Float32s) -> Iterator[Split]:
        if len(group) == 1:
            predicted = _made_by(image, group)
            mass_outside /= len(image) - len(predicted)
            yield Split(mass_outside, predicted)
            return
        for half, other_half in permutations(np.array_split(group, 2)):
            known = _made_by(image, other_half)
            mass = GroundTruth(part, image, known).density
            mass *= len(known)
            mass += mass_outside
            yield from splits_within(half, mass)

    observers = _observers(image)
    if len(observers) > 1:
        yield from splits_within(observers, np.zeros((1, 1), np.float32))


def _halves(part: Part, image: Fixations) -> Iterator[Split]:
    """Yield the splits in which half of the observers predict the other half."""
    observers = _observers(image)
    if len(observers) < 2:
        return
    for half in _halvings(observers):
        known = _made_by(image, np.setdiff1d(observers, half))
        yield Split(GroundTruth(part, image, known).density, _made_by(image, half))


def _score_image(
    part: Part, plans: Sequence[_Plan], mean: MeanDensity | None, image: Fixations
) -> ImageScores:
    """Return each metric's mean over the splits of the image's observers."""
    picture = part.picture_of(image)
    prior = part.prior.density(picture).astype(np.float32)
    other_images = mean.without(_pooled_density(part, picture)).astype(np.float32) if mean else None
    values: dict[Metric, float] = {}
    for splitter, prior_weight, metrics in plans:
        from_prior = prior_weight * prior
        mean_elsewhere = None
        if other_images is not None:
            mean_elsewhere = (1 - prior_weight) * other_images + from_prior
        by_split = []
        for probabilities, predicted in splitter(part, image):
            probabilities *= 1 - prior_weight
            probabilities += from_prior
            density = Density(probabilities, part.sigma_px, mean_elsewhere)
            truth = GroundTruth(part, image, predicted)
            by_split.append(apply_metrics(metrics, truth, density.best_map))
        for metric in metrics:
            scores = [split_scores[metric] for split_scores in by_split]
            values[metric] = float(np.mean(scores)) if scores else np.nan
    return ImageScores(image.image, values)


def _prior_weight(part: Part, grouper: Grouper, jobs: int | None) -> float:
    """Return the centre prior's weight at which these groups' fixations are most likely."""
    by_image = map_in_threads(partial(_likelihoods, part, grouper), images_by_shape(part), jobs)
    total = sum(by_image, np.zeros(len(MIXING_WEIGHTS)))
    return float(MIXING_WEIGHTS[total.argmax()])


def _likelihoods(part: Part, grouper: Grouper, image: Fixations) -> Floats:
    """Return the mean log likelihood of the image's groups, for each of the mixing weights."""
    mean = np.zeros(len(MIXING_WEIGHTS))
    observers = _observers(image)
    if image.observer is None or len(observers) < 2:
        return mean
    prior = part.prior.at(part.picture_of(image), image.pixels())
    groups = grouper(observers)
    for group in groups:
        in_group = np.isin(image.observer, group)
        density = density_at(image.where(~in_group), image.where(in_group), part.sigma_px)
        mean += mixture_likelihoods(density, prior[in_group]) / len(groups)
    return mean


def _pooled_density(part: Part, image: Fixations) -> Float32s:
    return GroundTruth(part, image).density


def _observers(image: Fixations) -> Observers:
    return np.array([], str) if image.observer is None else np.unique(image.observer)


def _made_by(image: Fixations, observers: Observers) -> Fixations:
    assert image.observer is not None
    return image.where(np.isin(image.observer, observers))


def _singles(observers: Observers) -> list[Observers]:
    return list(observers[:, None])


def _halvings(observers: Observers) -> list[Observers]:
    """Return both halves of each of a few fixed shuffles of the observers."""
    # numpy never changes the legacy generator's stream, so these splits never change either.
    orders = [np.random.RandomState(seed).permutation(observers) for seed in range(HALVINGS)]
    return [half for order in orders for half in np.array_split(order, 2)]
