"""Computes the exact earth mover's distance between two distributions on one grid.

Mass that both distributions have in a cell stays there, which is optimal because the cost is a
metric. The cells with mass left over are the sources, and those that lack mass are the sinks.

Arcs from every source to every sink would be too many. So the problem is first solved on a few
arcs per cell, which are guessed from the solution at half the resolution. Arcs that would save cost
are then added until there is none, which proves the solution optimal among all arcs. `simplex.py`
has the solver, and explains potentials and reduced costs.

All of it is compiled, so that a thread lets go of the GIL once for a whole problem. numba's cache
watches only this file, so touch it after a change to `simplex.py`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.scoring.kernels.simplex import (
    NONE,
    TOLERANCE,
    Arcs,
    initial_tree,
    optimise,
    total_cost,
)
from harness.support.compiling import kernel, vector_kernel

TOTAL_MASS = 2**56
"""What a distribution is scaled to. Masses are then whole numbers, and flows balance exactly."""
MAX_CELLS_WITHOUT_GUESS = 64
"""With more sources and sinks than this, the problem is solved at half the resolution first."""
ARCS_PER_CELL = 7
FIRST_BOUND = 0.3
"""The first arcs are chosen among those whose guessed reduced cost is below this many cells."""


class Cells(NamedTuple):
    """The positions and potentials of some cells of the grid."""

    y: Floats
    x: Floats
    potential: Floats


class Solution(NamedTuple):
    """The least cost, and the sinks with the potentials that they have at that optimum."""

    cost: float
    sinks: Cells


@kernel
def earth_movers_distance(first: Floats, second: Floats) -> float:
    """Return the least cost of turning one grid into the other, where each sums to 1.

    Moving mass costs its amount times the Euclidean distance in cells.
    """
    grids = [_surplus(first, second)]
    while _count_nonzero(grids[-1]) > MAX_CELLS_WITHOUT_GUESS:
        grids.append(_halve(grids[-1]))
    solution = Solution(cost=0.0, sinks=_cells(0))
    while grids:
        solution = _solve(grids.pop(), solution.sinks)
    return solution.cost / TOTAL_MASS


@kernel
def _surplus(first: Floats, second: Floats) -> NDArray[np.int64]:
    """Return by how many units of mass each cell of the first grid exceeds that of the second."""
    surplus = np.zeros(first.shape, np.int64)
    largest = (0, 0)
    total = 0
    for y in range(first.shape[0]):
        for x in range(first.shape[1]):
            surplus[y, x] = round((first[y, x] - second[y, x]) * TOTAL_MASS)
            total += surplus[y, x]
            if abs(surplus[y, x]) > abs(surplus[largest]):
                largest = (y, x)
    # The largest entry takes up the rounding errors, so that the sources and sinks balance.
    surplus[largest] -= total
    return surplus


@kernel
def _count_nonzero(surplus: NDArray[np.int64]) -> int:
    count = 0
    for mass in surplus.flat:
        count += mass != 0
    return count


@kernel
def _cells(count: int) -> Cells:
    return Cells(y=np.zeros(count), x=np.zeros(count), potential=np.zeros(count))


@kernel
def _sources_then_sinks(surplus: NDArray[np.int64]) -> tuple[Cells, NDArray[np.int64], int]:
    """Return the positive cells and then the negative ones, their masses, and the first's count."""
    cells = _cells(_count_nonzero(surplus))
    mass = np.zeros(len(cells.y), np.int64)
    count = source_count = 0
    for sign in (1, -1):
        source_count = count
        for y in range(surplus.shape[0]):
            for x in range(surplus.shape[1]):
                if sign * surplus[y, x] > 0:
                    cells.y[count], cells.x[count], mass[count] = y, x, abs(surplus[y, x])
                    count += 1
    return cells, mass, source_count


