"""Reads one file of fixations into a row for each fixation, with its coordinates as written."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import TASK_DETAILS
from harness.readers.account import RowAccount
from harness.readers.delimited import Columns
from harness.readers.fixations.eyes import (
    binocular_showings,
    eyes_of,
    mean_of_eyes,
    pair_eyes,
    pairs_disagree,
)
from harness.readers.fixations.fixation_columns import fill_in_from_path, read_fixation_columns
from harness.readers.fixations.gaze_samples import refuse_gaze_rows
from harness.readers.fixations.sample_runs import FALSE
from harness.readers.fixations.showings import (
    Labels,
    count_within,
    counts_from_earlier,
    labels_combined,
    labels_of,
    named_showings,
    rows_by_label,
    split_repeats,
    written_index,
)
from harness.readers.fixations.times import OptionalColumns, Times, read_times
from harness.readers.numbers import MAX_COORDINATE, read_numbers
from harness.readers.trackers.tracker_format import DETAILS, ROW_ORDER, FileRequest, TrackerFormat

ANSWER_ROLES = ("answer", "correct")
YES_AND_NO = {"true": "1", "yes": "1", "false": "0", "no": "0"}
LOST_GAZE = "at exactly 0,0, which stands for lost gaze"
OFF_SURFACE = "off the surface"


@dataclass(frozen=True)
class FixationRows:
    """The fixations of one file. The arrays have a value for each row of `columns`."""

    tracker: TrackerFormat
    columns: Columns
    x: Floats
    y: Floats
    details: dict[str, NDArray[Any]]
    showings: Labels
    unusable: dict[str, NDArray[np.bool_]]
    """For each reason, the fixations that the file itself marks as not on the image."""
    names_observers: bool
    """Whether a column or the user says who the observers are."""

    def rows_by_image_name(self) -> dict[str, NDArray[np.intp]]:
        """Return the indices of the rows for each image name, as the file writes the name."""
        names = self.columns.cells["image"]
        return {names[rows[0]]: rows for rows in rows_by_label(labels_of(self.columns, ["image"]))}

    def where(self, chosen: NDArray[np.bool_]) -> "FixationRows":
        """Return the rows that a mask selects."""
        return replace(
            self,
            columns=self.columns.where(np.flatnonzero(chosen).tolist()),
            x=self.x[chosen],
            y=self.y[chosen],
            details={name: values[chosen] for name, values in self.details.items()},
            showings=self.showings[chosen],
            unusable={reason: rows[chosen] for reason, rows in self.unusable.items()},
        )


def read_fixation_rows(
    request: FileRequest, account: RowAccount, *, with_answers: bool, trust_coordinates: bool
) -> FixationRows:
    """Return the fixations of a file in any known format, and count its rows in `account`.

    The `answer` and `correct` columns are read only if `with_answers` is set. Rows that look like
    gaze samples are refused, unless `trust_coordinates` is set.
    """
    user_headings = request.user_headings
    tracker, columns = read_fixation_columns(request, account)
    names_observers = "observer" in columns.cells or "observer" in user_headings
    fill_in_from_path(tracker, columns, user_headings)
    x, y = read_numbers(columns, ("x", "y"), below=MAX_COORDINATE)
    if not tracker.is_export:
        _check_filled_in(columns, has_position=np.isfinite(x) & np.isfinite(y))
    showings = named_showings(columns, request.images.names)
    if not (tracker.has_own_axes or "fixation" in columns.cells or trust_coordinates):
        refuse_gaze_rows(columns, x, y, showings, user_headings.get("x", ""))

    unusable = {LOST_GAZE: (x == 0) & (y == 0)}
    if "on_surface" in columns.cells:
        is_off = np.array([cell in FALSE for cell in columns.cells["on_surface"]], bool)
        unusable = {OFF_SURFACE: is_off, LOST_GAZE: unusable[LOST_GAZE] & ~is_off}
    is_unusable = np.any(list(unusable.values()), axis=0)
    file = FixationRows(
        tracker=tracker,
        columns=columns,
        x=np.where(is_unusable, np.nan, x),
        y=np.where(is_unusable, np.nan, y),
        details=_read_details(columns, with_answers),
        showings=showings,
        unusable=unusable,
        names_observers=names_observers,
    )
    return _with_order_and_times(file, user_headings, account) if columns.lines else file


def _with_order_and_times(
    file: FixationRows, user_headings: Mapping[str, str], account: RowAccount
) -> FixationRows:
    """Add `index`, `onset_ms` and `duration_ms` where they are known, and join the two eyes."""
    tracker, columns = file.tracker, file.columns
    is_table = bool(tracker.headings)
    optional = OptionalColumns(columns, user_headings.keys(), account)
    times = read_times(optional)
    index = written_index(optional, file.showings, needed=np.isfinite(file.x + file.y))
    eyes = eyes_of(columns)
    rows_are_in_order = tracker.is_export or user_headings.get("index") == ROW_ORDER
    has_order = rows_are_in_order or index is not None or times.start is not None

    knows_showings = tracker.has_samples or (not is_table and "showing" in columns.cells)
    if has_order and not knows_showings:
        showings = split_repeats(columns, file.showings, eyes, index, times)
        if showings is None:
            has_order = False
            account.note(
                "Did not count the fixations of each showing, because their times overlap. "
                "Name the column that tells showings apart with --columns showing=HEADING."
            )
        else:
            file = replace(file, showings=showings)

    details = dict(file.details)
    if times.duration_ms is not None:
        details["duration_ms"] = times.duration_ms
    if times.onset_ms is not None:
        is_named = not user_headings.keys().isdisjoint({"onset_ms", "onset_s"})
        is_assumed = is_table and tracker.is_export and not is_named
        if is_assumed and counts_from_earlier(columns, file.showings, times.onset_ms):
            account.note(
                "Did not keep onsets, because the times do not count from each image's appearance. "
                "If a column does, name it with --columns onset_ms=HEADING or onset_s=HEADING."
            )
        else:
            details["onset_ms"] = times.onset_ms
            if is_assumed and tracker.onset_remark:
                account.note(tracker.onset_remark)
    file = replace(file, details=details)

    start = times.start if times.start is not None else index
    if any(True for _ in binocular_showings(file.showings, eyes)):
        leader = _pair(file.showings, eyes, times, index)
        is_kept = leader == np.arange(len(leader))
        may_be_unrelated = not tracker.is_export and "eye" not in user_headings
        if may_be_unrelated and pairs_disagree(file.x, file.y, leader):
            optional.reject("eye", "the two eyes did not look at the same places")
            file = replace(file, showings=labels_combined(file.showings, eyes))
        elif not is_kept.all():
            file = _with_mean_of_eyes(file, leader).where(is_kept)
            account.merged += int((~is_kept).sum())
            index = None
            start = None if start is None else start[is_kept]
    if index is not None:
        file.details["index"] = np.nan_to_num(index).astype(np.int64)
    elif has_order:
        file.details["index"] = count_within(file.showings, start)
    return file


def _pair(showings: Labels, eyes: Labels, times: Times, index: Floats | None) -> NDArray[np.intp]:
    """Return for each row the row that stands for its fixation."""
    start, end = times.start, times.end
    if start is None or end is None:
        # Without durations, the eyes can be paired only by their place in the showing.
        by_eye = labels_combined(showings, eyes)
        start = count_within(by_eye, start).astype(float) if index is None else index
        end = start + 1
    return pair_eyes(showings, eyes, start, end)


def _with_mean_of_eyes(file: FixationRows, leader: NDArray[np.intp]) -> FixationRows:
    details = dict(file.details)
    for name in details.keys() & {"onset_ms", "duration_ms"}:
        details[name] = mean_of_eyes(details[name], leader)
    x, y = mean_of_eyes(file.x, leader), mean_of_eyes(file.y, leader)
    unusable = {reason: rows & np.isnan(x) for reason, rows in file.unusable.items()}
    return replace(file, x=x, y=y, details=details, unusable=unusable)


def _check_filled_in(columns: Columns, has_position: NDArray[np.bool_]) -> None:
    """Raise if a fixation has no image, or has no observer although other rows have one."""
    has_observers = any(columns.cells.get("observer", []))
    required_roles = ["image", "observer"] if has_observers else ["image"]
    for role in required_roles:
        cells = columns.cells[role]
        if all(cells):
            continue
        for row in np.flatnonzero(has_position).tolist():
            if not cells[row]:
                raise columns.error(row, f"the {role} is empty. Fill it in on every row.")


def _read_details(columns: Columns, with_answers: bool) -> dict[str, NDArray[Any]]:
    details: dict[str, NDArray[Any]] = {}
    for role in (*DETAILS, *TASK_DETAILS):
        cells = columns.cells.get(role, [])
        if not any(cells):
            continue
        if role not in ANSWER_ROLES:
            details[role] = np.array(cells, object)
        elif with_answers:
            as_numbers = [YES_AND_NO.get(cell.casefold(), cell) for cell in cells]
            (details[role],) = read_numbers(replace(columns, cells={role: as_numbers}), [role])
    return details
