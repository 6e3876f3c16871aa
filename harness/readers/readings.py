"""Reads a table of the values that people read from bars, with one row for each answer."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.core.readings import Readings
from harness.readers.delimited import Columns, read_columns
from harness.readers.numbers import MAX_COORDINATE, read_numbers
from harness.support.errors import HarnessError, some_of

COORDINATES = ["base_x", "base_y", "tip_x", "tip_y"]
AMOUNTS = ["units_per_px", "value", "answer"]
REQUIRED = ["reader", *COORDINATES, *AMOUNTS]
# An answer that is further off than this is a slip of the keyboard, and would decide the fit alone.
MAX_EXCESS_PX = MAX_COORDINATE


def read_readings(path: Path, leave_out: Sequence[str] = ()) -> tuple[Readings, int]:
    """Return the readings in a file, and the number of rows that have no answer.

    Each of `leave_out` has the form COLUMN=VALUE, and drops the rows that have this value.
    """
    unwanted = [_column_and_value(text) for text in leave_out]
    headings = dict.fromkeys([*REQUIRED, *(heading for heading, _ in unwanted)])
    columns = _without_rows(read_columns(path, list(headings)), unwanted)
    numbers = [
        *read_numbers(columns, COORDINATES, below=MAX_COORDINATE),
        *read_numbers(columns, AMOUNTS),
    ]
    base_x, base_y, tip_x, tip_y, units_per_px, value, answer = numbers
    reader = np.array(columns.cells["reader"], str)
    is_answered = ~np.isnan(answer)

    def refuse(is_wrong: NDArray[np.bool_], problem: str) -> None:
        if len(rows := np.flatnonzero(is_wrong & is_answered)):
            raise columns.error(int(rows[0]), problem)

    for heading, is_empty in zip(REQUIRED, [reader == "", *np.isnan(numbers)], strict=True):
        refuse(is_empty, f"{heading} is empty. Fill it in on every row that has an answer.")
    refuse(units_per_px <= 0, "units_per_px must be above 0.")
    with np.errstate(all="ignore"):
        length_px = np.hypot(tip_x - base_x, tip_y - base_y)
        # A negative value's bar points the other way, so a lower answer makes it longer.
        excess_px = (answer - value) / units_per_px * np.where(value < 0, -1, 1)
    refuse(length_px < 1, "the base and the tip coincide.")
    refuse(length_px > MAX_COORDINATE, f"the bar is over {MAX_COORDINATE:,} pixels long.")
    refuse(
        np.abs(excess_px) > MAX_EXCESS_PX,
        f"the answer is over {MAX_EXCESS_PX:,} pixels off. Correct it, or check units_per_px.",
    )
    readings = Readings(
        reader=reader[is_answered],
        length_px=length_px[is_answered],
        excess_px=excess_px[is_answered],
        units_per_px=units_per_px[is_answered],
    )
    return readings, int((~is_answered).sum())


def _column_and_value(text: str) -> tuple[str, str]:
    heading, equals_sign, value = text.partition("=")
    if not equals_sign or not heading.strip():
        raise HarnessError(f"--leave-out takes COLUMN=VALUE, such as position=1, and not {text!r}.")
    return heading.strip(), value.strip()


def _without_rows(columns: Columns, unwanted: Sequence[tuple[str, str]]) -> Columns:
    """Drop the rows that have one of the values. A value that no row has is taken for a mistake."""
    is_kept = np.ones(len(columns.lines), bool)
    for heading, value in unwanted:
        cells = columns.cells[heading]
        if value not in cells:
            raise HarnessError(
                f"No row of {columns.path} has the {heading} {value!r}. "
                f"That column holds {some_of(sorted(set(cells))) or 'nothing'}."
            )
        is_kept &= np.array(cells) != value
    return columns.where(np.flatnonzero(is_kept).tolist())