@kernel
def _solve(surplus: NDArray[np.int64], coarse_sinks: Cells) -> Solution:
    """Move the mass from the grid's positive cells to its negative ones at the least cost.

    `coarse_sinks` are those of the solution at half the resolution. There may be none.
    """
    cells, mass, source_count = _sources_then_sinks(surplus)
    if len(mass) == 0:
        return Solution(cost=0.0, sinks=cells)
    sources, sinks = _split(cells, source_count)
    if len(coarse_sinks.y):
        _guess_potentials(coarse_sinks, sources, sinks)
    arcs = _promising_arcs(sources, sinks, FIRST_BOUND)

    # The way through the root is made dearer than any real arc, so in the end no mass takes it.
    root_cost = 2.0 * (surplus.shape[0] + surplus.shape[1])
    mean_guess = cells.potential.sum() / len(mass)
    for cell in range(len(mass)):
        cells.potential[cell] += (root_cost if cell < source_count else -root_cost) - mean_guess
    tree = initial_tree(source_count, mass, cells.potential)

    # These are views of the tree's potentials, so they follow each optimisation.
    sources, sinks = _split(Cells(cells.y, cells.x, tree.potential[:-1]), source_count)
    while True:
        optimise(tree, arcs)
        added = _promising_arcs(sources, sinks, -2 * TOLERANCE)
        if not len(added.cost):
            return Solution(cost=total_cost(tree), sinks=sinks)
        arcs = Arcs(
            source=_joined(added.source, arcs.source),
            sink=_joined(added.sink, arcs.sink),
            cost=_joined(added.cost, arcs.cost),
        )


