"""The human row: how well some observers' fixations predict those of the others.

Metrics on fixations predict each observer from all the others, or each group of observers if there
are many. Metrics on densities need a density on both sides, so there half of the observers predict
the other half. The predicting density is mixed with the centre prior, by the weight that gives the
part's fixations the highest likelihood.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import permutations
from operator import or_
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import Fixations
from harness.scoring.centre_prior import MIXING_WEIGHTS, mixture_logs
from harness.scoring.density import density_at
from harness.scoring.kernels.densities import scale_and_add
from harness.scoring.log_density import Density, MeanDensity, divider
from harness.scoring.registry import Basis, Metric
from harness.scoring.scorer import ImageScores, apply_metrics, images_by_shape, needs_mean_density
from harness.scoring.truth import GroundTruth, Part
from harness.support.parallel import map_in_threads

Float32s = NDArray[np.float32]
Mask = NDArray[np.bool_]

# Each halving is scored both ways round, so two of them make four splits.
HALVINGS = 2
MOST_GROUPS = 20
"""Up to this many observers are left out one at a time. More are dealt into this many groups."""
MOST_LIKELIHOODS = 400
"""With more observers than groups, about this many of an image's fixations choose the weight."""


class Group(NamedTuple):
    """Some of an image's observers, who are predicted together."""

    made: Mask
    """Which of the image's fixations are theirs."""
    weight: int
    """How often the group's scores count in the image's mean."""


class Split(NamedTuple):
    """Some observers' blurred fixations, and the fixations that those are to predict."""

    mass: Float32s
    total: float
    """The sum of `mass`. Dividing by it here would take another pass over the pixels."""
    predicted: GroundTruth
    weight: int


Splitter = Callable[[Part, Fixations], Iterator[Split]]
Grouper = Callable[[Fixations], list[Group]]
"""Returns the groups that are predicted in turn. There are none with under two observers."""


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
        plans.append(_Plan(one_left_out, _prior_weight(part, _small_groups, jobs), on_fixations))
    if on_densities:
        plans.append(_Plan(_halves, _prior_weight(part, _halvings, jobs), on_densities))
    mean = None
    if needs_mean_density(part, metrics):
        pictures = sorted(part.pictures, key=lambda picture: picture.shape)
        mean = MeanDensity(pictures, partial(_pooled_density, part), jobs)
    yield from map_in_threads(partial(_score_image, part, plans, mean), images, jobs)


def one_left_out(part: Part, image: Fixations) -> Iterator[Split]:
    """Yield a split for each observer or small group, which is predicted from all the others.

    Subtracting each group from the pooled density would leave rounding errors where it looked. So
    the groups are halved again and again, and each half is given the other half's mass. That shares
    the work between groups, with additions only.
    """

    def splits_within(groups: list[Group], mass_outside: Float32s) -> Iterator[Split]:
        if len(groups) == 1:
            predicted = _truth(part, image, groups[0].made)
            total = len(image) - len(predicted.fixations)
            yield Split(mass_outside, total, predicted, groups[0].weight)
            return
        middle = math.ceil(len(groups) / 2)
        for half, other_half in permutations([groups[:middle], groups[middle:]]):
            known = _truth(part, image, reduce(or_, [group.made for group in other_half]))
            mass = known.density
            scale_and_add(mass, float(len(known.fixations)), mass_outside)
            yield from splits_within(half, mass)

    if groups := _small_groups(image):
        yield from splits_within(groups, np.zeros(image.shape, np.float32))


def _halves(part: Part, image: Fixations) -> Iterator[Split]:
    """Yield the splits in which half of the observers predict the other half."""
    groups = _halvings(image)
    for halves in zip(groups[::2], groups[1::2], strict=True):
        truths = [_truth(part, image, half.made) for half in halves]
        for predicted, known in permutations(truths):
            # The density is copied because it is also the truth of the other way round.
            yield Split(known.density.copy(), total=1, predicted=predicted, weight=1)


