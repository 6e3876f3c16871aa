"""Checking a predicted density, and turning it into the map that suits each metric."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import SMALLEST_PROBABILITY, Floats
from harness.core.fixations import Fixations, Shape
from harness.scoring.filters import blur, resize
from harness.scoring.registry import Basis
from harness.scoring.saliency import RankedMap, SaliencyMap
from harness.support.compiling import kernel, unlocked_cached_property
from harness.support.errors import HarnessError

SUM_TOLERANCE = 1e-3
# Enlarging a log density multiplies its total, and shrinking it or taking logarithms to base 2
# lowers it. These bounds leave room for both, down to a density of 4 by 4 cells.
LEAST_PLAUSIBLE_TOTAL = 1e-6
MOST_PLAUSIBLE_MEAN = 1 / 16
# A larger ratio would be infinite in single precision.
LARGEST_RATIO = 1e38


def refuse_undeclared_log_density(values: NDArray[Any]) -> None:
    """Raise if a plain map holds what could be log probabilities, whether or not they sum to 1.

    Scored as a plain map, a log density gets about half of its NSS and CC.
    """
    highest = values.max()
    if not highest < 0 or highest == values.min():
        return
    total = np.exp(values, dtype=np.float64).sum()
    if LEAST_PLAUSIBLE_TOTAL <= total <= MOST_PLAUSIBLE_MEAN * values.size:
        raise HarnessError(
            "all its values are negative, so it seems that it is a log density (its probabilities "
            f"sum to {total:.4g}). Declare the output as log-density, with a sum of 1 at its "
            "own size. If it is a plain map, subtract its minimum"
        )


def probabilities_of(log_density: NDArray[Any]) -> Floats:
    """Return a declared log density's probabilities, or raise if they do not sum to 1.

    Minus infinity is allowed, and marks an impossible pixel.
    """
    if not log_density.max() < np.inf:
        raise HarnessError("it holds NaN or plus infinity")
    # The cap keeps the sum of a plain map that was declared by mistake from overflowing.
    probabilities: Floats = np.exp(np.minimum(log_density, 50), dtype=np.float64)
    total = float(probabilities.sum())
    if abs(total - 1) > SUM_TOLERANCE:
        raise HarnessError(
            f"it is declared a log density, but its probabilities sum to {total:.4g}, not 1. "
            "Write natural logarithms, less their logsumexp"
        )
    return probabilities


class Density:
    """The probabilities that a model or a reference row gives to the pixels of one image."""

    def __init__(
        self,
        probabilities: NDArray[np.floating],
        sigma_px: float,
        mean_elsewhere: NDArray[np.floating] | None = None,
    ) -> None:
        """`mean_elsewhere` is the same predictor's mean density on the part's other images."""
        self._probabilities = probabilities
        self._sigma_px = sigma_px
        self._mean_elsewhere = mean_elsewhere

    def best_map(self, basis: Basis) -> SaliencyMap:
        """Return the map that would score best by metrics of this basis, were the density true."""
        # A uniform density is not blurred, because rounding errors would make it rough.
        if basis is Basis.DENSITY and not self._ranked.is_constant:
            return SaliencyMap(blur(self._probabilities, self._sigma_px))
        if basis is Basis.SHUFFLED and self._mean_elsewhere is not None:
            return RankedMap(_ratio(self._probabilities, self._mean_elsewhere))
        return self._ranked

    @unlocked_cached_property
    def _ranked(self) -> RankedMap:
        return RankedMap(self._probabilities)


class MeanDensity:
    """A model's mean density over a part's images, from which any one image can be left out.

    It is kept at the commonest shape among the images.
    """

    def __init__(
        self, images: Sequence[Fixations], densities: Iterable[NDArray[np.floating]]
    ) -> None:
        self._shape = Counter(image.shape for image in images).most_common(1)[0][0]
        self._others = len(images) - 1
        # Each pixel's largest term is kept apart from the sum of the rest. In a single sum,
        # rounding would lose the small terms, and taking the largest out would leave nothing.
        self._largest = np.zeros(self._shape)
        self._rest = np.zeros(self._shape)
        for density in densities:
            density = _resized(density, self._shape)
            self._rest += np.minimum(density, self._largest)
            np.maximum(density, self._largest, out=self._largest)

    def without(self, own: NDArray[np.floating]) -> NDArray[np.floating]:
        """Return the mean of the other images' densities, at the shape of this image's `own`."""
        others = (self._largest - _resized(own, self._shape)) + self._rest
        return _resized(others / self._others, own.shape)


@kernel
def _ratio(density: NDArray[np.floating], mean: NDArray[np.floating]) -> NDArray[np.float32]:
    """Return one density divided by another, in single precision so that equal ratios tie."""
    numerators = density.ravel()
    denominators = mean.ravel()
    ratio = np.empty(len(numerators), np.float32)
    for i in range(len(ratio)):
        numerator = max(numerators[i], SMALLEST_PROBABILITY)
        denominator = max(denominators[i], SMALLEST_PROBABILITY)
        ratio[i] = min(numerator / denominator, LARGEST_RATIO)
    return ratio.reshape(density.shape)


def _resized(density: NDArray[np.floating], shape: Shape) -> NDArray[np.floating]:
    """Return the density at another shape, with the same total."""
    if density.shape == shape:
        return density
    # The filter is linear, because a bicubic one would overshoot to negative probabilities.
    resized = resize(density, shape, linear=True).astype(np.float64)
    return resized * density.size / math.prod(shape)
