"""Finds the showing that each fixation of a table belongs to, and its place in that showing."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.spelling import spelling_key
from harness.readers.delimited import Columns
from harness.readers.fixations.times import OptionalColumns, Times
from harness.readers.names import ImageNames

Labels = NDArray[np.intp]
"""A number for each row, which is the same for the rows of one group."""

MIN_MEAN_LENGTH = 2.5
"""Stretches of rows that are shorter than this on average come from sorting, not from showings."""
MAX_FIRST_INDEX = 10
MAX_FIRST_ONSET_MS = 2000
"""A showing's first fixation seldom begins later than this after the image appears."""


def labels_of(
    columns: Columns,
    roles: Sequence[str],
    meanings: Mapping[str, Callable[[str], str]] | None = None,
) -> Labels:
    """Return labels for the groups of rows that agree in those of `roles` that the file has.

    If `meanings` has a function for a role, cells agree when it gives the same for them.
    """
    labels = np.zeros(len(columns.lines), np.intp)
    for role in roles:
        cells = columns.cells.get(role, [])
        meaning_of = (meanings or {}).get(role, str)
        numbers: dict[str, int] = {}
        number_of = {}
        for cell in dict.fromkeys(cells):
            number_of[cell] = numbers.setdefault(meaning_of(cell), len(numbers))
        if len(numbers) > 1:
            labels = labels_combined(labels, np.fromiter(map(number_of.get, cells), np.intp))
    return labels


def rows_by_label(labels: Labels) -> Iterator[NDArray[np.intp]]:
    """Yield the rows of each group, in the order of the file."""
    if len(labels):
        order = np.argsort(labels, kind="stable")
        yield from np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def named_showings(columns: Columns, images: ImageNames) -> Labels:
    """Return the showings as far as the file's columns tell them apart.

    Another spelling of an image's name or of a question does not make another showing.
    """
    roles = ["observer", "recording", "image", "showing", "trial", "period"]
    if columns.cells.keys().isdisjoint({"showing", "trial"}):
        roles += ["condition", "question", "bar"]
    matches = images.match(set(columns.cells["image"]))

    def image_of(name: str) -> str:
        return matches.get(name, name)

    return labels_of(columns, roles, {"image": image_of, "question": spelling_key})


def written_index(
    optional: OptionalColumns, showings: Labels, needed: NDArray[np.bool_]
) -> Floats | None:
    """Return the file's own index, counted from 1, or None if it has none that counts fixations.

    The rows that are `needed` must have a value.
    """
    index = optional.numbers("index")
    if index is None:
        return None
    values = index[needed]
    if not ((values >= 0) & (values < 2**31) & (values == values.round())).all():
        optional.reject("index", "not every fixation has a whole number in it")
        return None
    first = np.full(showings.max() + 1, np.inf)
    np.fmin.at(first, showings, index)
    runs_on = _runs_on(optional.columns, index, showings)
    if "index" in optional.certain:
        if runs_on:
            return np.asarray(index - first[showings] + 1)
    elif (
        runs_on
        or np.median(first) > MAX_FIRST_INDEX
        or _mostly_repeats(optional.columns, index, showings)
    ):
        optional.reject("index", "it does not count the fixations of each showing")
        return None
    return index + 1 if first.min() == 0 else index


def split_repeats(
    columns: Columns, showings: Labels, eyes: Labels, index: Floats | None, times: Times
) -> Labels | None:
    """Return the showings, with those that the columns do not tell apart split where they restart.

    The result is None if the rows of several showings are mixed beyond separating.
    """
    if index is None and times.onset_ms is None:
        showings = _split_at_other_images(columns, showings, times.start)
    start, end = (times.start, times.end) if index is None else (index, index + 1)
    if start is None:
        return showings
    repeat = np.zeros(len(showings), np.intp)
    for rows in rows_by_label(labels_combined(showings, eyes)):
        rows = rows[np.isfinite(start[rows])]
        restarts = np.diff(start[rows]) <= 0
        if not restarts.any():
            continue
        stretches = restarts.sum() + 1
        are_long = len(rows) >= MIN_MEAN_LENGTH * stretches
        if end is None:
            # Without durations, only stretches that cover the same time show a second showing.
            stretch = np.append(0, restarts.cumsum())[np.argsort(start[rows], kind="stable")]
            are_several = are_long and np.count_nonzero(np.diff(stretch)) >= stretches
            are_several = are_several or len(np.unique(start[rows])) < len(rows)
        else:
            are_several = _overlap(start[rows], end[rows])
        if not are_several:
            continue
        if not are_long and stretches > 2 and index is None:
            return None
        repeat[rows[1:]] = restarts.cumsum()
    return labels_combined(showings, repeat)


