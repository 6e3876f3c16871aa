"""This module summarises per-image scores as a mean with its standard error and 95% interval."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from harness.core.arrays import Floats

RESAMPLES = 2000
# The resamples are drawn in batches, which bounds the memory.
RESAMPLES_PER_BATCH = 100
FEWEST_FOR_HELD_OUT_BOOTSTRAP = 30


class Summary(NamedTuple):
    """A summary is the mean of a score over images, with its uncertainty.

    Attributes:
        mean: The mean over the images that have a score, or NaN if none has.
        sem: The standard error of the mean. Like the bounds, it is NaN for fewer than two images.
        ci_low: The lower bound of the mean's 95% confidence interval.
        ci_high: The upper bound of that interval.
        images: The number of images that have a score.
    """

    mean: float
    sem: float
    ci_low: float
    ci_high: float
    images: int


def summarise(values: ArrayLike) -> Summary:
    """Summarise one score for each image, with a seeded percentile bootstrap interval.

    NaN stands for an image without a score, and is left out.
    """
    return _summarise(values, fewest_for_bootstrap=2)


def summarise_held_out(values: ArrayLike) -> Summary:
    """Summarise held-out scores as `summarise` does, but with Student's t interval for few images.

    A bound of a bootstrap interval is the mean of one resample. In a small group that resample may
    hold only a few distinct images, whose scores the bound would disclose. Student's interval says
    nothing that the mean and its standard error do not.
    """
    return _summarise(values, FEWEST_FOR_HELD_OUT_BOOTSTRAP)


def scores_by_picture(values: Floats, pictures: ArrayLike) -> Floats:
    """Return one score for each picture, from its items' scores, in the order of first appearance.

    Items of one picture are not independent, so intervals and tests must treat the picture as one
    observation. If all pictures have equally many items, a picture's score is the mean of its
    items'. Otherwise its distance from the overall mean is weighted by their number. The result's
    mean is then still the mean over items, and its standard error is the cluster-robust one.
    """
    _, first_items, picture_of_item = np.unique(pictures, return_index=True, return_inverse=True)
    if len(first_items) == len(values):
        return values
    has_score = ~np.isnan(values)
    scores = np.full(len(first_items), np.nan)
    if has_score.any():
        mean = values[has_score].mean()
        counts = np.bincount(picture_of_item, has_score)
        deviations = np.bincount(picture_of_item, np.where(has_score, values - mean, 0))
        scored = counts > 0
        scores[scored] = mean + deviations[scored] / counts[scored].mean()
    return scores[np.argsort(first_items)]


def _summarise(values: ArrayLike, fewest_for_bootstrap: int) -> Summary:
    scores = np.asarray(values, float)
    scores = scores[~np.isnan(scores)]
    count = len(scores)
    mean = float(scores.mean()) if count else math.nan
    if count < 2:
        return Summary(mean=mean, sem=math.nan, ci_low=math.nan, ci_high=math.nan, images=count)
    sem = float(scores.std(ddof=1)) / count**0.5
    if count >= fewest_for_bootstrap:
        ci_low, ci_high = _bootstrap_interval(scores)
    else:
        ci_low, ci_high = _student_interval(mean, sem, count)
    return Summary(mean=mean, sem=sem, ci_low=ci_low, ci_high=ci_high, images=count)


def _student_interval(mean: float, sem: float, count: int) -> tuple[float, float]:
    from scipy.special import stdtrit

    margin = float(stdtrit(count - 1, 0.975)) * sem
    return mean - margin, mean + margin


def _bootstrap_interval(scores: Floats) -> tuple[float, float]:
    random = np.random.default_rng(0)
    means = []
    for _ in range(RESAMPLES // RESAMPLES_PER_BATCH):
        drawn = random.integers(len(scores), size=(RESAMPLES_PER_BATCH, len(scores)))
        means.append(scores[drawn].mean(axis=1))
    low, high = np.percentile(means, [2.5, 97.5]).tolist()
    return low, high
