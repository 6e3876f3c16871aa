"""Finds the header row of a delimited text file or a workbook, and reads the wanted columns.

A column's role is what it means to the caller, such as `x`, whatever its heading is in the file.
"""

import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from operator import itemgetter
from pathlib import Path

from harness.readers.rows import CONTROL_CHARACTER, Rows, candidate_rows, not_text_error
from harness.support.errors import HarnessError, some_of

MAX_TITLE_ROWS = 100
BLOCK_ROWS = 256

HeaderMatcher = Callable[[set[str]], Mapping[str, str] | None]
"""Takes the keys of a row's cells. Returns the key for each role, or None if it is no header."""


@dataclass(frozen=True)
class Columns:
    """The wanted columns of one input file, as text."""

    path: Path
    delimiter: str | None
    """The character between the cells of a text file, or None for a workbook."""
    header: set[str]
    """The keys of all the file's headings, wanted or not."""
    lines: list[int]
    """The line number of each row in the file."""
    cells: dict[str, list[str]]
    """The cells of each role's column."""
    decimal_mark: str | None = None
    """The decimal mark, if the file's format fixes it. Otherwise the numbers have to show it."""

    def error(self, row: int, problem: str) -> HarnessError:
        """Return an error that gives the file and line of a row, followed by `problem`."""
        return HarnessError(f"{self.path}, line {self.lines[row]}: {problem}")

    def where(self, rows: Sequence[int]) -> "Columns":
        """Return a copy that has only the rows at these indices."""
        cells = {role: [column[row] for row in rows] for role, column in self.cells.items()}
        return replace(self, lines=[self.lines[row] for row in rows], cells=cells)


