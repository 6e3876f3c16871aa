"""This module finds the clusters at a bar's landmarks by fitting a mixture model.

The mixture has three round Gaussians, fixed at the base, the tip and the ruler point, and a uniform
background. It is fitted by maximum likelihood to one weight for each cell of a `Window`. Each
component is integrated over each cell and normalised over the window, so neither the cells' size
nor the edge of the image biases a spread.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from harness.core.arrays import Floats
from harness.core.bars import LANDMARKS
from harness.triangles import likelihood, newton
from harness.triangles.likelihood import Cells
from harness.triangles.window import RADIUS_DEG, Window

MIN_SPREAD_DEG = 0.1
MAX_SPREAD_DEG = 3.0
STARTING_SPREADS_DEG = (0.4, 1.4)
MIN_MAP_SHARE = 0.05
SIGNIFICANCE = 0.001
# This is half of the critical value of chi-squared with two degrees of freedom, at that level.
MIN_LOG_LIKELIHOOD_GAIN = -math.log(SIGNIFICANCE)
# Shares are fitted as logarithms, and this logarithm stands for a share of 0.
MIN_LOG_SHARE = -25.0
# A share that started near 0 would have no gradient to grow by.
MIN_STARTING_SHARE = 0.01


class Mixture(NamedTuple):
    """A mixture holds the parameters of the four components, and how well they fit.

    Attributes:
        spreads: The standard deviations at the base, the tip and the ruler point, in pixels.
        shares: The shares of the window's mass that those three and the background hold.
        log_likelihood: The Poisson log-likelihood, up to a constant. Only differences between
            fits to the same weights have a meaning.
    """

    spreads: Floats
    shares: Floats
    log_likelihood: float = 0


class Spreads(NamedTuple):
    """These are the spreads of a bar's clusters, and the reasons why any are missing.

    Attributes:
        px: The spreads at the base, the tip and the ruler point, with NaN for no cluster.
        why_no_cluster: A sentence for each landmark without a cluster, by the landmark's name.
    """

    px: Floats
    why_no_cluster: dict[str, str]


def fit(window: Window, weights: Floats) -> Mixture:
    """Fit the mixture to the cells' weights from a narrow and a wide start, and keep the better."""
    fits = []
    for spread_deg in STARTING_SPREADS_DEG:
        start = Mixture(spreads=np.full(3, spread_deg * window.ppd), shares=np.full(4, 0.25))
        fits.append(refit(window, weights, start))
    return max(fits, key=lambda mixture: mixture.log_likelihood)


def refit(window: Window, weights: Floats, start: Mixture, without: int | None = None) -> Mixture:
    """Fit the mixture to the cells' weights, starting from the parameters of `start`.

    `without` is the index of a landmark whose share is held at 0. If all weights are 0, the result
    is pure background.
    """
    indices = np.flatnonzero(weights > 0)
    cells = likelihood.select_cells(window, indices)
    return _refit_cells(window, cells, weights.ravel()[indices], start, without)


def refit_each(
    window: Window,
    indices: NDArray[np.intp],
    weights: Floats,
    start: Mixture,
    has_cluster: NDArray[np.bool_],
) -> Floats:
    """Return the three spreads that `refit` gives for each row of `weights`, in far less time.

    The columns of `weights` belong to the cells with the flat `indices`. `start` must have been
    fitted to similar weights. Only the spreads for which `has_cluster` is true have a meaning.
    """
    cells = likelihood.select_cells(window, indices)
    totals = weights.sum(axis=1, keepdims=True)
    normalised = weights / np.where(totals > 0, totals, 1)

    def derivatives(rows: NDArray[np.intp], parameters: Floats) -> tuple[Floats, Floats, Floats]:
        return likelihood.derivatives_of_each(parameters, cells, normalised[rows])

    # The loss is convex in the shares themselves, so Newton's method does not take logarithms.
    guess_and_bounds = np.array([_first_guess(start), *_bounds(window)])
    guess_and_bounds[:, 3:] = np.exp(guess_and_bounds[:, 3:])
    guess, low, high = guess_and_bounds
    wanted = np.concatenate([has_cluster, np.ones(4, bool)])
    starts = np.tile(guess, (len(weights), 1))
    optima, is_solved = newton.minimise_each(derivatives, starts, low, high, wanted)

    spreads = np.exp(optima[:, :3])
    # Where a cluster is weak, the minimum that is found depends on the optimiser. Such rows go to
    # the optimiser of every other fit, so that an interval describes the estimate beside it.
    for row in np.flatnonzero(~is_solved):
        spreads[row] = _refit_cells(window, cells, weights[row], start).spreads
    return spreads


