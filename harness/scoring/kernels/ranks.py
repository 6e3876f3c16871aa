"""Finds ranks among a map's pixels, and the values at ranks, without sorting the whole map.

Floats that are not negative keep their order when their bits are read as integers. A pixel's bucket
is the leading bits of that integer's distance from the lowest one. One pass counts the pixels in
each bucket. Only the few buckets that a question falls in are then gathered and sorted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.scoring.kernels.tally import Counts, Tally
from harness.support.compiling import brief_kernel, kernel

BUCKET_BITS = 13
LANES = 8

Buckets = NDArray[np.uint16]


class Ranked(NamedTuple):
    """The values that were found at some ranks."""

    values: Floats
    average_ranks: Floats
    """For each value, the mean rank of all the pixels that have it."""


class Ranking:
    """The order of some floats, which run from `low` >= 0 up to `high`. Ranks count from 0."""

    def __init__(self, pixels: NDArray[Any], low: float, high: float) -> None:
        self._precision = pixels.dtype
        self._bits = pixels.ravel().view(f"i{pixels.itemsize}")
        self._low, self._high = self._bits_of(np.array([low, high]))
        self._shift = max(int(self._high - self._low).bit_length() - BUCKET_BITS, 0)
        self._buckets = np.empty(pixels.size, np.uint16)
        lowest, highest = _assign(self._bits, self._low, self._high, self._shift, self._buckets)
        self._starts = _starts(self._buckets)
        self.lowest_rank = (lowest - 1) / 2
        """The mean rank of the pixels that are `low`."""
        self.highest_rank = pixels.size - (highest + 1) / 2
        """The mean rank of the pixels that are `high`."""

    def at(self, ranks: NDArray[np.intp]) -> Ranked:
        """Return the values at these ranks."""
        ordered, skipped = self._sorted(self._starts.searchsorted(ranks, "right") - 1)
        values = ordered[ranks - skipped].astype(np.float64)
        counts = _cumulative(ordered, skipped, values, len(self._bits))
        return Ranked(values, average_ranks=(counts[:-1:2] + counts[1::2] - 1) / 2)

    def tally(self, thresholds: Floats) -> Tally:
        """Count the floats against distinct `thresholds` from `low` to `high`, in rising order."""
        wanted = (self._bits_of(thresholds) - self._low) >> self._shift
        ordered, skipped = self._sorted(wanted.astype(np.intp))
        return Tally(thresholds, _cumulative(ordered, skipped, thresholds, len(self._bits)))

    def _bits_of(self, values: Floats) -> NDArray[Any]:
        return values.astype(self._precision).view(self._bits.dtype)

    def _sorted(self, wanted: NDArray[np.intp]) -> tuple[NDArray[Any], Counts]:
        """Return the pixels of some buckets in order, and how many others lie below each bucket."""
        gathered, skipped = _gather(self._bits, self._buckets, self._starts, wanted)
        gathered.sort()
        return gathered.view(self._precision), skipped


@kernel
def _assign(bits: NDArray[Any], low: Any, high: Any, shift: int, out: Buckets) -> tuple[int, int]:
    """Fill `out` with each pixel's bucket, and return how many pixels are `low` and `high`."""
    # The casts stop numba from widening the integers to 64 bits, which would halve the speed.
    lowest = highest = np.int32(0)
    for i in range(len(bits)):
        out[i] = bits.dtype.type(bits[i] - low) >> np.uint8(shift)
        lowest = np.int32(lowest + (bits[i] == low))
        highest = np.int32(highest + (bits[i] == high))
    return int(lowest), int(highest)


@kernel
def _starts(buckets: Buckets) -> Counts:
    """Return the number of pixels below each bucket, and then that of all pixels."""
    counts = np.zeros(2**BUCKET_BITS, np.uint32)
    # Neighbouring pixels mostly share a bucket, and each addition would wait for the last. So the
    # pixels are taken in turn from several distant parts of the map.
    length = np.uint64(len(buckets) // LANES)
    for i in range(length):
        for lane in range(LANES):
            counts[buckets[np.uint64(i) + np.uint64(lane) * length]] += 1
    for i in range(np.uint64(LANES) * length, np.uint64(len(buckets))):
        counts[buckets[i]] += 1
    starts = np.zeros(len(counts) + 1, np.int64)
    for bucket in range(len(counts)):
        starts[bucket + 1] = starts[bucket] + counts[bucket]
    return starts


@kernel
def _gather(
    bits: NDArray[Any], buckets: Buckets, starts: Counts, wanted: NDArray[np.intp]
) -> tuple[NDArray[Any], Counts]:
    """Return the pixels of the wanted buckets, unsorted, and how many others lie below each."""
    is_wanted = np.zeros(2**BUCKET_BITS, np.uint8)
    for bucket in wanted:
        is_wanted[bucket] = 1
    skipped_below = np.empty(len(is_wanted), np.int64)
    size = 0
    for bucket in range(len(is_wanted)):
        skipped_below[bucket] = starts[bucket] - size
        size += is_wanted[bucket] * (starts[bucket + 1] - starts[bucket])
    skipped = np.empty(len(wanted), np.int64)
    for i in range(len(wanted)):
        skipped[i] = skipped_below[wanted[i]]

    # Few pixels are wanted, so eight are tested at once. Among those eight, writing every pixel and
    # keeping only the wanted ones saves a branch.
    gathered = np.empty(size + 1, bits.dtype)
    filled = np.uint64(0)
    for block in range(len(bits) // 8):
        any_wanted = 0
        for lane in range(8):
            any_wanted |= is_wanted[buckets[np.uint64(8 * block + lane)]]
        if any_wanted:
            for lane in range(8):
                gathered[filled] = bits[np.uint64(8 * block + lane)]
                filled += is_wanted[buckets[np.uint64(8 * block + lane)]]
    for i in range(len(bits) // 8 * 8, len(bits)):
        gathered[filled] = bits[i]
        filled += is_wanted[buckets[i]]
    return gathered[:size], skipped


@brief_kernel
def _cumulative(ordered: NDArray[Any], skipped: Counts, values: Floats, total: int) -> Counts:
    """Return the counts of a `Tally` at these values, from the pixels of their buckets."""
    cumulative = np.full(2 * len(values) + 1, total, np.int64)
    for i in range(len(values)):
        cumulative[2 * i] = skipped[i] + np.searchsorted(ordered, values[i])
        cumulative[2 * i + 1] = skipped[i] + np.searchsorted(ordered, values[i], "right")
    return cumulative
