"""Counts how many pixels lie below or at given thresholds, which is all that an AUC needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.support.compiling import brief_kernel, kernel

Counts = NDArray[np.int64]

BUCKETS = 2**13
BYTE_LEVELS = np.arange(256.0)


@dataclass(frozen=True)
class Tally:
    """The counts of a set of pixels below and at some thresholds.

    Ask it only about values that are among its thresholds. For an 8-bit map those are all 256
    levels, and `below` is then right for values between the levels too.
    """

    thresholds: Floats
    cumulative: Counts
    """The count below the first threshold, then up to and including it, then below the second,
    and so on. The last entry is the count of all pixels."""

    @property
    def total(self) -> int:
        """Return the number of pixels that were counted."""
        return int(self.cumulative[-1])

    def below(self, values: Floats) -> Counts:
        """Return, for each value, the number of pixels that are lower."""
        return _look_up(self.thresholds, self.cumulative, values, 0)

    def at_most(self, values: Floats) -> Counts:
        """Return, for each value, the number of pixels that are lower or equal."""
        return _look_up(self.thresholds, self.cumulative, values, 1)

    def extremes(self) -> tuple[float, float]:
        """Return the lowest and highest value, if every pixel lies on one of the thresholds."""
        return _extremes(self.thresholds, self.cumulative)

    def moments(self, low: float, scale: float) -> tuple[float, float]:
        """Return what `sums.moments` does, if every pixel lies on one of the thresholds."""
        return _moments(self.thresholds, self.cumulative, low, scale)

    def __sub__(self, other: "Tally") -> "Tally":
        """Return the tally without the pixels of `other`, which has the same thresholds."""
        return Tally(self.thresholds, self.cumulative - other.cumulative)


def tally(values: NDArray[Any], thresholds: Floats, weights: Counts | None = None) -> Tally:
    """Count the flat `values` against distinct `thresholds`, which are in rising order.

    With `weights`, each value counts that many times. 8-bit values are counted against all 256
    levels in place of the thresholds, because a histogram is quicker.
    """
    if values.dtype != np.uint8:
        return Tally(thresholds, _count_slots(values, thresholds, weights).cumsum())
    if weights is None:
        return Tally(BYTE_LEVELS, _byte_histogram(values))
    return Tally(BYTE_LEVELS, _weighted_byte_histogram(values, weights))


@brief_kernel
def _look_up(thresholds: Floats, cumulative: Counts, values: Floats, inclusive: int) -> Counts:
    counts = np.empty(len(values), np.int64)
    for i, value in enumerate(values):
        # A binary search moves `start` to the first threshold that is not below the value.
        start, stop = 0, len(thresholds)
        while start < stop:
            middle = (start + stop) >> 1
            if thresholds[middle] < value:
                start = middle + 1
            else:
                stop = middle
        counts[i] = cumulative[min(2 * start + inclusive, len(cumulative) - 1)]
    return counts


@brief_kernel
def _extremes(thresholds: Floats, cumulative: Counts) -> tuple[float, float]:
    low, high = np.inf, -np.inf
    for i, threshold in enumerate(thresholds):
        if cumulative[2 * i + 1] > cumulative[2 * i]:
            low, high = min(low, threshold), threshold
    return low, high


@brief_kernel
def _moments(
    thresholds: Floats, cumulative: Counts, low: float, scale: float
) -> tuple[float, float]:
    mean = variation = 0.0
    for i, threshold in enumerate(thresholds):
        mean += (cumulative[2 * i + 1] - cumulative[2 * i]) * (threshold - low) * scale
    mean /= cumulative[-1]
    for i, threshold in enumerate(thresholds):
        deviation = (threshold - low) * scale - mean
        variation += (cumulative[2 * i + 1] - cumulative[2 * i]) * deviation**2
    return mean, variation


@kernel
def _cumulative(histogram: Counts) -> Counts:
    """Return a tally's `cumulative` counts for a histogram. No value lies between two levels."""
    cumulative = np.zeros(2 * len(histogram) + 1, np.int64)
    for level, count in enumerate(histogram):
        cumulative[2 * level + 1] = cumulative[2 * level + 2] = cumulative[2 * level] + count
    return cumulative


@kernel
def _byte_histogram(values: NDArray[np.uint8]) -> Counts:
    # Neighbouring pixels are mostly equal, and on a single counter each addition would wait for the
    # last. So eight histograms, or lanes, take the pixels in turn. The spare column keeps their
    # counters from lying a power of two apart, where the processor's cache handles them badly.
    lanes = np.zeros((8, 256 + 1), np.int32)
    blocks = len(values) // 8
    for block in range(blocks):
        for lane in range(8):
            # An unsigned index saves numba's test for a negative one.
            lanes[lane, values[np.uint64(8 * block + lane)]] += 1
    for value in values[8 * blocks :]:
        lanes[0, value] += 1
    histogram = np.zeros(256, np.int64)
    for lane in range(8):
        for level in range(256):
            histogram[level] += lanes[lane, level]
    return _cumulative(histogram)


@kernel
def _weighted_byte_histogram(values: NDArray[np.uint8], weights: Counts) -> Counts:
    histogram = np.zeros(256, np.int64)
    for i in range(len(values)):
        histogram[values[i]] += weights[i]
    return _cumulative(histogram)


@kernel
def _count_slots(values: NDArray[Any], thresholds: Floats, weights: Counts | None) -> Counts:
    """Return the number of values in each slot.

    Slot 2k is for the values between thresholds k - 1 and k, and slot 2k + 1 for those that equal
    threshold k. The thresholds' range is divided into equal buckets, and a value is compared only
    with the thresholds in its own bucket. Most buckets hold none, so most values need no search.
    """
    low = thresholds[0]
    # The cap keeps the scale finite where there is one threshold, or their range is tiny.
    scale = min((BUCKETS - 3) / (thresholds[-1] - low), 1e300)
    thresholds_before = np.zeros(BUCKETS + 1, np.uint32)
    for threshold in thresholds:
        thresholds_before[_bucket(threshold, low, scale) + np.uint64(1)] += 1
    for i in range(BUCKETS):
        thresholds_before[i + 1] += thresholds_before[i]

    # Four lanes take the values in turn, for the reason given in `_byte_histogram`.
    lanes = np.zeros((4, 2 * len(thresholds) + 1), np.int64)
    for i in range(len(values)):
        value = np.float64(values[i])
        bucket = _bucket(value, low, scale)
        # A binary search moves `start` to the first threshold that is not below the value.
        start = np.int64(thresholds_before[bucket])
        stop = np.int64(thresholds_before[bucket + np.uint64(1)])
        is_equal = False
        while start < stop:
            middle = (start + stop) >> 1
            if thresholds[middle] < value:
                start = middle + 1
            else:
                stop = middle
                is_equal = thresholds[middle] == value
        slot = np.uint64(2 * start + is_equal)
        lanes[i & 3, slot] += 1 if weights is None else weights[i]
    counts: Counts = lanes.sum(axis=0)
    return counts


@kernel
def _bucket(value: float, low: float, scale: float) -> np.uint64:
    """Return the value's bucket. The first and last take what lies outside the thresholds."""
    position = min(max((value - low) * scale + 1, 0.0), BUCKETS - 1.0)
    # Processors convert a float to a signed integer more quickly than to an unsigned one.
    return np.uint64(np.int64(position))
