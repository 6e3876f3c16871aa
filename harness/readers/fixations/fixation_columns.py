"""Recognises the format of one file, and reads it into columns with a row for each fixation."""

from collections.abc import Mapping
from dataclasses import replace

from harness.readers.account import RowAccount
from harness.readers.delimited import Columns, NoHeaderError, Table, find_table
from harness.readers.fixations.event_types import names_eye_movements, only_fixations
from harness.readers.fixations.gaze_samples import refuse_gaze_header
from harness.readers.fixations.samples import merge_samples
from harness.readers.trackers import reader_of, recognise
from harness.readers.trackers.tracker_format import (
    FILE_NAME,
    FOLDER_NAME,
    NO_COLUMN,
    NOT_HEADINGS,
    OPTIONAL_ROLES,
    FileReader,
    FileRequest,
    TrackerFormat,
    file_name,
)
from harness.support.errors import HarnessError, some_of

SKIPPED = "that repeat the header or are empty in every column that is read"


def read_fixation_columns(
    request: FileRequest, account: RowAccount
) -> tuple[TrackerFormat, Columns]:
    """Return a file's format and its fixations as text, and count its rows in `account`."""
    if reader := reader_of(request.path):
        return _parse(reader, request, account)
    user_headings = request.user_headings
    table = _find_table(request)
    tracker = recognise(table.header, user_headings)
    assert tracker is not None

    spellings = set(user_headings.values())
    if tracker.is_export:
        spellings.update(*tracker.headings.values())
    optional = {*OPTIONAL_ROLES, "marker"} - user_headings.keys() | {"condition", "question"}
    keys = tracker.match(table.header, user_headings) or {}
    positions = table.positions(keys, spellings, optional - user_headings.keys())
    if tracker.has_samples or "fixation" in positions:
        tracker = replace(
            tracker,
            has_samples=True,
            position_drifts=tracker.position_drifts or not tracker.is_export,
        )
        rows = table.select(positions, optional)
        columns = merge_samples(table, tracker, list(positions), rows, account)
    else:
        columns = table.read(positions, optional)
        account.rows += len(columns.lines)
        columns = _without_other_rows(tracker, columns, user_headings, account)
    account.rows += table.skipped_rows
    account.dropped[SKIPPED] += table.skipped_rows
    return tracker, columns


def fill_in_from_path(
    tracker: TrackerFormat, columns: Columns, user_headings: Mapping[str, str]
) -> None:
    """Add the columns whose value is in the file's path, and raise if the image is unknown."""
    path = columns.path
    values = {"observer": file_name(path)} if tracker.is_export else {}
    if tracker.values_in_path:
        values.update(tracker.values_in_path(path))
    names = {FILE_NAME: file_name(path), FOLDER_NAME: path.absolute().parent.name}
    for role, heading in user_headings.items():
        if heading in names:
            columns.cells.pop(role, None)
            values[role] = names[heading]
        elif heading == NO_COLUMN:
            values.pop(role, None)
    for role, value in values.items():
        columns.cells.setdefault(role, [value] * len(columns.lines))
    if "image" not in columns.cells:
        raise HarnessError(
            f"{path} ({tracker.name}) has no column that names the image. Say which does with "
            f"--columns image=HEADING, or image={FILE_NAME} if the file's name does."
        )


def _parse(
    reader: FileReader, request: FileRequest, account: RowAccount
) -> tuple[TrackerFormat, Columns]:
    parsed = reader.read(request)
    account.rows += parsed.input_rows
    account.dropped.update(parsed.dropped)
    tracker = TrackerFormat(reader.name, {}, units=parsed.units, on_screen=parsed.on_screen)
    tracker = replace(tracker, has_own_axes=parsed.has_own_axes)
    return tracker, replace(parsed.columns, decimal_mark=".")


def _find_table(request: FileRequest) -> Table:
    user_headings = request.user_headings
    named = [heading for heading in user_headings.values() if heading not in NOT_HEADINGS]
    needed = "columns for x and y (name others with --columns x=NAME,y=NAME)"
    if named:
        needed = f"the columns {some_of(named)} and {needed}"
    try:
        return find_table(request.path, lambda header: recognise(header, user_headings), needed)
    except NoHeaderError as error:
        is_misspelt = not set(named) <= {cell.strip() for cell in error.widest_row}
        if not is_misspelt:
            refuse_gaze_header(request.path, error.widest_row)
        raise


def _without_other_rows(
    tracker: TrackerFormat, columns: Columns, user_headings: Mapping[str, str], account: RowAccount
) -> Columns:
    """Return the rows that are fixations, of a table that has a row for each event."""
    if "event" in columns.cells:
        is_certain = tracker.is_export or "event" in user_headings
        if is_certain or names_eye_movements(columns.cells["event"]):
            columns = only_fixations(columns, account)
    if tracker.tidy:
        account.merged += len(columns.lines)
        columns = tracker.tidy(columns)
        account.merged -= len(columns.lines)
    return columns
