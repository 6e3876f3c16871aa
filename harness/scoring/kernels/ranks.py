"""Finds the values at given ranks among a map's pixels, without sorting the whole map.

Floats that are not negative keep their order when their bits are read as integers. A pixel's bucket
is the leading bits of that integer's distance from the lowest one. One pass counts the pixels in
each bucket. Only the few buckets that hold a wanted rank are then gathered and sorted.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.support.compiling import kernel

BUCKET_BITS = 13
CHUNK = 2048
"""Pixels are taken in chunks of this many, which stay in the processor's cache."""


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
        low_bits, high_bits = np.array([low, high], pixels.dtype).view(self._bits.dtype)
        shift = max(int(high_bits - low_bits).bit_length() - BUCKET_BITS, 0)
        self._buckets = np.empty(pixels.size, np.uint16)
        self._counts, lowest, highest = _count(
            self._bits, low_bits, high_bits, shift, self._buckets
        )
        self.lowest_rank = (lowest - 1) / 2
        """The mean rank of the pixels that are `low`."""
        self.highest_rank = pixels.size - (highest + 1) / 2
        """The mean rank of the pixels that are `high`."""

    def at(self, ranks: NDArray[np.intp]) -> Ranked:
        """Return the values at these ranks."""
        ends = self._counts.cumsum()
        wanted, position = np.unique(np.searchsorted(ends, ranks, "right"), return_inverse=True)
        gathered_ends = self._counts[wanted].cumsum()
        gathered = _gather(self._bits, self._buckets, wanted.astype(np.uint16), gathered_ends[-1])
        gathered.sort()
        ordered = gathered.view(self._precision)

        # A rank is a position in `ordered`, plus the lower pixels that were not gathered.
        skipped = (ends[wanted] - gathered_ends)[position]
        values = ordered[ranks - skipped]
        below = np.searchsorted(ordered, values)
        at_most = np.searchsorted(ordered, values, "right")
        average_ranks = skipped + (below + at_most - 1) / 2
        return Ranked(values=values.astype(np.float64), average_ranks=average_ranks)


@kernel
def _count(
    bits: NDArray[Any], low: Any, high: Any, shift: int, buckets: NDArray[np.uint16]
) -> tuple[NDArray[np.int64], int, int]:
    """Fill `buckets` with each pixel's, and count the pixels in each, at `low` and at `high`."""
    # Neighbouring pixels mostly share a bucket, and on a single counter each addition would wait
    # for the last. So a bucket has four counters, or lanes, which take the pixels in turn.
    lanes = np.zeros((2**BUCKET_BITS, 4), np.uint32)
    lowest = highest = 0
    for start in range(0, len(bits), CHUNK):
        values, chunk = bits[start : start + CHUNK], buckets[start : start + CHUNK]
        # This loop is kept apart from the counting so that it is vectorised.
        for i in range(len(chunk)):
            chunk[i] = (values[i] - low) >> shift
            lowest += values[i] == low
            highest += values[i] == high
        for i in range(len(chunk) // 4):
            for lane in range(4):
                lanes[chunk[np.uint64(4 * i + lane)], lane] += 1
        for i in range(len(chunk) // 4 * 4, len(chunk)):
            lanes[chunk[i], 0] += 1
    counts = np.empty(2**BUCKET_BITS, np.int64)
    for bucket in range(len(counts)):
        counts[bucket] = lanes[bucket, 0] + lanes[bucket, 1] + lanes[bucket, 2] + lanes[bucket, 3]
    return counts, lowest, highest


@kernel
def _gather(
    bits: NDArray[Any], buckets: NDArray[np.uint16], wanted: NDArray[np.uint16], size: int
) -> NDArray[Any]:
    """Return the `size` pixels that lie in the wanted buckets, unsorted.

    Vectorised loops mark them. Few are marked, so the marks are then read eight at a time.
    """
    gathered = np.empty(size + 1, bits.dtype)
    filled = np.uint64(0)
    words = np.empty(CHUNK // 8, np.uint64)
    marks = words.view(np.uint8)
    for start in range(0, len(bits), CHUNK):
        values, chunk = bits[start : start + CHUNK], buckets[start : start + CHUNK]
        words[:] = 0
        for bucket in wanted:
            for i in range(len(chunk)):
                marks[i] |= chunk[i] == bucket
        for word in range(len(words)):
            if words[word]:
                for i in range(np.uint64(8 * word), np.uint64(min(8 * word + 8, len(chunk)))):
                    # Writing every pixel, and keeping only the marked ones, saves a branch.
                    gathered[filled] = values[i]
                    filled += marks[i]
    return gathered[:size]
