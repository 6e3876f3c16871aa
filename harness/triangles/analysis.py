"""This module analyses the fixations of the people who read one bar, and holds all the results."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.bars import LANDMARKS, Bar
from harness.core.fixations import Fixations
from harness.triangles import mixture, observers, patterns, shape
from harness.triangles.answers import Answers, observed_answers
from harness.triangles.mixture import Mixture
from harness.triangles.rice import EdgeErrors, FittedErrors, edge_errors, fitted_errors
from harness.triangles.window import Window

RESAMPLES = 200
SPREAD_NAMES = tuple(f"sigma_{landmark}_px" for landmark in LANDMARKS)
INTERVAL_NAMES = (*SPREAD_NAMES, *EdgeErrors._fields)

Intervals = dict[str, tuple[float, float]]
"""This maps the name of a result to the lower and upper bound of its 95% interval."""


class ErrorShares(NamedTuple):
    """These are the three values of `EdgeErrors`, each divided by the bar's length."""

    bias_share: float
    error_share: float
    ruler_error_share: float


class ErrorUnits(NamedTuple):
    """These are the three values of `EdgeErrors` in the units of the chart's data."""

    bias_units: float
    error_units: float
    ruler_error_units: float


@dataclass(frozen=True)
class BarAnalysis:
    """This holds every result for one bar. `analyse_points` returns it.

    A landmark without a cluster has a spread of NaN, and every result that depends on that spread
    is NaN too, and `why_no_cluster` gives the reason. The properties offer further results, which
    are computed when they are read.

    Attributes:
        bar: The bar that was read.
        fixations: The fixations that were analysed, with their coordinates in `x` and `y`.
        spreads_px: The standard deviations of the clusters at the base, the tip and the ruler.
        aligned_spreads_px: Those spreads after removing one offset for each observer. They are NaN
            if the observers are not known.
        errors: The bias and the errors that the spreads predict, in pixels.
        intervals: The 95% bootstrap intervals over observers, as (low, high), for `sigma_base_px`,
            `sigma_tip_px`, `sigma_ruler_px` and the fields of `errors`. It is empty unless there
            are at least two observers and one cluster.
        clusters: The fixations assigned to the base, the tip and the ruler, as rows of x and y.
        triangles: Triangles that take one fixation from each cluster, in an array of shape
            (triangles, 3 corners, x and y). There are none if a cluster is missing.
        pattern: The statistics of all the fixations as a point pattern.
        intensity_by_distance: The fixations per square degree in eight rings around the tip, each
            half a degree wide.
    """

    bar: Bar
    fixations: Fixations
    spreads_px: Floats
    aligned_spreads_px: Floats
    errors: FittedErrors
    intervals: Intervals
    clusters: list[Floats]
    triangles: Floats
    pattern: patterns.Pattern
    intensity_by_distance: Floats

    @property
    def without_cluster(self) -> list[str]:
        """Return the names of the landmarks that have no cluster: "base", "tip" or "ruler"."""
        return list(self.why_no_cluster)

    @property
    def why_no_cluster(self) -> dict[str, str]:
        """Return a sentence for each landmark that has no cluster, by the landmark's name."""
        return dict(self.errors.why_no_cluster)

    @property
    def too_short(self) -> bool:
        """Return whether circles of two spreads' radius around the base and the tip overlap.

        If only one of the two has a cluster, its spread is used for both. If neither has, the
        answer is False.
        """
        known = [spread for spread in self.spreads_px[:2].tolist() if not math.isnan(spread)]
        if not known:
            return False
        mean_spread: float = sum(known) / len(known)
        return self.bar.length_px < 4 * mean_spread

    @property
    def lambda_(self) -> float:
        """Return the paper's lambda: the squared length over the variances of base and tip."""
        base, tip, _ = self.spreads_px
        return self.bar.length_px**2 / (float(base) ** 2 + float(tip) ** 2)

    @property
    def ruler_angle_deg(self) -> float:
        """Return the slant of a line from the tip that misses the ruler point by its error."""
        return math.degrees(math.atan(self.errors.ruler_error_px / self.bar.ruler_distance_px))

    @property
    def error_shares(self) -> ErrorShares:
        """Return `errors` as shares of the bar's length."""
        return ErrorShares._make(pixels / self.bar.length_px for pixels in self.errors)

    @property
    def error_units(self) -> ErrorUnits:
        """Return `errors` in the data's units, or NaN if the bar has no `units_per_px`."""
        return ErrorUnits._make(self.bar.in_units(pixels) for pixels in self.errors)

    @property
    def share_intervals(self) -> Intervals:
        """Return the 95% intervals of the fields of `error_shares`, if there are `intervals`."""
        length = self.bar.length_px
        return {
            f"{name}_share": (low / length, high / length)
            for name, (low, high) in self._error_intervals().items()
        }

    @property
    def unit_intervals(self) -> Intervals:
        """Return the 95% intervals of the fields of `error_units`, if there are `intervals`."""
        return {
            f"{name}_units": (self.bar.in_units(low), self.bar.in_units(high))
            for name, (low, high) in self._error_intervals().items()
        }

    @cached_property
    def errors_over_pairs(self) -> shape.PairErrors:
        """Return the length's bias and error over all pairs of a base and a tip fixation."""
        base, tip, _ = self.clusters
        return shape.errors_over_pairs(base, tip, self.bar.length_px)

    @cached_property
    def triangle_shape(self) -> shape.TriangleShape:
        """Return the shape and size of the sampled `triangles`, beside the true triangle's."""
        return shape.triangle_shape(self.bar, self.triangles)

    @cached_property
    def answers(self) -> Answers:
        """Return how far off the readers' answers were, if the fixations came with answers.

        Raises:
            HarnessError: One trial has two different answers.
        """
        return observed_answers(self.bar, self.fixations)

    def _error_intervals(self) -> Intervals:
        """Return the intervals of the three errors in pixels, named without their unit."""
        return {
            name.removesuffix("_px"): interval
            for name, interval in self.intervals.items()
            if name in EdgeErrors._fields
        }


