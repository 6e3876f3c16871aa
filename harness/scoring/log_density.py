"""Checking a predicted density, and turning it into the map that suits each metric."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.fixations import Fixations, Shape
from harness.scoring.blurring import blurred_map
from harness.scoring.filters import resize
from harness.scoring.kernels import densities
from harness.scoring.registry import Basis
from harness.scoring.resolution import exponentials, resized_probabilities, total_of
from harness.scoring.saliency import RankedMap, SaliencyMap
from harness.support.compiling import unlocked_cached_property
from harness.support.errors import HarnessError
from harness.support.parallel import map_in_threads

SUM_TOLERANCE = 1e-3
# Enlarging a log density multiplies its total, and shrinking it or taking logarithms to base 2
# lowers it. These bounds leave room for both, down to a density of 4 by 4 cells.
LEAST_PLAUSIBLE_TOTAL = 1e-6
MOST_PLAUSIBLE_MEAN = 1 / 16
LOWEST_SINGLE = -60
"""A log density in single precision keeps that precision if it is above this everywhere. Lower
probabilities could underflow when they are enlarged or blurred."""
BANDS = 4

Probabilities = NDArray[np.floating]
DensityOf = Callable[[Fixations], Probabilities]
Divider = Callable[[Probabilities], NDArray[np.float32]]


def refuse_undeclared_log_density(values: NDArray[Any]) -> None:
    """Raise if a plain map holds what could be log probabilities, whether or not they sum to 1.

    Scored as a plain map, a log density gets about half of its NSS and CC.
    """
    if values.dtype.kind in "bu":
        return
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


def probabilities_of(log_density: NDArray[Any], shape: Shape) -> Probabilities:
    """Return a declared log density's probabilities on an image of this shape.

    Minus infinity is allowed, and marks an impossible pixel.

    Raises:
        HarnessError: If the probabilities do not sum to 1 at the log density's own size.
    """
    is_single = np.can_cast(log_density.dtype, np.float32)
    precision = np.float32 if is_single and log_density.min() > LOWEST_SINGLE else np.float64
    logs: NDArray[Any] = np.ascontiguousarray(log_density, precision)
    with np.errstate(over="ignore", invalid="ignore"):
        probabilities = exponentials(logs)
        total = total_of(probabilities)
    if not abs(total - 1) <= SUM_TOLERANCE:
        if not log_density.max() < np.inf:
            raise HarnessError("it holds NaN or plus infinity")
        raise HarnessError(
            f"it is declared a log density, but its probabilities sum to {total:.4g}, not 1. "
            "Write natural logarithms, less their logsumexp"
        )
    if log_density.shape == shape:
        return probabilities
    return resized_probabilities(logs, shape)


class Density:
    """The probabilities that a model or a reference row gives to the pixels of one image."""

    def __init__(
        self, probabilities: Probabilities, sigma_px: float, divide: Divider | None = None
    ) -> None:
        """`divide` divides the density by the same predictor's mean on the part's other images."""
        self._probabilities = probabilities
        self._sigma_px = sigma_px
        self._divide = divide

    def best_map(self, basis: Basis) -> SaliencyMap:
        """Return the map that would score best by metrics of this basis, were the density true."""
        # A uniform density is not blurred, because rounding errors would make it rough.
        if basis is Basis.DENSITY and not self._ranked.is_constant:
            return blurred_map(self._probabilities, self._sigma_px)
        if basis is Basis.SHUFFLED and self._divide is not None:
            return RankedMap(self._divide(self._probabilities))
        return self._ranked

    @unlocked_cached_property
    def _ranked(self) -> RankedMap:
        return RankedMap(self._probabilities)


class MeanDensity:
    """A model's mean density over a part's images, from which any one image can be left out.

    It is kept at the commonest shape among the images.
    """

    def __init__(
        self, images: Sequence[Fixations], density_of: DensityOf, jobs: int | None
    ) -> None:
        """Add up the images' densities, which `jobs` threads compute."""
        self._shape = Counter(image.shape for image in images).most_common(1)[0][0]
        self._others = len(images) - 1
        # Each pixel's largest term is kept apart from the sum of the rest. In a single sum,
        # rounding would lose the small terms, and taking the largest out would leave nothing.
        self._largest = np.zeros(self._shape)
        self._rest = np.zeros(self._shape)
        # Each band of rows has a lock, so that several threads can add their densities at once.
        # Their order changes only the sums' last bits, which ratios in single precision drop.
        edges = np.linspace(0, self._shape[0], BANDS + 1, dtype=int)
        bands = [(slice(*rows), threading.Lock()) for rows in pairwise(edges)]

        def add(image: Fixations) -> None:
            term = _resized(density_of(image), self._shape)
            for rows, lock in bands:
                with lock:
                    densities.add_term(term[rows], self._largest[rows], self._rest[rows])

        list(map_in_threads(add, images, jobs))

    def without(self, own: Probabilities) -> Probabilities:
        """Return the mean of the other images' densities, at the shape of this image's `own`."""
        term = _resized(own, self._shape)
        others = np.empty(self._shape)
        densities.mean_of_others(term, self._largest, self._rest, self._others, others)
        return _resized(others, own.shape)

    def divide(self, own: Probabilities) -> NDArray[np.float32]:
        """Return one image's density, divided by the mean of the other images' densities."""
        if own.shape != self._shape:
            return _ratio(own, self.without(own))
        ratios = np.empty(own.shape, np.float32)
        densities.ratio_to_others(own, self._largest, self._rest, self._others, ratios)
        return ratios


def divider(mean: Probabilities) -> Divider:
    """Return the function that divides a density by this mean density."""
    return lambda density: _ratio(density, mean)


def _ratio(density: Probabilities, mean: Probabilities) -> NDArray[np.float32]:
    """Return one density divided by another, in single precision so that equal ratios tie."""
    ratios = np.empty(density.shape, np.float32)
    densities.ratio(density, mean, ratios)
    return ratios


def _resized(density: Probabilities, shape: Shape) -> Probabilities:
    """Return the density at another shape, with the same total."""
    if density.shape == shape:
        return density
    # The filter is linear, because a bicubic one would overshoot to negative probabilities.
    resized = resize(density, shape, linear=True)
    resized *= density.size / math.prod(shape)
    return resized
