"""Writing a report as text. Whatever users wrote in it stays text in every format."""

import csv
import json
import math
from collections.abc import Iterator
from typing import Any, TextIO

from harness.core.choices import Format
from harness.reports.markdown import markdown_lines
from harness.reports.tables import Report, Table
from harness.reports.terminal import terminal_lines
from harness.support.escaping import printable, spreadsheet_safe


def write_report(report: Report, style: Format, out: TextIO) -> None:
    """Write the report's records as CSV or JSON, or its tables in one of the other formats."""
    if style is Format.CSV:
        _write_csv(report, out)
    elif style is Format.JSON:
        _write_json(report, out)
    else:
        for index, table in enumerate(report.tables()):
            if index > 0:
                out.write("\n")
            out.write("\n".join(_lines(table, style, out.isatty())) + "\n")


def _lines(table: Table, style: Format, is_terminal: bool) -> Iterator[str]:
    if style is Format.MARKDOWN:
        return markdown_lines(table)
    if style is Format.LATEX:
        from harness.reports.latex import latex_lines  # Other formats need not wait for it.

        return latex_lines(table)
    return terminal_lines(table, is_terminal)


def _write_csv(report: Report, out: TextIO) -> None:
    writer = csv.writer(out, lineterminator="\n")
    writer.writerow(map(_csv_value, report.fields))
    writer.writerows([_csv_value(value) for value in record] for record in report.records())


def _write_json(report: Report, out: TextIO) -> None:
    """Write an array with one object on each line."""
    lines = []
    for record in report.records():
        values = dict(zip(report.fields, map(_json_value, record), strict=True))
        lines.append("\n" + json.dumps(values))
    out.write("[" + ",".join(lines) + "\n]\n")


def _csv_value(value: Any) -> Any:
    if isinstance(value, str):
        return printable(spreadsheet_safe(value))
    return int(value) if isinstance(value, bool) else _json_value(value)


def _json_value(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value.hex() if isinstance(value, bytes) else value
