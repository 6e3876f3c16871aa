"""The records of a table for people to read, which `formats` then writes as text."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from harness.support.escaping import printable

NO_VALUE = "-"


class Cell(NamedTuple):
    """One cell of a table."""

    text: str
    aside: str = ""
    """Smaller text beside it, such as a score's uncertainty or a model's marks."""
    value: float | None = None
    """The number by which the site sorts the column."""
    name: str = ""
    """The name by which commands know what the text is the title of, if the two differ."""
    citation: str = ""
    is_best: bool = False

    @property
    def name_and_aside(self) -> str:
        """The smaller text, which begins with the name if there is one."""
        return f"[{self.name}] {self.aside}".rstrip() if self.name else self.aside

    @property
    def full_text(self) -> str:
        """The text and the smaller text on one line."""
        return f"{self.text} {self.name_and_aside}" if self.name or self.aside else self.text


class Heading(NamedTuple):
    """A column's heading. Numeric columns are aligned to the right."""

    text: str
    numeric: bool = True
    higher_is_better: bool | None = None

    def as_cell(self) -> Cell:
        """Return the heading as a cell, with an arrow that points to the better scores."""
        arrows = {True: "↑", False: "↓", None: ""}
        return Cell(self.text, arrows[self.higher_is_better])


class Row(NamedTuple):
    """One row of a table."""

    cells: Sequence[Cell]
    model: str | None = None
    """The model whose page the site links this row to."""
    muted: bool = False
    """Whether it is printed faintly, as the reference rows are."""
    apart: bool = False
    """Whether it stands under a rule, below the ranked rows."""
    isolated: bool = False
    """Whether its model ran in a container, by which the site filters."""

    @property
    def texts(self) -> list[str]:
        """Each cell's full text, on one line."""
        return [one_line(cell.full_text) for cell in self.cells]


@dataclass
class Table:
    """A table with its title above it and its notes below."""

    title: str
    headings: Sequence[Heading]
    rows: list[Row]
    subtitle: str = ""
    notes: list[str] = field(default_factory=list)
    citations: list[str] = field(default_factory=list)
    """The publications of its data sets. A model's is in the model's cell."""

    @property
    def heading_row(self) -> Row:
        """The headings as a row of cells."""
        return Row([heading.as_cell() for heading in self.headings])

    @property
    def first_apart(self) -> Row | None:
        """The row above which a rule is drawn, if any row stands apart."""
        return next((row for row in self.rows if row.apart), None)


@dataclass
class Report:
    """The same results as tables for people, and as flat records for CSV and JSON.

    Both are functions, so that only the form that is asked for is built.
    """

    tables: Callable[[], Iterable[Table]]
    fields: Sequence[str]
    records: Callable[[], Iterable[Sequence[Any]]]


def one_line(text: str) -> str:
    """Return the text without line breaks, or characters that a terminal would obey."""
    return text if text.isprintable() else printable(" ".join(text.split()))


def number(value: float | None, spec: str = ".3f", aside: str = "") -> Cell:
    """Return the cell of a number in this format, or a dash if the number is missing."""
    if value is None or math.isnan(value):
        return Cell(NO_VALUE)
    # The z option prints a negative number that rounds to zero without its sign.
    return Cell(format(value, spec.replace(".", "z.")), aside, value)


def with_error(mean: float, sem: float) -> Cell:
    """Return the cell of a mean with its standard error."""
    return number(mean, aside="" if math.isnan(sem) else f"±{sem:.3f}")


def with_interval(value: float, low: float, high: float, spec: str = ".3f") -> Cell:
    """Return the cell of a value with its interval."""
    if math.isnan(low):
        return number(value, spec)
    return number(value, spec, f"[{number(low, spec).text}, {number(high, spec).text}]")


def p_value(p: float) -> Cell:
    """Return the cell of a test's p, which is not given exactly below 0.001."""
    return Cell("<0.001", value=p) if p < 0.001 else number(p)


def text_headings(*headings: str) -> list[Heading]:
    """Return the headings of columns that hold text."""
    return [Heading(text, numeric=False) for text in headings]


def plain_report(
    fields: Sequence[str], records: Sequence[Sequence[Any]], title: str = ""
) -> Report:
    """Return a report whose table shows the records just as they are."""

    def tables() -> list[Table]:
        headings = []
        for column, name in enumerate(fields):
            numeric = any(isinstance(record[column], int | float) for record in records)
            headings.append(Heading(name, numeric))
        rows = [Row([_plain_cell(value) for value in record]) for record in records]
        return [Table(title, headings, rows)]

    return Report(tables, fields, lambda: records)


def report_of(
    tables: Callable[[], Iterable[Table]], records: Sequence[Mapping[str, Any]]
) -> Report:
    """Return a report from records that all have the same keys, which become its fields."""
    fields = list(records[0]) if records else []
    return Report(tables, fields, lambda: [list(record.values()) for record in records])


def _plain_cell(value: object) -> Cell:
    if isinstance(value, float):
        return number(value, ".6g")
    return Cell(NO_VALUE if value is None else str(value))
