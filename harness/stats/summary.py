"""A mean over images, and how sure it is."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000
BLOCK = 100  # Resamples drawn at once, which bounds the memory


class Summary(NamedTuple):
    mean: float
    sem: float
    ci_low: float
    ci_high: float
    images: int


def summarise(values: ArrayLike) -> Summary:
    """With a seeded 95% percentile bootstrap interval. NaN stands for no score, and is left out."""
    scores = np.asarray(values, float)
    scores = scores[~np.isnan(scores)]
    count = len(scores)
    if count < 2:
        return Summary(float(scores[0]) if count else math.nan, math.nan, math.nan, math.nan, count)
    random = np.random.default_rng(0)
    draws = (random.integers(count, size=(BLOCK, count)) for _ in range(RESAMPLES // BLOCK))
    low, high = np.percentile([scores[draw].mean(axis=1) for draw in draws], [2.5, 97.5]).tolist()
    return Summary(float(scores.mean()), float(scores.std(ddof=1)) / count**0.5, low, high, count)
