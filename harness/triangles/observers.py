"""This module refits a bar's clusters in the ways that need to know who made each fixation.

In both functions, `points` are rows of x and y, `observer_of` numbers each point's observer from 0
without gaps, and `fitted` is the mixture that was fitted to all points.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from harness.core.arrays import Floats
from harness.triangles import mixture
from harness.triangles.mixture import Mixture
from harness.triangles.window import Window

# The resamples are fitted in batches, which bounds the memory.
RESAMPLES_PER_BATCH = 200
ALIGNMENT_ROUNDS = 8
# An offset has a wide Gaussian prior around 0, with this standard deviation. The prior keeps the
# offset defined for an observer who never looked at a landmark.
OFFSET_PRIOR_DEG = 2


def resampled_spreads(
    window: Window,
    points: Floats,
    observer_of: NDArray[np.intp],
    fitted: Mixture,
    has_cluster: NDArray[np.bool_],
    resamples: int,
) -> Floats:
    """Return one row of three spreads for each seeded bootstrap resample of the observers.

    A landmark for which `has_cluster` is false gets NaN.
    """
    observers = int(observer_of.max()) + 1
    cells = window.cells_of(points)
    in_window = cells >= 0
    indices, column_of = np.unique(cells[in_window], return_inverse=True)
    # This holds the number of each observer's (row) fixations in each occupied cell (column).
    counts = csr_array(
        (np.ones(len(column_of)), (observer_of[in_window], column_of)),
        shape=(observers, len(indices)),
    )
    random = np.random.default_rng(0)
    spreads = []
    for done in range(0, resamples, RESAMPLES_PER_BATCH):
        batch_size = min(RESAMPLES_PER_BATCH, resamples - done)
        times_drawn = random.multinomial(observers, [1 / observers] * observers, batch_size)
        weights = np.ascontiguousarray(times_drawn @ counts)
        spreads.append(mixture.refit_each(window, indices, weights, fitted, has_cluster))
    return np.where(has_cluster, np.concatenate(spreads), np.nan)


def aligned_spreads(
    window: Window,
    points: Floats,
    observer_of: NDArray[np.intp],
    fitted: Mixture,
    has_cluster: NDArray[np.bool_],
) -> Floats:
    """Return the three spreads after removing one offset for each observer.

    Such an offset, which may be a tracker's calibration error, moves all of an observer's fixations
    alike, so it does not change the lengths that the observer sees. The offsets and the mixture are
    fitted in turn. Only the landmarks for which `has_cluster` is true inform the offsets.
    """
    landmarks = window.centres[:, ::-1]
    # The axes are the point (p), the landmark (k) and the coordinate (a).
    residuals = points[:, None] - landmarks
    prior_precision = 1 / (OFFSET_PRIOR_DEG * window.ppd) ** 2
    cells = window.cells_of(points)
    for _ in range(ALIGNMENT_ROUNDS):
        # An observer's offset is the mean of their residuals, weighted by membership and precision.
        memberships = mixture.memberships(window, fitted, cells)[:, :3] * has_cluster
        weights = memberships / fitted.spreads**2
        precision = np.bincount(observer_of, weights.sum(axis=1)) + prior_precision
        weighted_x, weighted_y = np.einsum("pk,pka->ap", weights, residuals)
        offset_x = np.bincount(observer_of, weighted_x) / precision
        offset_y = np.bincount(observer_of, weighted_y) / precision
        offsets = np.column_stack([offset_x, offset_y])

        cells = window.cells_of(points - offsets[observer_of])
        fitted = mixture.refit(window, window.count_points(cells), fitted)

        # An estimated offset also removes some of the true scatter, so its variance is added back.
        cluster_sizes = np.maximum(memberships.sum(axis=0), 1e-9)
        offset_variance = (1 / precision[observer_of]) @ memberships / cluster_sizes
        fitted = fitted._replace(spreads=np.sqrt(fitted.spreads**2 + offset_variance))
    return fitted.spreads