def _score_image(
    part: Part, plans: Sequence[_Plan], mean: MeanDensity | None, image: Fixations
) -> ImageScores:
    """Return each metric's mean over the splits of the image's observers."""
    picture = part.picture_of(image)
    prior = part.prior.density(picture, np.float32)
    values: dict[Metric, float] = {}
    for splitter, prior_weight, metrics in plans:
        from_prior = prior_weight * prior
        divide = None
        if mean and needs_mean_density(part, metrics):
            other_images = mean.without(_pooled_density(part, picture)).astype(np.float32)
            scale_and_add(other_images, 1 - prior_weight, from_prior)
            divide = divider(other_images)
        by_split, weights = [], []
        for mass, total, predicted, weight in splitter(part, image):
            scale_and_add(mass, (1 - prior_weight) / total, from_prior)
            density = Density(mass, part.sigma_px, divide)
            by_split.append(apply_metrics(metrics, predicted, density.best_map))
            weights.append(weight)
        for metric in metrics:
            scores = [split_scores[metric] for split_scores in by_split]
            values[metric] = float(np.average(scores, weights=weights)) if scores else np.nan
    return ImageScores(image.image, values)


def _prior_weight(part: Part, grouper: Grouper, jobs: int | None) -> float:
    """Return the centre prior's weight at which these groups' fixations are most likely."""
    by_image = map_in_threads(partial(_likelihoods, part, grouper), images_by_shape(part), jobs)
    total = sum(by_image, np.zeros(len(MIXING_WEIGHTS)))
    return float(MIXING_WEIGHTS[total.argmax()])


def _likelihoods(part: Part, grouper: Grouper, image: Fixations) -> Floats:
    """Return the mean log likelihood of the image's groups, for each of the mixing weights."""
    groups = grouper(image)
    if not groups:
        return np.zeros(len(MIXING_WEIGHTS))
    # Each likelihood is a sum over all other fixations, so taking all would cost their square.
    most = MOST_LIKELIHOODS // len(groups) if _observers(image)[1] > MOST_GROUPS else len(image)
    by_group = []
    for group in groups:
        members = np.flatnonzero(group.made)
        if len(members) > most:
            members = members[np.arange(most) * len(members) // most]
        predicted = _positions(image, members)
        density = density_at(_positions(image, ~group.made), predicted, part.sigma_px)
        prior = part.prior.at(part.picture_of(image), predicted.pixels())
        by_group.append(mixture_logs(density, prior).mean(axis=-1))
    mean: Floats = np.average(by_group, axis=0, weights=[group.weight for group in groups])
    return mean


def _pooled_density(part: Part, image: Fixations) -> Float32s:
    return GroundTruth(part, image).density


def _truth(part: Part, image: Fixations, chosen: Mask) -> GroundTruth:
    return GroundTruth(part, image, _positions(image, chosen))


def _positions(image: Fixations, chosen: NDArray[Any]) -> Fixations:
    """Return some of the fixations without their details, which would be slow to copy."""
    return Fixations(image.image, image.shape, image.x[chosen], image.y[chosen])


def _observers(image: Fixations) -> tuple[NDArray[np.intp], int]:
    """Return each fixation's observer, numbered in the order of the names, and their count."""
    if image.observer is None:
        return np.zeros(len(image), np.intp), 1
    names, numbers = np.unique(image.observer, return_inverse=True)
    return numbers, len(names)


def _small_groups(image: Fixations) -> list[Group]:
    """Return each observer alone or, if there are too many, the groups that they are dealt into."""
    numbers, count = _observers(image)
    if count < 2:
        return []
    sizes = np.bincount(np.arange(count) % MOST_GROUPS).tolist()
    group_numbers = numbers % MOST_GROUPS
    return [Group(group_numbers == group, weight=size) for group, size in enumerate(sizes)]


def _halvings(image: Fixations) -> list[Group]:
    """Return both halves of each of a few fixed shuffles of the observers."""
    numbers, count = _observers(image)
    if count < 2:
        return []
    # numpy never changes the legacy generator's stream, so these splits never change either.
    orders = [np.random.RandomState(seed).permutation(count) for seed in range(HALVINGS)]
    halves = [half for order in orders for half in np.array_split(order, 2)]
    return [Group(np.isin(numbers, half), weight=1) for half in halves]