@kernel
def _joined(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """Return one array after the other. numba takes seconds to compile `np.concatenate`."""
    joined = np.empty(len(first) + len(second), first.dtype)
    for i in range(len(first)):
        joined[i] = first[i]
    for i in range(len(second)):
        joined[len(first) + i] = second[i]
    return joined


@kernel
def _split(cells: Cells, source_count: int) -> tuple[Cells, Cells]:
    """Return views of the sources, which come first among the cells, and of the sinks."""
    y, x, potential = cells
    sources = Cells(y[:source_count], x[:source_count], potential[:source_count])
    sinks = Cells(y[source_count:], x[source_count:], potential[source_count:])
    return sources, sinks


@kernel
def _guess_potentials(coarse_sinks: Cells, sources: Cells, sinks: Cells) -> None:
    """Set the potentials of the sources and sinks from the solution at half the resolution."""
    enlarged = _cells(len(coarse_sinks.y))
    for i in range(len(enlarged.y)):
        enlarged.y[i] = 2 * coarse_sinks.y[i] + 0.5
        enlarged.x[i] = 2 * coarse_sinks.x[i] + 0.5
        enlarged.potential[i] = 2 * coarse_sinks.potential[i]
    _set_highest_potentials(sources, enlarged)
    # The sinks get the lowest potentials at which no arc saves cost. With the signs reversed, that
    # is the same computation.
    _negate(sources.potential)
    _set_highest_potentials(sinks, sources)
    _negate(sources.potential)
    _negate(sinks.potential)


@kernel
def _negate(values: Floats) -> None:
    for i in range(len(values)):
        values[i] = -values[i]


@kernel
def _halve(surplus: NDArray[np.int64]) -> NDArray[np.int64]:
    """Return the sums over blocks of 2 by 2 cells."""
    height, width = surplus.shape
    halved = np.zeros(((height + 1) // 2, (width + 1) // 2), np.int64)
    for y in range(height):
        for x in range(width):
            halved[y // 2, x // 2] += surplus[y, x]
    return halved


@vector_kernel
def _set_highest_potentials(cells: Cells, targets: Cells) -> None:
    """Give the cells the highest potentials at which no arc from them to a target saves cost.

    These potentials are only a guess, so single precision will do.
    """
    target_y, target_x = targets.y.astype(np.float32), targets.x.astype(np.float32)
    # No price is negative then, so their bits have the order of the prices. A minimum of integers
    # is vectorised, and one of floats is not.
    lowest_potential = targets.potential.min()
    target_potential = (targets.potential - lowest_potential).astype(np.float32)
    for i in range(len(cells.y)):
        y, x = np.float32(cells.y[i]), np.float32(cells.x[i])
        least_bits = np.int32(np.iinfo(np.int32).max)
        for j in range(len(target_y)):
            down, across = target_y[j] - y, target_x[j] - x
            price = np.float32(np.sqrt(down * down + across * across) + target_potential[j])
            least_bits = min(least_bits, price.view(np.int32))
        cells.potential[i] = np.int32(least_bits).view(np.float32) + lowest_potential


@vector_kernel
def _mark_sinks(y: float, x: float, budget: float, sinks: Cells, marks: NDArray[np.uint8]) -> None:
    """Mark the sinks whose distance from (y, x) plus their potential is below `budget`.

    It compares squares, because a square root would take longer than all the rest.
    """
    for j in range(len(sinks.y)):
        reach = budget - sinks.potential[j]
        marks[j] = (sinks.y[j] - y) ** 2 + (sinks.x[j] - x) ** 2 < reach * abs(reach)


@kernel
def _promising_arcs(sources: Cells, sinks: Cells, bound: float) -> Arcs:
    """Return about the best `ARCS_PER_CELL` arcs of each cell, with reduced costs below `bound`.

    To avoid a sort, the cells at the other end are divided into that many groups by the remainder
    of their index, and the best of each group is taken.
    """
    source_count, sink_count = len(sources.y), len(sinks.y)
    # These have a row for each group, and a column for each source and then each sink.
    partner = np.full((ARCS_PER_CELL, source_count + sink_count), NONE, np.int32)
    lowest_cost = np.full(partner.shape, np.inf)
    marks = np.zeros(8 * (sink_count // 8 + 1), np.uint8)
    marked = np.empty(len(marks), np.uint32)
    for source in range(source_count):
        y, x, potential = sources.y[source], sources.x[source], sources.potential[source]
        _mark_sinks(y, x, potential + bound, sinks, marks)
        # Unsigned indices save numba's test for negative ones.
        source_group = np.uint64(source % ARCS_PER_CELL)
        for sink in marked[: _list_marked(marks, marked)]:
            distance = np.sqrt((sinks.y[sink] - y) ** 2 + (sinks.x[sink] - x) ** 2)
            reduced_cost = distance + sinks.potential[sink] - potential
            # Each end keeps the other if it is the best of its group so far. Both arrays are always
            # written, because the processor could not predict a branch.
            for group, cell, other in (
                (np.uint64(sink) % np.uint64(ARCS_PER_CELL), np.uint64(source), np.int32(sink)),
                (source_group, np.uint64(source_count + sink), np.int32(source)),
            ):
                is_better = reduced_cost < lowest_cost[group, cell]
                lowest_cost[group, cell] = min(reduced_cost, lowest_cost[group, cell])
                partner[group, cell] = other if is_better else partner[group, cell]
    return _arcs_to_partners(sources, sinks, partner)


@kernel
def _list_marked(marks: NDArray[np.uint8], indices: NDArray[np.uint32]) -> int:
    """Write the indices of the marks that are 1 to the start of `indices`, and return their count.

    Few are, so the marks are tested eight at a time. Their number must be a multiple of eight.
    """
    count = 0
    for block, eight_marks in enumerate(marks.view(np.uint64)):
        if eight_marks:
            for i in range(8):
                indices[np.uint64(count)] = 8 * block + i
                count += marks[np.uint64(8 * block + i)]
    return count


@kernel
def _arcs_to_partners(sources: Cells, sinks: Cells, partner: NDArray[np.int32]) -> Arcs:
    """Return the arc between each cell and its partner in each group, without repeats.

    The arcs come group by group, so that a block of the solver's search spans many cells.
    """
    groups, cell_count = partner.shape
    source_count = len(sources.y)
    source_nodes = np.empty(partner.size, np.int32)
    sink_nodes = np.empty(partner.size, np.int32)
    costs = np.empty(partner.size)
    count = 0
    for group in range(groups):
        for cell in range(cell_count):
            if partner[group, cell] == NONE:
                continue
            if cell < source_count:
                source, sink = cell, partner[group, cell]
            else:
                source, sink = partner[group, cell], cell - source_count
                if partner[sink % groups, source] == sink:
                    continue  # The source has chosen this arc too.
            source_nodes[count] = source
            sink_nodes[count] = source_count + sink
            down = sources.y[source] - sinks.y[sink]
            across = sources.x[source] - sinks.x[sink]
            costs[count] = np.sqrt(down**2 + across**2)
            count += 1
    return Arcs(source=source_nodes[:count], sink=sink_nodes[:count], cost=costs[:count])