class NoHeaderError(HarnessError):
    """A file has no row with the wanted headings. Its widest row may show what the file is."""

    def __init__(self, message: str, widest_row: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.widest_row = widest_row


@dataclass
class Table:
    """A table whose header has been found, and whose rows can be read once."""

    path: Path
    delimiter: str | None
    headings: list[str]
    rows: Rows
    skipped_rows: int = 0
    """How many rows so far repeated the header, or had text only outside the wanted columns."""

    @property
    def header(self) -> set[str]:
        """Return the keys of all the headings."""
        return set(map(heading_key, self.headings))

    def positions(
        self,
        key_of_role: Mapping[str, str],
        spellings: Collection[str] = (),
        optional: Collection[str] = (),
    ) -> dict[str, int]:
        """Return the position of each role's column.

        Among headings that have the same key, one that is exactly in `spellings` is chosen.
        Otherwise an `optional` role is left out, and any other raises a `HarnessError`.
        """
        keys = list(map(heading_key, self.headings))
        positions = {}
        for role, wanted_key in key_of_role.items():
            alike = [position for position, key in enumerate(keys) if key == wanted_key]
            exact = [position for position in alike if self.headings[position] in spellings]
            # Experiment Builder ends its own variables with an underscore, as in `Trial_Index_`.
            unmarked = [position for position in alike if not self.headings[position].endswith("_")]
            candidates = exact or unmarked or alike
            if len(candidates) == 1:
                positions[role] = candidates[0]
            elif role not in optional:
                raise HarnessError(
                    f"{self.path} has several columns named {self.headings[alike[0]]}. "
                    "Rename all but one."
                )
        return positions

    def select(self, positions: Mapping[str, int], optional: Collection[str] = ()) -> Rows:
        """Yield the cells at `positions` of each row that has any, without surrounding spaces.

        A line break in a cell is taken for a mistake, unless the cell's role is `optional`.
        """
        return self._select(self.rows, positions, optional)

    def _select(self, rows: Rows, positions: Mapping[str, int], optional: Collection[str]) -> Rows:
        wanted_positions = list(positions.values())
        checked = [offset for offset, role in enumerate(positions) if role not in optional]
        first_offset = checked[0]
        first_heading = self.headings[wanted_positions[first_offset]]
        width = len(self.headings)
        for line, cells in rows:
            if len(cells) != width:
                self._fit_to_header(line, cells)
            wanted = [cells[position].strip() for position in wanted_positions]
            text = "".join(wanted)
            # Files that were joined end to end repeat their header.
            may_be_header = wanted[first_offset] == first_heading
            if not text or (may_be_header and self._is_header(cells, positions, optional)):
                self.skipped_rows += any(map(str.strip, cells))
                continue
            if "\n" in text and self.delimiter and any("\n" in wanted[at] for at in checked):
                raise HarnessError(f"{self.path}, line {line}: a quotation mark is not closed.")
            yield line, wanted

    def collect(self, roles: Collection[str], rows: Rows) -> Columns:
        """Return `rows`, which have a cell for each of `roles`, as columns of this table."""
        lines = []
        kept_cells: list[str] = []  # One flat list takes far less memory than a list for every row.
        for line, cells in rows:
            lines.append(line)
            kept_cells += map(sys.intern, cells)
        return Columns(
            path=self.path,
            delimiter=self.delimiter,
            header=self.header,
            lines=lines,
            cells={role: kept_cells[offset :: len(roles)] for offset, role in enumerate(roles)},
        )

    def read(self, positions: Mapping[str, int], optional: Collection[str] = ()) -> Columns:
        """Return the rows that `select` yields as columns.

        Only one thread can read, so this is what many cores wait for. Blocks of rows that need
        none of `select`'s care are taken a column at a time, which is quicker.
        """
        columns = self.collect(positions, iter(()))
        while block := list(islice(self.rows, BLOCK_ROWS)):
            part = self._plain_block(block, positions, optional) or self.collect(
                positions, self._select(iter(block), positions, optional)
            )
            columns.lines.extend(part.lines)
            for role, cells in part.cells.items():
                columns.cells[role].extend(cells)
        return columns

    def _plain_block(
        self,
        block: list[tuple[int, list[str]]],
        positions: Mapping[str, int],
        optional: Collection[str],
    ) -> Columns | None:
        """Return the rows as columns, or None if one may be ragged, empty, a header or broken."""
        lines, rows = zip(*block, strict=True)
        if set(map(len, rows)) != {len(self.headings)}:
            return None
        cells = {
            role: list(map(sys.intern, map(str.strip, map(itemgetter(position), rows))))
            for role, position in positions.items()
        }
        needed = [role for role in positions if role not in optional]
        first_cells = cells[needed[0]]
        if not all(first_cells) or self.headings[positions[needed[0]]] in first_cells:
            return None
        if any("\n" in "".join(cells[role]) for role in needed):
            return None
        return Columns(self.path, self.delimiter, self.header, list(lines), cells)

    def _is_header(
        self, cells: list[str], positions: Mapping[str, int], optional: Collection[str]
    ) -> bool:
        needed = [position for role, position in positions.items() if role not in optional]
        return all(cells[position].strip() == self.headings[position] for position in needed)

    def _fit_to_header(self, line: int, cells: list[str]) -> None:
        width = len(self.headings)
        if self.delimiter and any(map(str.strip, cells[width:])):
            raise HarnessError(
                f"{self.path}, line {line}: it has {len(cells)} cells and the header has {width}. "
                f"Is there an unquoted {self.delimiter!r} in a name or number?"
            )
        cells += [""] * (width - len(cells))


@lru_cache(maxsize=1024)
def heading_key(heading: str) -> str:
    """Return a heading without the letter case, spaces and punctuation that vary between files."""
    return re.sub(r"[\W_]", "", heading.casefold())


def read_columns(path: Path, headings: Sequence[str], optional: Sequence[str] = ()) -> Columns:
    """Return the columns with these headings, each of which is also its column's role.

    The file must have all of `headings`. An `optional` column that it lacks has empty cells.
    """

    def match_header(header: set[str]) -> dict[str, str] | None:
        keys = {heading: heading_key(heading) for heading in (*headings, *optional)}
        present = {heading: key for heading, key in keys.items() if key in header}
        return present if present.keys() >= set(headings) else None

    columns = find_columns(path, match_header, needed=", ".join(headings))
    for heading in optional:
        columns.cells.setdefault(heading, [""] * len(columns.lines))
    return columns


def find_columns(path: Path, match_header: HeaderMatcher, needed: str) -> Columns:
    """Return the columns that `match_header` picks from the first row that it accepts.

    `needed` describes such a row, for the error that is raised if the file has none.
    """
    table = find_table(path, match_header, needed)
    positions = table.positions(match_header(table.header) or {})
    return table.read(positions)


def find_table(path: Path, is_header: Callable[[set[str]], object], needed: str) -> Table:
    """Return the table below the first row whose keys `is_header` accepts.

    `needed` describes such a row, for the `NoHeaderError` that is raised if the file has none.
    """
    found: list[Table] = []
    widest_row: list[str] = []
    for delimiter, rows in candidate_rows(path):
        for _, cells in islice(rows, MAX_TITLE_ROWS):
            if is_header(set(map(heading_key, cells))):
                found.append(Table(path, delimiter, [cell.strip() for cell in cells], rows))
                break
            filled = [cell for cell in cells if cell.strip()]
            widest_row = max(widest_row, filled, key=len)
        # A text file has one delimiter, but every sheet of a workbook has to be looked at.
        if found and delimiter:
            break
    if not found:
        raise _no_header_error(path, needed, widest_row)
    if len(found) > 1:
        raise HarnessError(f"{path} has such a table on several sheets. Save each as a file.")
    return found[0]


def _no_header_error(path: Path, needed: str, widest_row: list[str]) -> HarnessError:
    if any(map(CONTROL_CHARACTER.search, widest_row)):
        return not_text_error(path)  # Some binary files, such as PDFs, start with text.
    problem = f"{path} has no header row with {needed}."
    if not widest_row:
        return HarnessError(f"{problem} It is empty.")
    start = some_of(widest_row, 14)[:300]
    return NoHeaderError(f"{problem} Its widest row starts: {start}.", widest_row)
