"""Tables for the terminal, in aligned columns.

rich.table would do this too, but it takes seconds for a leaderboard of 200 models, and minutes for
a long query. It would also wrap or cut numbers to fit a narrow window.
"""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from harness.reports.tables import Heading, Row, Table, one_line

BOLD = "\x1b[1m"
DIM = "\x1b[2m"
RESET = "\x1b[0m"
# Text that goes to a file or a pipe is wrapped at this width.
DEFAULT_COLUMNS = 100

Lines = list[list[str]]
"""The lines that one row takes, each with a text for every column."""


def terminal_lines(table: Table, is_terminal: bool) -> Iterator[str]:
    """Yield the lines of a table. In a terminal they are styled, and narrowed if need be."""
    columns = shutil.get_terminal_size().columns if is_terminal else DEFAULT_COLUMNS
    rows = [table.heading_row, *table.rows]

    def is_too_wide(widths: Sequence[int]) -> bool:
        return is_terminal and sum(widths) + 2 * len(widths) > columns

    def styled(text: str, style: str) -> str:
        return f"{style}{text}{RESET}" if is_terminal and style else text

    def paragraph(text: str, style: str) -> list[str]:
        lines = textwrap.wrap(
            one_line(text), columns, break_long_words=False, break_on_hyphens=False
        )
        return [styled(line, style) for line in lines]

    lines_by_row = [[row.texts] for row in rows]
    widths = _column_widths(lines_by_row)
    if is_too_wide(widths):
        lines_by_row = [_with_asides_below(row) for row in rows]
        widths = _column_widths(lines_by_row)
    gap = " " if is_too_wide(widths) else "  "
    rule = gap.join("─" * width for width in widths)
    first_apart = table.first_apart

    yield from paragraph(table.title, BOLD)
    yield from paragraph(table.subtitle, "")
    for row_number, (row, lines) in enumerate(zip(rows, lines_by_row, strict=True)):
        if row_number == 1 or row is first_apart:
            yield styled(rule, DIM)
        style = BOLD if row_number == 0 else ""
        for line_number, texts in enumerate(filter(any, lines)):
            line = gap.join(map(_padded, texts, widths, table.headings)).rstrip()
            yield styled(line, DIM if row.muted or line_number > 0 else style)
    for note in table.notes:
        yield from paragraph(note, DIM)


def _with_asides_below(row: Row) -> Lines:
    texts = [one_line(cell.text) for cell in row.cells]
    asides = [one_line(cell.name_and_aside) for cell in row.cells]
    return [texts, asides]


def _padded(text: str, width: int, heading: Heading) -> str:
    padding = " " * (width - _width(text))
    return padding + text if heading.numeric else text + padding


def _width(text: str) -> int:
    """Return the columns that the text takes. Chinese characters, for one, take two each."""
    return len(text) if text.isascii() else cell_len(text)


def _column_widths(lines_by_row: Sequence[Lines]) -> list[int]:
    lines = [line for row_lines in lines_by_row for line in row_lines]
    return [max(map(_width, column)) for column in zip(*lines, strict=True)]
