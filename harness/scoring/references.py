"""The rows that give a leaderboard its scale: chance, the centre prior and people."""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from harness.choices import Reference
from harness.fixations import Fixations
from harness.parallel import map_in_threads
from harness.scoring.centre_prior import MIXING_WEIGHTS, mixture_likelihoods
from harness.scoring.protocols import Basis, Metric
from harness.scoring.saliency import SaliencyMap
from harness.scoring.scorer import ImageScores, by_shape, measure
from harness.scoring.truth import GroundTruth, Part

Floats = NDArray[np.float64]
Density = NDArray[np.float32]
Split = tuple[Density, Fixations]
"""The density of the fixations that predict, and those that are predicted."""

HALVINGS = 2  # Each is scored both ways round.


def reference_density(row: Reference, part: Part, image: Fixations) -> NDArray[np.floating]:
    """For the humans, that of all observers, which cannot be scored against themselves."""
    if row is Reference.CHANCE:
        return np.full(image.shape, 1 / np.prod(image.shape))
    if row is Reference.CENTRE_PRIOR:
        return part.prior.density(image)
    return GroundTruth(part, image).density


def score_reference(
    row: Reference, part: Part, metrics: Sequence[Metric], jobs: int | None = None
) -> Iterator[ImageScores]:
    if row is Reference.HUMANS:
        return _Humans(part, metrics).scores(jobs)

    def score(image: Fixations) -> ImageScores:
        density = reference_density(row, part, image)
        return ImageScores(
            image.image, _measure_density(density, GroundTruth(part, image), metrics)
        )

    return map_in_threads(score, by_shape(part), jobs)


class _Humans:
    """Some observers' density, mixed with the centre prior, predicts the others."""

    def __init__(self, part: Part, metrics: Sequence[Metric]) -> None:
        self.part = part
        self.plans = (
            (_one_left_out, [m for m in metrics if m.basis is not Basis.DENSITY]),
            (_halves, [m for m in metrics if m.basis is Basis.DENSITY]),
        )

    def scores(self, jobs: int | None) -> Iterator[ImageScores]:
        images = by_shape(self.part)
        likelihoods = sum(map_in_threads(self._likelihoods, images, jobs), np.zeros(()))
        weights = MIXING_WEIGHTS[likelihoods.argmax(axis=1)]
        yield from map_in_threads(lambda image: self._score(image, weights), images, jobs)

    def _likelihoods(self, image: Fixations) -> Floats:
        """For each way of splitting, and each weight of the prior."""
        totals = np.zeros((len(self.plans), len(MIXING_WEIGHTS)))
        prior = self.part.prior.density(image)
        for total, (splitter, _) in zip(totals, self.plans, strict=True):
            each = [
                mixture_likelihoods(density.take(unknown.pixels()), prior.take(unknown.pixels()))
                for density, unknown in splitter(self.part, image)
            ]
            total += sum(each) / max(len(each), 1)
        return totals

    def _score(self, image: Fixations, weights: Floats) -> ImageScores:
        values: dict[Metric, float] = {}
        prior = self.part.prior.density(image).astype(np.float32)
        for weight, (splitter, metrics) in zip(weights.tolist(), self.plans, strict=True):
            results = []
            for density, unknown in splitter(self.part, image):
                density *= 1 - weight
                density += weight * prior
                truth = GroundTruth(self.part, image, unknown)
                results.append(_measure_density(density, truth, metrics))
            for metric in metrics:
                values[metric] = float(np.mean([result[metric] for result in results] or np.nan))
        return ImageScores(image.image, values)


def _measure_density(
    density: NDArray[np.floating], truth: GroundTruth, metrics: Sequence[Metric]
) -> dict[Metric, float]:
    """As a map, and for information gain as the density that it is."""
    saliency = SaliencyMap(density)
    return measure(
        metrics,
        truth,
        lambda on: SaliencyMap(np.log(density)) if on is Basis.LIKELIHOOD else saliency,
    )


def _observers(image: Fixations) -> NDArray[np.str_]:
    return np.array([], str) if image.observer is None else np.unique(image.observer)


def _made_by(image: Fixations, observers: NDArray[np.str_]) -> Fixations:
    assert image.observer is not None
    return image.where(np.isin(image.observer, observers))


def _one_left_out(part: Part, image: Fixations) -> Iterator[Split]:
    """Halving shares the sums between observers. Subtracting each from all would leave residue."""

    def within(group: NDArray[np.str_], mass_outside: Density) -> Iterator[Split]:
        if len(group) == 1:
            unknown = _made_by(image, group)
            yield mass_outside / np.float32(len(image) - len(unknown)), unknown
            return
        for half, other in permutations(np.array_split(group, 2)):
            known = _made_by(image, other)
            mass = GroundTruth(part, image, known).density
            mass *= len(known)
            mass += mass_outside
            yield from within(half, mass)

    if len(observers := _observers(image)) > 1:
        yield from within(observers, np.zeros((1, 1), np.float32))


def _halves(part: Part, image: Fixations) -> Iterator[Split]:
    observers = _observers(image)
    for seed in range(HALVINGS if len(observers) > 1 else 0):
        # The legacy generator's stream is frozen, so these splits never change.
        order = np.random.RandomState(seed).permutation(observers)
        for half, other in permutations(np.array_split(order, 2)):
            yield GroundTruth(part, image, _made_by(image, other)).density, _made_by(image, half)
