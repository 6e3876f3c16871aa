"""Significance tests."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtr

from harness.stats.summary import Summary

ALPHA = 0.05


def paired_p(first: ArrayLike, second: ArrayLike) -> float:
    """Two-sided paired t-test, over the images on which both have a score."""
    differences = np.subtract(first, second, dtype=float)
    differences = differences[~np.isnan(differences)]
    if (count := len(differences)) < 2:
        return math.nan
    return _t_test(differences.mean(), differences.std(ddof=1) / math.sqrt(count), count - 1)


def welch_p(first: Summary, second: Summary) -> float:
    """Two-sided, for two independent sets of images whose variances may differ."""
    if min(first.images, second.images) < 2:
        return math.nan
    error = math.hypot(first.sem, second.sem)
    shares = sum((one.sem / (error or 1)) ** 4 / (one.images - 1) for one in (first, second))
    return _t_test(first.mean - second.mean, error, 1 / (shares or 1))


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjusted for the chance of any false finding among them. NaN is no test."""
    raw = np.array(p_values, float)
    order = np.argsort(raw)[: np.count_nonzero(~np.isnan(raw))]
    adjusted = raw.copy()
    adjusted[order] = np.maximum.accumulate(raw[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return [float(p) for p in adjusted]


def _t_test(difference: float, error: float, degrees: float) -> float:
    if error == 0:
        return float(difference == 0)
    return float(2 * stdtr(degrees, -abs(difference) / error))
