"""This module lays out the results of `harness triangles`, with one row for each bar."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness.core.bars import LANDMARKS
from harness.reports.tables import (
    Cell,
    Heading,
    Report,
    Row,
    Table,
    number,
    report_of,
    text_headings,
    with_interval,
)
from harness.triangles.analysis import INTERVAL_NAMES, SPREAD_NAMES, BarAnalysis, Intervals
from harness.triangles.patterns import RING_EDGES_DEG

Record = dict[str, Any]
"""A record holds one bar's results, by the names of the columns of the CSV and JSON output."""
NO_INTERVAL = (math.nan, math.nan)


class Column(NamedTuple):
    """A column shows one field of the records, formatted by `spec`."""

    field: str
    heading: str
    spec: str


class TableLayout(NamedTuple):
    """This describes one of the tables that are printed for people."""

    title: str
    note: str
    columns: Sequence[Column]


LAYOUTS = (
    TableLayout(
        title="Spreads of the clusters, in pixels",
        note="The brackets hold 95% intervals over observers. "
        "An aligned spread has one offset removed for each observer.",
        columns=(
            Column("length_px", "length", ".0f"),
            Column("ruler_distance_px", "to ruler", ".0f"),
            *(Column(f"sigma_{name}_px", name, ".1f") for name in LANDMARKS),
            *(Column(f"aligned_sigma_{name}_px", f"aligned {name}", ".1f") for name in LANDMARKS),
        ),
    ),
    TableLayout(
        title="Error at the ruler",
        note="This error is measured along the scale. "
        "Observed errors come from the readers' answers.",
        columns=(
            Column("ruler_error_px", "predicted px", ".1f"),
            Column("ruler_error_share", "of the bar", ".0%"),
            Column("ruler_error_units", "in units", ".3g"),
            Column("ruler_angle_deg", "angle", ".1f"),
            Column("observed_error_units", "observed units", ".3g"),
            Column("wrong_share", "wrong answers", ".0%"),
        ),
    ),
    TableLayout(
        title="Error of the bar's length",
        note="For a true length h and a seen length D, the bias is E[D] - h and the error is "
        "E|D - h|. The error over pairs is measured between the fixations themselves.",
        columns=(
            Column("lambda", "lambda", ".1f"),
            Column("bias_px", "bias px", ".1f"),
            Column("error_px", "error px", ".1f"),
            Column("error_share", "of the bar", ".0%"),
            Column("error_units", "in units", ".3g"),
            Column("pairs_error_px", "over pairs px", ".1f"),
        ),
    ),
    TableLayout(
        title="Point patterns and shape",
        note="Distances are in pixels. The random column is the empty-space distance under "
        "complete spatial randomness, and p comes from a test of that randomness. The u and v "
        "columns are the Bookstein coordinates of the true triangle and of the sampled ones.",
        columns=(
            Column("intensity_per_deg2", "per sq. deg", ".2f"),
            Column("nearest_neighbour_px", "neighbour", ".1f"),
            Column("empty_space_px", "empty space", ".1f"),
            Column("random_empty_space_px", "random", ".1f"),
            Column("randomness_p", "p", ".2f"),
            Column("bookstein_u_true", "u true", ".2f"),
            Column("bookstein_u_mean", "u mean", ".2f"),
            Column("bookstein_u_sd", "u sd", ".2f"),
            Column("bookstein_v_true", "v true", ".2f"),
            Column("bookstein_v_mean", "v mean", ".2f"),
            Column("bookstein_v_sd", "v sd", ".2f"),
        ),
    ),
)


def bars_report(analyses: Sequence[BarAnalysis]) -> Report:
    """Return the bars' results: the main ones as tables, and all of them as records."""
    records = [_record(analysis) for analysis in analyses]
    return report_of(lambda: _tables(records), records)


def _record(analysis: BarAnalysis) -> Record:
    """Flatten an analysis. The order of the keys is that of the output's columns."""
    bar = analysis.bar
    record: Record = {"image": bar.image, "bar": bar.name}
    record.update(zip(SPREAD_NAMES, analysis.spreads_px.tolist(), strict=True))
    record |= analysis.errors._asdict()
    record |= {
        "fixations": len(analysis.fixations),
        "length_px": bar.length_px,
        "ruler_distance_px": bar.ruler_distance_px,
        "lambda": analysis.lambda_,
        "ruler_angle_deg": analysis.ruler_angle_deg,
        "too_short": analysis.too_short,
        "without_cluster": " ".join(analysis.without_cluster),
    }
    for name in INTERVAL_NAMES:
        record[f"{name}_low"], record[f"{name}_high"] = analysis.intervals.get(name, NO_INTERVAL)
    record |= _shares_and_units(analysis)
    for name, spread in zip(SPREAD_NAMES, analysis.aligned_spreads_px.tolist(), strict=True):
        record[f"aligned_{name}"] = spread
    record["pairs_bias_px"] = analysis.errors_over_pairs.bias_px
    record["pairs_error_px"] = analysis.errors_over_pairs.error_px
    record |= analysis.answers._asdict()
    record |= analysis.pattern._asdict()
    record |= analysis.triangle_shape._asdict()
    intensities = analysis.intensity_by_distance.tolist()
    for outer_edge, intensity in zip(RING_EDGES_DEG[1:], intensities, strict=True):
        record[f"intensity_to_{outer_edge:g}_deg"] = intensity
    record["why_no_cluster"] = " ".join(analysis.why_no_cluster.values())
    return record


def _shares_and_units(analysis: BarAnalysis) -> Record:
    """Return each error as a share and in units, followed by the low and high bounds of both."""
    values = analysis.error_shares._asdict() | analysis.error_units._asdict()
    intervals: Intervals = analysis.share_intervals | analysis.unit_intervals
    record: Record = {}
    for names in zip(analysis.error_shares._fields, analysis.error_units._fields, strict=True):
        record |= {name: values[name] for name in names}
        record |= {f"{name}_low": intervals.get(name, NO_INTERVAL)[0] for name in names}
        record |= {f"{name}_high": intervals.get(name, NO_INTERVAL)[1] for name in names}
    return record


def _tables(records: list[Record]) -> list[Table]:
    """Return the tables, without the columns and tables in which no bar has a value."""
    tables = []
    for layout in LAYOUTS:
        columns = [column for column in layout.columns if _has_values(column, records)]
        if not columns:
            continue
        headings = [
            *text_headings("image", "bar"),
            *(Heading(column.heading) for column in columns),
        ]
        rows = [_row(record, columns) for record in records]
        tables.append(Table(layout.title, headings, rows, notes=[layout.note]))
    for record in records:
        tables[0].notes.extend(_cluster_notes(record))
    return tables


def _has_values(column: Column, records: list[Record]) -> bool:
    return any(not math.isnan(record[column.field]) for record in records)


def _row(record: Record, columns: Sequence[Column]) -> Row:
    cells = [_cell(record, column) for column in columns]
    return Row([Cell(record["image"]), Cell(record["bar"]), *cells])


def _cell(record: Record, column: Column) -> Cell:
    value = record[column.field]
    if column.field not in INTERVAL_NAMES:
        return number(value, column.spec)
    low, high = record[f"{column.field}_low"], record[f"{column.field}_high"]
    return with_interval(value, low, high, column.spec)


def _cluster_notes(record: Record) -> list[str]:
    subject = f"Bar {record['bar']} of {record['image']}"
    notes = []
    if record["why_no_cluster"]:
        notes.append(f"{subject}: {record['why_no_cluster']}")
    if record["too_short"]:
        notes.append(f"{subject} is too short to separate the clusters of base and tip.")
    return notes
