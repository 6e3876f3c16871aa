"""This module decides whether means over groups of images disclose the scores of a few images.

Two published means over groups that differ by one image, for example, reveal that image's score.
The same can happen with any linear combination of the published means.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import compress, islice

import numpy as np

from harness.core.arrays import Floats

FEWEST_IMAGES = 5
"""No published figure, alone or combined with others, may cover fewer pictures than this."""
# A search that would take more steps than this ends with the cautious answer, which is True.
MAX_SEARCH_STEPS = 20_000
TOLERANCE = 1e-9

Item = tuple[str, str]
"""An item is the digest of a picture and that of what it is scored against.

Equal items get equal scores.
"""
Group = frozenset[Item]
"""A group holds the items that one published mean covers."""


def discloses_few_images(groups: Collection[Group]) -> bool:
    """Return whether a linear combination of the groups' means covers only one to four pictures.

    Items that lie in exactly the same groups cannot be told apart, so they are taken as one cell.
    A combination that covers few pictures must cancel out on every cell that has many.
    """
    cells = _pictures_by_cell(groups)
    is_small = np.array([len(pictures) < FEWEST_IMAGES for pictures in cells.values()])
    if not is_small.any():
        return False

    # This matrix has a row for each group, with a 1 in the column of each of the group's cells.
    incidence = np.zeros((len(groups), len(cells)))
    for column, group_indices in enumerate(cells):
        incidence[group_indices, column] = 1
    _, cancelling_on_large_cells = _row_and_null_space(incidence[:, ~is_small].T)
    weights_on_small_cells, _ = _row_and_null_space(
        cancelling_on_large_cells @ incidence[:, is_small]
    )
    small_cells = [pictures for pictures in cells.values() if len(pictures) < FEWEST_IMAGES]
    return _can_isolate_few_pictures(weights_on_small_cells, small_cells)


def connected_to(start: Collection[Group], others: Collection[Group]) -> set[Group]:
    """Return the `start` groups and all `others` that overlap them, directly or through others."""
    connected = set(start)
    items = set[Item]().union(*start)
    while True:
        overlapping = {
            group for group in others if group not in connected and not group.isdisjoint(items)
        }
        if not overlapping:
            return connected
        connected |= overlapping
        items.update(*overlapping)


def _pictures_by_cell(groups: Collection[Group]) -> dict[tuple[int, ...], set[str]]:
    """Return the pictures of each cell, keyed by the indices of the groups that hold the cell."""
    groups_of_item = defaultdict(list)
    for index, group in enumerate(groups):
        for item in group:
            groups_of_item[item].append(index)
    cells = defaultdict(set)
    for (picture, _), group_indices in groups_of_item.items():
        cells[tuple(group_indices)].add(picture)
    return cells


def _row_and_null_space(matrix: Floats) -> tuple[Floats, Floats]:
    """Return orthonormal bases, as rows, of the matrix's row space and of its null space."""
    _, singular_values, vectors = np.linalg.svd(matrix)
    rank = np.count_nonzero(singular_values > TOLERANCE)
    return vectors[:rank], vectors[rank:]


def _can_isolate_few_pictures(basis: Floats, cells: Sequence[set[str]]) -> bool:
    """Return whether a vector in the span of `basis` is non-zero on under five pictures in all.

    `basis` has orthonormal rows, and a column for each of `cells`. The search tries the sets of
    cells that have so few pictures, those with the fewest cells first.
    """
    non_zero_columns = np.flatnonzero(np.abs(basis).sum(axis=0) > TOLERANCE).tolist()
    candidates = [[column] for column in non_zero_columns]
    steps_left = MAX_SEARCH_STEPS
    while candidates:
        steps_left -= len(candidates)
        if steps_left <= 0 or _isolates_any(basis, candidates):
            return True
        larger = _with_one_more_cell(candidates, non_zero_columns, cells)
        candidates = list(islice(larger, steps_left))
    return False


def _isolates_any(basis: Floats, candidates: list[list[int]]) -> bool:
    """Return whether a vector in the span of `basis` is 0 outside one of these sets of columns."""
    # The spectral norm is at most the Frobenius norm, which rules out most sets at little cost.
    frobenius_norms = np.sqrt(np.square(basis).sum(axis=0)[candidates].sum(axis=1))
    possible = compress(candidates, frobenius_norms > 1 - 2 * TOLERANCE)
    # A unit vector keeps its whole length on these cells only if it is 0 on all others.
    return any(np.linalg.norm(basis[:, chosen], 2) > 1 - TOLERANCE for chosen in possible)


def _with_one_more_cell(
    candidates: list[list[int]], columns: list[int], cells: Sequence[set[str]]
) -> Iterator[list[int]]:
    """Yield each candidate with each later one of `columns` that leaves it with few pictures."""
    for chosen in candidates:
        pictures = set[str]().union(*(cells[column] for column in chosen))
        for column in columns[bisect_right(columns, chosen[-1]) :]:
            if len(pictures | cells[column]) < FEWEST_IMAGES:
                yield [*chosen, column]
