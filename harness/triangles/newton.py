"""This module minimises many similar functions at once by Newton's method, within bounds.

It serves the bootstrap, whose resamples all start near their minima. SciPy's optimisers solve one
problem in a call, and spend most of that call in Python when the function is as cheap as ours.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats

Derivatives = Callable[[NDArray[np.intp], Floats], tuple[Floats, Floats, Floats]]
"""This takes the indices of some problems and a row of parameters for each of them. It returns
their losses, their gradients and their Hessian matrices."""

MAX_ROUNDS = 20
# A step goes no further than this along any axis of the Hessian, which keeps it in its valley.
MAX_STEP = 0.5
# A problem is solved once a step promises to lower its loss by less than this.
MIN_GAIN = 1e-10
MIN_CURVATURE = 1e-9


def minimise_each(
    derivatives: Derivatives, starts: Floats, low: Floats, high: Floats, wanted: NDArray[np.bool_]
) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the parameters that each row of `starts` leads to, and whether they are a minimum.

    `low` and `high` hold each parameter's bounds. A problem is given up as soon as its loss is not
    convex in the `wanted` parameters, because it may then have several minima to choose from.
    """
    parameters = starts.clip(low, high)
    is_solved = np.zeros(len(starts), bool)
    remaining = np.arange(len(starts))
    losses, gradients, hessians = derivatives(remaining, parameters)
    step_limits = np.full(len(starts), MAX_STEP)
    for _ in range(MAX_ROUNDS):
        position, gradient = parameters[remaining], gradients[remaining]
        is_free = np.where(gradient > 0, position > low, position < high)
        hessian = _among(hessians[remaining], is_free)
        steps = _newton_steps(gradient, hessian, step_limits[remaining], is_free)

        is_convex = np.linalg.eigvalsh(_among(hessian, wanted))[:, 0] > MIN_CURVATURE
        has_arrived = -(gradient * steps).sum(axis=1) < MIN_GAIN
        is_solved[remaining] = is_convex & has_arrived
        goes_on = is_convex & ~has_arrived
        remaining, steps = remaining[goes_on], steps[goes_on]
        if len(remaining) == 0:
            break

        trials = (parameters[remaining] + steps).clip(low, high)
        trial_losses, trial_gradients, trial_hessians = derivatives(remaining, trials)
        is_better = trial_losses < losses[remaining]
        improved = remaining[is_better]
        parameters[improved] = trials[is_better]
        losses[improved] = trial_losses[is_better]
        gradients[improved] = trial_gradients[is_better]
        hessians[improved] = trial_hessians[is_better]
        step_limits[remaining] = np.where(is_better, MAX_STEP, np.abs(steps).max(axis=1) / 4)
    return parameters, is_solved


def _among(hessians: Floats, is_kept: NDArray[np.bool_]) -> Floats:
    """Return the Hessians with the identity's rows and columns for the parameters not kept."""
    both_kept = is_kept[..., :, None] & is_kept[..., None, :]
    return np.where(both_kept, hessians, np.eye(hessians.shape[-1]))


def _newton_steps(
    gradients: Floats, hessians: Floats, step_limits: Floats, is_free: NDArray[np.bool_]
) -> Floats:
    """Return each problem's step, which leaves the parameters that a bound holds where they are."""
    curvatures, directions = np.linalg.eigh(hessians)
    slopes = np.einsum("pi,pid->pd", gradients * is_free, directions)
    # With absolute curvatures, the step goes downhill even where the loss is not convex.
    distances = -slopes / np.maximum(np.abs(curvatures), MIN_CURVATURE)
    distances = distances.clip(-step_limits[:, None], step_limits[:, None])
    return np.asarray(np.einsum("pid,pd->pi", directions, distances) * is_free)
