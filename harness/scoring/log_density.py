"""Log densities, and the map that is best for each metric."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.errors import HarnessError
from harness.fixations import Fixations, Shape
from harness.scoring.filters import blur, resize
from harness.scoring.protocols import Basis
from harness.scoring.saliency import RankedMap, SaliencyMap

Floats = NDArray[np.float64]

SUM_TOLERANCE = 1e-3
SMALLEST = np.finfo(np.float64).tiny


def looks_like_log_density(saliency: SaliencyMap) -> bool:
    return saliency.high < 0 and _sums_to_one(np.exp(saliency.values, dtype=np.float64).sum())


class LogDensity:
    def __init__(self, values: NDArray[Any]) -> None:
        self.log = SaliencyMap(values)
        self.probabilities = np.exp(np.minimum(values, 50), dtype=np.float64)
        if not _sums_to_one(total := float(self.probabilities.sum())):
            raise HarnessError(
                f"it is declared a log density, but its probabilities sum to {total:.4g}, not 1. "
                "Write natural logarithms, less their logsumexp"
            )

    def best_map(self, basis: Basis, sigma_px: float, mean: "MeanDensity | None") -> SaliencyMap:
        if basis is Basis.LIKELIHOOD:
            return self.log
        if basis is Basis.DENSITY and not self.log.is_constant:  # Rounding would roughen it.
            return SaliencyMap(blur(self.probabilities, sigma_px))
        if basis is Basis.SHUFFLED and mean is not None:
            # The ratio's logarithm has the same ranks. Rounded, so that equal densities tie.
            ratio = self.log.values - np.log(mean.without(self.probabilities))
            return RankedMap(ratio.round(9))
        return RankedMap(self.probabilities)


class MeanDensity:
    """A model's mean density on a part's other images, on the grid of its commonest shape."""

    def __init__(self, images: Sequence[Fixations], densities: Iterable[Floats]) -> None:
        self._shape = Counter(image.shape for image in images).most_common(1)[0][0]
        self._others = len(images) - 1
        # Each pixel's largest term is kept apart: subtracting it would cancel the rest away.
        self._largest, self._rest = np.zeros(self._shape), np.zeros(self._shape)
        for density in densities:
            density = _resized(density, self._shape)
            self._rest += np.minimum(density, self._largest)
            np.maximum(density, self._largest, out=self._largest)

    def without(self, own: Floats) -> Floats:
        others = (self._largest - _resized(own, self._shape)) + self._rest
        return np.maximum(_resized(others / self._others, own.shape), SMALLEST)


def _sums_to_one(total: float) -> bool:
    return abs(total - 1) <= SUM_TOLERANCE


def _resized(density: Floats, shape: Shape) -> Floats:
    """With the same mass. A linear filter, since overshoot would go below 0."""
    if density.shape == shape:
        return density
    return resize(density, shape, linear=True).astype(np.float64) * density.size / math.prod(shape)
