"""Pairs a map with its ground truth, and holds the results that several metrics share."""

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.scoring.kernels import sums
from harness.scoring.kernels.sums import Overlap
from harness.scoring.kernels.tally import BYTE_LEVELS, Counts, Tally, tally
from harness.scoring.saliency import SaliencyMap
from harness.scoring.truth import GroundTruth
from harness.support.compiling import unlocked_cached_property


class Comparison:
    """One map and one image's ground truth, which is what every metric takes.

    Each result is computed on first use and kept, so no pass over the pixels is made twice. The
    tallies can be asked about the `fixated_values` and about the map's `steps`.
    """

    def __init__(self, saliency: SaliencyMap, truth: GroundTruth) -> None:
        self.saliency = saliency
        self.truth = truth

    @unlocked_cached_property
    def fixated_values(self) -> Floats:
        """Return the map's value at each distinct fixated pixel."""
        return self.saliency.at(self.truth.fixated.flat).astype(np.float64)

    @unlocked_cached_property
    def all_pixels(self) -> Tally:
        """Return the tally of the map's values at all its pixels."""
        return self.saliency.tally(self._thresholds)

    @unlocked_cached_property
    def other_pixels(self) -> Tally:
        """Return the tally of the map's values at the distinct pixels fixated on other images."""
        pooled = tally(self._pooled_values, self._thresholds)
        return pooled - self._tally_at(self.truth.negatives.uncounted)

    @unlocked_cached_property
    def other_fixations(self) -> Tally:
        """Return the tally of the map's values at the other images' fixations, repeats included."""
        negatives = self.truth.negatives
        pooled = tally(self._pooled_values, self._thresholds, negatives.pooled.counts)
        return pooled - self._tally_at(negatives.own.flat, negatives.own.counts)

    @unlocked_cached_property
    def overlap(self) -> Overlap:
        """Return the sums that compare the map with the fixation density, for CC, KL and SIM."""
        saliency = self.saliency
        mean, _ = saliency.moments
        return sums.overlap(
            values=saliency.values,
            low=saliency.low,
            scale=saliency.scale,
            mean=mean,
            density=self.truth.density,
            to_distribution=saliency.as_distribution(),
            to_stretched_map=saliency.as_distribution(stretched=True),
        )

    @unlocked_cached_property
    def _thresholds(self) -> Floats:
        """Return every value that one of the AUCs uses as a threshold."""
        if self.saliency.histogram is not None:
            return BYTE_LEVELS
        return np.union1d(self.fixated_values, self.saliency.steps)

    @unlocked_cached_property
    def _pooled_values(self) -> NDArray[np.generic]:
        return self.saliency.at(self.truth.negatives.pooled.flat)

    def _tally_at(self, pixels: NDArray[np.intp], weights: Counts | None = None) -> Tally:
        return tally(self.saliency.at(pixels), self._thresholds, weights)
