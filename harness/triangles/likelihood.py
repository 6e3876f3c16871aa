"""This module computes the loss that fitting the mixture minimises, with its derivatives.

The loss is the negative Poisson log-likelihood of weights that sum to 1. The shares sum to 1 at its
minimum, so an optimiser needs no constraint on them. Its seven parameters are the logarithms of the
three spreads, and then the shares of the base, the tip, the ruler point and the background.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.support.compiling import kernel, vector_kernel
from harness.triangles.window import Window

# A Gaussian is taken to end at this many spreads from its centre.
MAX_SPREADS = 12.0
# The loops take this many cells at a time, so that their sums vectorise and stay in the cache.
BLOCK_CELLS = 256


class Cells(NamedTuple):
    """This describes some of a window's cells in the form that the compiled loops take.

    Attributes:
        centres, row_edges, column_edges, runs: These are the attributes of the `Window`.
        rows, columns: The place of each of the cells in the window's grid.
        background: Each of the cells' share of the window's area.
    """

    centres: Floats
    row_edges: Floats
    column_edges: Floats
    runs: NDArray[np.intp]
    rows: NDArray[np.uint32]
    columns: NDArray[np.uint32]
    background: Floats


def select_cells(window: Window, indices: NDArray[np.intp]) -> Cells:
    """Return the cells that have these flat indices in the window's grid."""
    rows, columns = np.divmod(indices, window.inside.shape[1])
    return Cells(
        centres=np.ascontiguousarray(window.centres),
        row_edges=window.row_edges.astype(float),
        column_edges=window.column_edges.astype(float),
        runs=window.runs,
        rows=rows.astype(np.uint32),
        columns=columns.astype(np.uint32),
        background=window.areas[rows, columns] / window.area,
    )


def component_masses(spreads: Floats, cells: Cells) -> Floats:
    """Return the part of each of the four components (column) that lies in each cell (row)."""
    down, across = _factors(np.log(spreads), *cells[:4])
    return np.column_stack([down[cells.rows, 0] * across[cells.columns, 0], cells.background])


def loss_by_log_shares(logarithms: Floats, cells: Cells, weights: Floats) -> tuple[float, Floats]:
    """Return the loss and its gradient for parameters whose shares are logarithms too."""
    parameters = logarithms.copy()
    parameters[3:] = np.exp(logarithms[3:])
    loss, gradient, _ = _derivatives(parameters, *cells, weights, False)
    gradient[3:] *= parameters[3:]
    return loss, gradient