def count_within(showings: Labels, start: Floats | None) -> NDArray[np.int64]:
    """Return each row's place in its showing, from 1, in order of `start` or else of the file."""
    order = np.argsort(showings, kind="stable")
    if start is not None:
        # A fixation without a time stays behind the one that the file lists before it.
        is_first = np.diff(showings[order], prepend=-1) != 0
        known = np.where(is_first & np.isnan(start[order]), -np.inf, start[order])
        source = np.maximum.accumulate(np.where(np.isnan(known), 0, np.arange(len(order))))
        order = order[np.lexsort((known[source], showings[order]))]
    ordered = showings[order]
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - np.searchsorted(ordered, ordered) + 1
    return places


def counts_from_earlier(columns: Columns, showings: Labels, onset_ms: Floats) -> bool:
    """Return whether supposed onsets begin late, or go on from one showing to the next."""
    first = np.full(showings.max() + 1, np.nan)
    np.fmin.at(first, showings, onset_ms)
    if np.nanmedian(first) > MAX_FIRST_ONSET_MS:
        return True
    transitions = 0
    for rows in rows_by_label(labels_of(columns, ("observer", "recording"))):
        rows = rows[np.argsort(onset_ms[rows], kind="stable")]
        count = len(np.unique(showings[rows]))
        changes = np.count_nonzero(np.diff(showings[rows]))
        has_ties = count > 1 and (np.diff(onset_ms[rows]) == 0).any()
        if changes >= count or has_ties:
            return False
        if len(rows) >= MIN_MEAN_LENGTH * count:
            transitions += int(changes)
    return transitions > 0


def labels_combined(first: Labels, second: Labels) -> Labels:
    """Return labels for the groups of rows that agree in both of two labels."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def _split_at_other_images(columns: Columns, showings: Labels, start: Floats | None) -> Labels:
    """Split the showings between which, on a recording's running clock, another image came."""
    visit = np.zeros(len(showings), np.intp)
    for rows in rows_by_label(labels_of(columns, ("observer", "recording"))):
        if start is not None:
            rows = rows[np.argsort(start[rows], kind="stable")]
        changes = np.diff(showings[rows]) != 0
        if len(rows) >= MIN_MEAN_LENGTH * (changes.sum() + 1):
            visit[rows[1:]] = changes.cumsum()
    return labels_combined(showings, visit)


def _overlap(start: Floats, end: Floats) -> bool:
    """Return whether any fixation begins in the first half of another, as none can in a showing."""
    order = np.argsort(start)
    middle = np.fmax(start, (start + end) / 2)[order]
    return bool((start[order][1:] <= middle[:-1]).any())


def _runs_on(columns: Columns, index: Floats, showings: Labels) -> bool:
    """Return whether an index counts on through the file, an observer's rows or an image's."""
    values = np.unique(index, return_inverse=True)[1]
    for roles in ((), ("observer",), ("image",)):
        groups = labels_of(columns, roles)
        has_several_showings = groups.max() < showings.max()
        if has_several_showings and labels_combined(groups, values).max() + 1 == len(index):
            return True
    return False


def _mostly_repeats(columns: Columns, index: Floats, showings: Labels) -> bool:
    """Return whether most rows have the same index as the row before them in their showing."""
    groups = labels_combined(showings, labels_of(columns, ["eye"]))
    order = np.argsort(groups, kind="stable")
    steps = np.diff(index[order])[np.diff(groups[order]) == 0]
    return bool(2 * np.count_nonzero(steps == 0) > len(steps))