def analyse_bar(
    bar: Bar, fixations: Fixations, ppd: float, resamples: int = RESAMPLES
) -> BarAnalysis:
    """Fit the clusters of a bar to the fixations of the people who were reading it.

    `ppd` is the pixels per degree of visual angle. The intervals come from `resamples` bootstrap
    resamples of the observers, and 0 leaves them out.
    """
    window = Window(bar, fixations.shape, ppd)
    points = np.column_stack([fixations.x, fixations.y])
    cells = window.cells_of(points)
    counts = window.count_points(cells)
    fitted = mixture.fit(window, counts)
    spreads, why_no_cluster = mixture.spreads_of_points(window, counts, fitted)
    has_cluster = ~np.isnan(spreads)

    aligned = np.full(3, np.nan)
    intervals: Intervals = {}
    if fixations.observer is not None and has_cluster.any():
        observer_names, observer_of = np.unique(fixations.observer, return_inverse=True)
        aligned = observers.aligned_spreads(window, points, observer_of, fitted, has_cluster)
        if len(observer_names) > 1 and resamples:
            resampled = observers.resampled_spreads(
                window, points, observer_of, fitted, has_cluster, resamples
            )
            intervals = _percentile_intervals(bar, resampled)

    components = _draw_components(window, fitted, cells)
    clusters = [points[(components == landmark) & has_cluster[landmark]] for landmark in range(3)]
    return BarAnalysis(
        bar=bar,
        fixations=fixations,
        spreads_px=spreads,
        aligned_spreads_px=np.where(has_cluster, aligned, np.nan),
        errors=fitted_errors(bar.length_px, spreads, why_no_cluster),
        intervals=intervals,
        clusters=clusters,
        triangles=shape.sample_triangles(clusters),
        pattern=patterns.point_pattern(points, fixations.shape, bar.tip, ppd),
        intensity_by_distance=patterns.intensity_by_distance(points, fixations.shape, bar.tip, ppd),
    )


def _percentile_intervals(bar: Bar, resampled_spreads: Floats) -> Intervals:
    """Return the intervals of the spreads and errors, from three spreads for each resample."""
    results = [[*spreads, *edge_errors(bar.length_px, *spreads)] for spreads in resampled_spreads]
    bounds = np.percentile(results, [2.5, 97.5], axis=0).T.tolist()
    return {name: (low, high) for name, (low, high) in zip(INTERVAL_NAMES, bounds, strict=True)}


def _draw_components(window: Window, fitted: Mixture, cells: NDArray[np.intp]) -> NDArray[np.intp]:
    """Assign each point to a component of the mixture at random, by its membership probabilities.

    Giving each point to its likeliest component would cut off the clusters' tails.
    """
    cumulative = mixture.memberships(window, fitted, cells).cumsum(axis=1)
    uniform = np.random.default_rng(0).random((len(cells), 1))
    return np.asarray((uniform > cumulative).sum(axis=1))
