"""This module describes the fixations on an image as a spatial point pattern.

It follows sections 4 to 6 of the paper that docs/triangles.md names. Throughout, `points` are rows
of x and y in pixels, `shape` is the image's (height, width), and `ppd` is its pixels per degree.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from harness.core.arrays import Floats
from harness.core.bars import Point
from harness.core.fixations import Shape
from harness.support.compiling import vector_kernel

SIMULATIONS = 199
# A larger pattern is tested on a random subset, since thinning keeps a random pattern random.
MAX_TESTED_POINTS = 1000
EMPTY_SPACE_PROBES_PER_SIDE = 100
RING_EDGES_DEG = np.arange(9) / 2
STRIPS_PER_RADIUS = 1000


class Pattern(NamedTuple):
    """These are the statistics of a point pattern. All but the first need at least two points.

    Attributes:
        intensity_per_deg2: The number of fixations per square degree of the image.
        nearest_neighbour_px: The mean distance from a fixation to the nearest other one.
        empty_space_px: The mean distance from a place on the image to the nearest fixation.
        random_empty_space_px: What both of those means would be under complete spatial randomness.
        tip_empty_space_px: The distance from the bar's tip to the nearest fixation.
        randomness_p: The two-sided p-value of a Monte Carlo test of complete spatial randomness.
    """

    intensity_per_deg2: float
    nearest_neighbour_px: float = math.nan
    empty_space_px: float = math.nan
    random_empty_space_px: float = math.nan
    tip_empty_space_px: float = math.nan
    randomness_p: float = math.nan


def point_pattern(points: Floats, shape: Shape, tip: Point, ppd: float) -> Pattern:
    """Return the statistics of the points, with both mean distances corrected for edge effects."""
    size = np.array(shape[::-1], float)
    intensity = len(points) / size.prod()
    if len(points) < 2:
        return Pattern(intensity_per_deg2=intensity * ppd**2)
    tree = KDTree(points)
    fractions = (np.arange(EMPTY_SPACE_PROBES_PER_SIDE) + 0.5) / EMPTY_SPACE_PROBES_PER_SIDE
    probes = np.dstack(np.meshgrid(fractions, fractions)).reshape(-1, 2) * size
    # A point's nearest point is itself, so its neighbour is the second nearest.
    neighbour_distances = tree.query(points, k=2)[0][:, 1]
    probe_distances, _ = tree.query(probes)
    tip_distance, _ = tree.query(tip)
    return Pattern(
        intensity_per_deg2=intensity * ppd**2,
        nearest_neighbour_px=_edge_corrected_mean(neighbour_distances, points, size),
        empty_space_px=_edge_corrected_mean(probe_distances, probes, size),
        random_empty_space_px=1 / (2 * math.sqrt(intensity)),
        tip_empty_space_px=float(tip_distance),
        randomness_p=_randomness_p(points, size),
    )


def intensity_by_distance(points: Floats, shape: Shape, tip: Point, ppd: float) -> Floats:
    """Return the points per square degree in the rings that `RING_EDGES_DEG` bounds around `tip`.

    Only the part of a ring that lies on the image counts. A ring without such a part gets NaN.
    """
    distances_deg = np.linalg.norm(points - tip, axis=1) / ppd
    counts, _ = np.histogram(distances_deg, RING_EDGES_DEG)
    disc_areas_deg2 = _disc_areas_on_image(tip, RING_EDGES_DEG * ppd, shape) / ppd**2
    ring_areas_deg2 = np.diff(disc_areas_deg2)
    return np.asarray(counts / np.where(ring_areas_deg2 > 1e-3, ring_areas_deg2, np.nan))


def _disc_areas_on_image(centre: Point, radii: Floats, shape: Shape) -> Floats:
    """Return the area in pixels that each disc has on the image, summed over vertical strips."""
    centre_x, centre_y = centre
    height, width = shape
    radii = radii[:, None]
    unit_x = (np.arange(2 * STRIPS_PER_RADIUS) + 0.5) / STRIPS_PER_RADIUS - 1
    strip_x = centre_x + radii * unit_x
    half_chords = radii * np.sqrt(1 - unit_x**2)
    tops = np.maximum(centre_y - half_chords, 0)
    bottoms = np.minimum(centre_y + half_chords, height)
    is_on_image = (strip_x >= 0) & (strip_x < width)
    strip_areas = (bottoms - tops) * is_on_image * radii / STRIPS_PER_RADIUS
    return np.asarray(strip_areas.sum(axis=1))


def _edge_corrected_mean(distances: Floats, origins: Floats, size: Floats) -> float:
    """Return the Kaplan-Meier mean of the distances from `origins` to their nearest points.

    Where the image's edge is nearer than any point, the distance is censored: a point beyond the
    edge could not have been recorded, so we know only that it is at least that to the edge.
    """
    to_edge = np.minimum(origins, size - origins).min(axis=1)
    observed = np.minimum(distances, to_edge)
    order = np.argsort(observed, kind="stable")
    is_uncensored = (distances <= to_edge)[order]
    at_risk = np.arange(len(observed), 0, -1)
    survival = np.cumprod(1 - is_uncensored / at_risk)
    # The mean is the area under the survival curve.
    step_widths = np.diff(observed[order], prepend=0)
    step_heights = np.append(1, survival[:-1])
    return float(step_widths @ step_heights)


def _randomness_p(points: Floats, size: Floats) -> float:
    """Return the two-sided p-value of the mean nearest-neighbour distance.

    It is compared with that of as many uniform points on an image whose (width, height) is `size`.
    """
    random = np.random.default_rng(0)
    points = random.permutation(points)[:MAX_TESTED_POINTS]
    uniform_patterns = random.random((SIMULATIONS, *points.shape)) * size
    observed = _mean_neighbour_distance(points)
    simulated = np.array([_mean_neighbour_distance(pattern) for pattern in uniform_patterns])
    as_extreme = min((simulated <= observed).sum(), (simulated >= observed).sum())
    return min(1.0, 2 * (int(as_extreme) + 1) / (SIMULATIONS + 1))


def _mean_neighbour_distance(points: Floats) -> float:
    """Return the mean distance from a point to the nearest other one, for a small pattern."""
    order = np.argsort(points[:, 0])
    return _mean_distance_in_sorted(points[order, 0], points[order, 1])


@vector_kernel
def _mean_distance_in_sorted(x: Floats, y: Floats) -> float:
    """Return the mean nearest-neighbour distance of at least two points, given in the order of x.

    Each round compares the points that are `step` places apart. Such loops vectorise, which makes
    them quicker than a tree for up to a few thousand points.
    """
    count = len(x)
    # All distances are squared, and none exceeds the diagonal of the points' bounding box.
    nearest = np.full(count, (x[-1] - x[0]) ** 2 + (y.max() - y.min()) ** 2)
    distances = np.empty(count)
    for step in range(1, count):
        later_x, later_y, later_nearest = x[step:], y[step:], nearest[step:]
        open_pairs = 0
        for i in range(count - step):
            along_x = (later_x[i] - x[i]) ** 2
            distances[i] = along_x + (later_y[i] - y[i]) ** 2
            open_pairs += along_x < max(nearest[i], later_nearest[i])
        # Points that are more places apart are even further apart along x.
        if open_pairs == 0:
            break
        for i in range(count - step):
            nearest[i] = min(nearest[i], distances[i])
        for i in range(count - step):
            later_nearest[i] = min(later_nearest[i], distances[i])
    return float(np.sqrt(nearest).mean())
