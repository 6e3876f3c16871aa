"""The rows that give a leaderboard its scale: chance, the centre prior and people."""

from collections.abc import Iterator, Sequence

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
Split = tuple[Fixations, Fixations]
"""The fixations that predict, and those that are predicted."""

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
            splits = splitter(image)
            for known, unknown in splits:
                pixels = unknown.pixels()
                density = GroundTruth(self.part, image, known).density.take(pixels)
                total += mixture_likelihoods(density, prior.take(pixels)) / len(splits)
        return totals

    def _score(self, image: Fixations, weights: Floats) -> ImageScores:
        values: dict[Metric, float] = {}
        prior = self.part.prior.density(image).astype(np.float32)
        for weight, (splitter, metrics) in zip(weights.tolist(), self.plans, strict=True):
            results = []
            for known, unknown in splitter(image):
                density = GroundTruth(self.part, image, known).density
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


def _split(image: Fixations, predicted: NDArray[np.str_]) -> Split:
    assert image.observer is not None
    chosen = np.isin(image.observer, predicted)
    return image.where(~chosen), image.where(chosen)


def _one_left_out(image: Fixations) -> list[Split]:
    observers = _observers(image)
    return [_split(image, one) for one in observers[:, None]] if len(observers) > 1 else []


def _halves(image: Fixations) -> list[Split]:
    observers = _observers(image)
    if len(observers) < 2:
        return []
    # The legacy generator's stream is frozen, so these splits never change.
    orders = (np.random.RandomState(seed).permutation(observers) for seed in range(HALVINGS))
    return [_split(image, half) for order in orders for half in np.array_split(order, 2)]