def spreads_of_points(window: Window, counts: Floats, mixture: Mixture) -> Spreads:
    """Return the spreads of a mixture that was fitted to `counts`.

    A landmark has no cluster if a likelihood-ratio test finds that the mixture fits about as well
    without it, or if its spread is on the upper bound.
    """
    if not counts.any():
        reason = f"no fixation lies within {RADIUS_DEG} degrees of the bar's landmarks"
        return _spreads_of_clusters(window, mixture, dict.fromkeys(range(3), reason))
    too_weak = {}
    for landmark in range(3):
        reduced = refit(window, counts, mixture, without=landmark)
        gain = max(mixture.log_likelihood - reduced.log_likelihood, 0)
        if gain <= MIN_LOG_LIKELIHOOD_GAIN:
            too_weak[landmark] = (
                "the fixations there do not stand out from the others "
                f"(p = {math.exp(-gain):.2g}, and a cluster needs p < {SIGNIFICANCE})"
            )
    return _spreads_of_clusters(window, mixture, too_weak)


def spreads_of_map(window: Window, masses: Floats) -> Spreads:
    """Fit the mixture to a map's mass in each cell, and return the spreads.

    A landmark has no cluster if it holds too small a share of the mass, or if its spread is on the
    upper bound. A map has no sample size, so a likelihood-ratio test is not possible.
    """
    mixture = fit(window, masses)
    if not masses.any():
        reason = f"the map has no mass within {RADIUS_DEG} degrees of the bar's landmarks"
        return _spreads_of_clusters(window, mixture, dict.fromkeys(range(3), reason))
    too_weak = {
        landmark: f"a cluster there would hold only {share:.1%} of the map's mass around the bar, "
        f"and needs {MIN_MAP_SHARE:.0%}"
        for landmark, share in enumerate(mixture.shares[:3])
        if share < MIN_MAP_SHARE
    }
    return _spreads_of_clusters(window, mixture, too_weak)


def memberships(window: Window, mixture: Mixture, cells: NDArray[np.intp]) -> Floats:
    """Return the probability that each point (row) belongs to each of the four components.

    `cells` comes from `Window.cells_of`. A point outside the window belongs to the background.
    """
    own_cells = likelihood.select_cells(window, np.maximum(cells, 0))
    probabilities = likelihood.component_masses(mixture.spreads, own_cells)
    probabilities[cells < 0] = 0, 0, 0, 1
    probabilities *= mixture.shares
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _refit_cells(
    window: Window, cells: Cells, weights: Floats, start: Mixture, without: int | None = None
) -> Mixture:
    """Do what `refit` does, given one weight for each of `cells`."""
    total_weight = float(weights.sum())
    if total_weight == 0:
        widest = np.full(3, MAX_SPREAD_DEG * window.ppd)
        return Mixture(spreads=widest, shares=np.array([0.0, 0, 0, 1]))

    low, high = _bounds(window)
    if without is not None:
        high[3 + without] = MIN_LOG_SHARE
    optimum = minimize(
        likelihood.loss_by_log_shares,
        _first_guess(start),
        args=(cells, weights / total_weight),
        method="L-BFGS-B",
        jac=True,
        bounds=np.column_stack([low, high]),
        options={"ftol": 1e-10, "gtol": 1e-6},
    )
    shares = np.exp(optimum.x[3:])
    return Mixture(
        spreads=np.exp(optimum.x[:3]),
        shares=shares / shares.sum(),
        log_likelihood=-optimum.fun * total_weight,
    )


def _first_guess(start: Mixture) -> Floats:
    """Return the logarithms of the spreads and shares at which a fit from `start` begins."""
    shares = np.maximum(start.shares, MIN_STARTING_SHARE)
    return np.asarray(np.log(np.concatenate([start.spreads, shares])))


def _bounds(window: Window) -> tuple[Floats, Floats]:
    """Return the lower and the upper bounds of the logarithms of the spreads and shares."""
    narrowest, widest = np.log([MIN_SPREAD_DEG, MAX_SPREAD_DEG]) + math.log(window.ppd)
    return np.array([narrowest] * 3 + [MIN_LOG_SHARE] * 4), np.array([widest] * 3 + [1.0] * 4)


def _spreads_of_clusters(window: Window, mixture: Mixture, too_weak: dict[int, str]) -> Spreads:
    """Leave out the spreads that are too wide, and those that `too_weak` gives a reason against."""
    widest_px = MAX_SPREAD_DEG * window.ppd
    too_wide = (
        f"the scatter around it reaches the limit of {MAX_SPREAD_DEG:g} degrees "
        f"({widest_px:.0f} px)"
    )
    spreads = mixture.spreads.copy()
    why_no_cluster = {}
    for landmark, name in enumerate(LANDMARKS):
        if landmark in too_weak or spreads[landmark] >= 0.999 * widest_px:
            spreads[landmark] = np.nan
            reason = too_weak.get(landmark, too_wide)
            why_no_cluster[name] = f"The {name} has no cluster, because {reason}."
    return Spreads(px=spreads, why_no_cluster=why_no_cluster)