def derivatives_of_each(
    parameters: Floats, cells: Cells, weights: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return the loss, gradient and Hessian for each row of `parameters` and of `weights`."""
    results = [
        _derivatives(own_parameters, *cells, own_weights, True)
        for own_parameters, own_weights in zip(parameters, weights, strict=True)
    ]
    losses, gradients, hessians = map(np.array, zip(*results, strict=True))
    return losses, gradients, hessians


@kernel
def _cumulative_gaussian(edges: Floats, centre: float, spread: float) -> Floats:
    """Return a Gaussian's distribution function, less a half, at each edge (row).

    Column 0 has its value, and columns 1 and 2 have its first and second derivative with respect
    to the logarithm of the spread.
    """
    values = np.zeros((len(edges), 3))
    for i in range(len(edges)):
        z = (edges[i] - centre) / spread
        if abs(z) > MAX_SPREADS:
            values[i, 0] = math.copysign(0.5, z)
            continue
        values[i, 0] = math.erf(z / math.sqrt(2)) / 2
        values[i, 1] = -z * math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        values[i, 2] = (z * z - 1) * values[i, 1]
    return values


@kernel
def _factors(
    log_spreads: Floats,
    centres: Floats,
    row_edges: Floats,
    column_edges: Floats,
    runs: NDArray[np.intp],
) -> tuple[Floats, Floats]:
    """Return a factor for each row and one for each column, whose product is a cluster's mass.

    Both arrays are indexed by the row or column, the order of the derivative with respect to the
    logarithm of the spread, and the landmark. The rows' factors take in the division by the
    cluster's mass within the window.
    """
    down = np.empty((len(row_edges) - 1, 3, 3))
    across = np.empty((len(column_edges) - 1, 3, 3))
    for k in range(3):
        spread = math.exp(log_spreads[k])
        above = _cumulative_gaussian(row_edges, centres[k, 0], spread)
        left_of = _cumulative_gaussian(column_edges, centres[k, 1], spread)
        for order in range(3):
            for row in range(len(down)):
                down[row, order, k] = above[row + 1, order] - above[row, order]
            for column in range(len(across)):
                across[column, order, k] = left_of[column + 1, order] - left_of[column, order]

        mass = mass_slope = mass_curvature = 0.0
        for run in range(len(runs)):
            row, start, stop = runs[run, 0], runs[run, 1], runs[run, 2]
            run_mass = left_of[stop, 0] - left_of[start, 0]
            run_slope = left_of[stop, 1] - left_of[start, 1]
            run_curvature = left_of[stop, 2] - left_of[start, 2]
            mass += down[row, 0, k] * run_mass
            mass_slope += down[row, 1, k] * run_mass + down[row, 0, k] * run_slope
            mass_curvature += down[row, 2, k] * run_mass + down[row, 0, k] * run_curvature
            mass_curvature += 2 * down[row, 1, k] * run_slope

        # These lines apply the quotient rule to the row's factor over the mass.
        for row in range(len(down)):
            value = down[row, 0, k] / mass
            slope = (down[row, 1, k] - value * mass_slope) / mass
            curvature = down[row, 2, k] - 2 * slope * mass_slope - value * mass_curvature
            down[row, 0, k] = value
            down[row, 1, k] = slope
            down[row, 2, k] = curvature / mass
    return down, across


@vector_kernel
def _derivatives(
    parameters: Floats,
    centres: Floats,
    row_edges: Floats,
    column_edges: Floats,
    runs: NDArray[np.intp],
    rows: NDArray[np.uint32],
    columns: NDArray[np.uint32],
    background: Floats,
    weights: Floats,
    with_hessian: bool,
) -> tuple[float, Floats, Floats]:
    """Return the loss, its gradient, and its Hessian, which is right only if it is asked for.

    The arguments between `parameters` and `weights` are the fields of `Cells`.
    """
    down, across = _factors(parameters[:3], centres, row_edges, column_edges, runs)
    shares = parameters[3:].copy()
    loss = shares.sum()
    gradient = np.zeros(7)
    hessian = np.zeros((7, 7))
    slopes = np.empty((7, BLOCK_CELLS))
    ratios = np.empty(BLOCK_CELLS)
    intensities = np.empty(BLOCK_CELLS)
    weighted = np.flatnonzero(weights).astype(np.uint32)
    for start in range(0, len(weighted), BLOCK_CELLS):
        block = weighted[start : start + BLOCK_CELLS]
        for i in range(len(block)):
            row, column, weight = rows[block[i]], columns[block[i]], weights[block[i]]
            # A column of `slopes` has the derivatives of a cell's intensity by the parameters.
            slopes[6, i] = background[block[i]]
            intensity = shares[3] * slopes[6, i]
            for k in range(3):
                slope = down[row, 1, k] * across[column, 0, k]
                slope += down[row, 0, k] * across[column, 1, k]
                mass = down[row, 0, k] * across[column, 0, k]
                slopes[k, i] = shares[k] * slope
                slopes[3 + k, i] = mass
                intensity += shares[k] * mass
            loss -= weight * math.log(intensity)
            ratios[i] = weight / intensity
            intensities[i] = intensity
        for first in range(7):
            total = 0.0
            for i in range(len(block)):
                total += ratios[i] * slopes[first, i]
            gradient[first] -= total
        if not with_hessian:
            continue
        for i in range(len(block)):
            row, column = rows[block[i]], columns[block[i]]
            for k in range(3):
                curvature = down[row, 2, k] * across[column, 0, k]
                curvature += 2 * down[row, 1, k] * across[column, 1, k]
                curvature += down[row, 0, k] * across[column, 2, k]
                hessian[k, k] -= ratios[i] * shares[k] * curvature
            ratios[i] /= intensities[i]
        for first in range(7):
            for second in range(first + 1):
                total = 0.0
                for i in range(len(block)):
                    total += ratios[i] * slopes[first, i] * slopes[second, i]
                hessian[first, second] += total

    # A cluster's intensity is proportional to its share, so its derivative by both the spread and
    # the share is that by the spread, divided by the share.
    for k in range(3):
        hessian[3 + k, k] += gradient[k] / shares[k]
    for first in range(7):
        for second in range(first):
            hessian[second, first] = hessian[first, second]
    for index in range(3, 7):
        gradient[index] += 1
    return loss, gradient, hessian
