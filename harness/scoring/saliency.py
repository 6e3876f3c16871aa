"""A saliency map, with the statistics of it that do not depend on any fixations.

The "stretched" map is the map shifted and scaled to run from 0 to 1. A constant map stretches to 0.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.scoring.kernels import sums
from harness.scoring.kernels.ranks import Ranking
from harness.scoring.kernels.sums import Line
from harness.scoring.kernels.tally import BYTE_LEVELS, Tally, tally
from harness.support.compiling import unlocked_cached_property
from harness.support.errors import HarnessError

STEPS = np.arange(10, -1, -1) / 10
"""The thresholds of the stepped AUCs on the stretched map: 1.0, 0.9, ..., 0."""
STEP_SLACK = 5e-7
"""How far each step is lowered, so that a value such as 51/255 reaches the step at 0.2 in spite of
rounding errors. No level of a 16-bit map is this near a step without lying on it."""
RANK_SLACK = 1e-6
"""How far a step among ranks is lowered, so that a rank that lies on it reaches it too."""


class SaliencyMap:
    """A map that is ready to be scored. Each statistic is computed on first use.

    `low` and `high` are the extremes of `values`, and `(values - low) * scale` is the stretched
    map.
    """

    def __init__(self, values: NDArray[Any]) -> None:
        """Take a two-dimensional array of any real type, and raise if it is not finite."""
        self._set_values(values)
        if not (math.isfinite(self.low) and math.isfinite(self.high)):
            raise HarnessError("it holds NaN or infinity. Give every pixel a finite value")
        if self.high != self.low and not 1e-200 < self.high - self.low < 1e200:
            # Such a range or its inverse could overflow. Scaling a map changes none of its scores.
            self._set_values(self.values / max(-self.low, self.high))
        self.is_constant = self.high == self.low
        self.scale = 0.0 if self.is_constant else 1 / (self.high - self.low)

    def _set_values(self, values: NDArray[Any]) -> None:
        self.values = _in_kernel_form(values)
        self.histogram: Tally | None = None
        """The tally of an 8-bit map's levels. The extremes, the moments and the AUCs follow from
        it, which saves their own passes over the map."""
        if self.values.dtype == np.uint8:
            self.histogram = tally(self.values.ravel(), BYTE_LEVELS)
            self.low, self.high = self.histogram.extremes()
        else:
            self.low, self.high = float(self.values.min()), float(self.values.max())

    def at(self, pixels: NDArray[np.intp]) -> NDArray[Any]:
        """Return the map's values at these flat pixel indices."""
        return _in_kernel_form(self.values.take(pixels))

    def stretch(self, values: NDArray[Any]) -> Floats:
        """Return what these values of the map become in the stretched map."""
        return (values.astype(np.float64, copy=False) - self.low) * self.scale

    @unlocked_cached_property
    def moments(self) -> tuple[float, float]:
        """Return the stretched map's mean, and the sum of its squared deviations from that mean."""
        if self.histogram is None:
            return sums.moments(self.values, self.low, self.scale)
        return self.histogram.moments(self.low, self.scale)

    @unlocked_cached_property
    def steps(self) -> Floats:
        """Return the thresholds of the stepped AUCs in the map's own units, from high to low."""
        return self.low + (STEPS - STEP_SLACK) * (self.high - self.low)

    def tally(self, thresholds: Floats) -> Tally:
        """Count all pixels against distinct `thresholds`, which are in rising order."""
        return self.histogram or tally(self.values.ravel(), thresholds)

    def as_distribution(self, stretched: bool = False) -> Line:
        """Return the linear function that turns the stretched map into a distribution.

        The distribution is the map scaled to sum to 1. Before that, the map's minimum is shifted
        to 0 if it is negative, or if `stretched` is true. A constant map becomes uniform.
        """
        size = self.values.size
        if self.is_constant:
            return Line(slope=0.0, offset=1 / size)
        minimum = 0.0 if stretched else max(self.low, 0) * self.scale
        mean, _ = self.moments
        total = (mean + minimum) * size
        return Line(slope=1 / total, offset=minimum / total)


class RankedMap(SaliencyMap):
    """A map of floats, none negative, whose stepped AUCs are those of its pixels' ranks.

    Tied pixels share their average rank. The map is never replaced by its ranks, which would take
    a sort. The steps are moved to the values that have the right ranks.
    """

    @unlocked_cached_property
    def steps(self) -> Floats:
        """Return the values at which the ranks reach each tenth of their range, highest first."""
        if self.is_constant:
            return np.full(len(STEPS), self.low)
        ranking = self._ranking
        lowest, highest = ranking.lowest_rank, ranking.highest_rank
        step_ranks = lowest + STEPS[1:-1] * (highest - lowest) - RANK_SLACK
        found = ranking.at(np.ceil(step_ranks).astype(np.intp))
        # If the average rank of some tied pixels falls short of a step, all of them stay below it.
        just_above = np.nextafter(found.values, np.inf)
        inner_steps = np.where(found.average_ranks >= step_ranks, found.values, just_above)
        return np.concatenate([[self.high], inner_steps, [self.low]])

    def tally(self, thresholds: Floats) -> Tally:
        """Count all pixels against rising `thresholds`, which lie within the map's range."""
        if self.is_constant:
            return Tally(thresholds, np.array([0, self.values.size, self.values.size]))
        return self._ranking.tally(thresholds)

    @unlocked_cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self.values, self.low, self.high)


def _in_kernel_form(values: NDArray[Any]) -> NDArray[Any]:
    """Return the values as a contiguous, read-only array of uint8, float32 or float64.

    numba would compile each kernel again for every other type, layout or writeable flag.
    """
    dtype: type[np.generic]
    if values.dtype in (np.uint8, np.bool_):
        dtype = np.uint8
    elif np.can_cast(values.dtype, np.float32):
        dtype = np.float32
    else:
        dtype = np.float64
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
