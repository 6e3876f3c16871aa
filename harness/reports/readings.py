"""This module lays out the results of `harness readings`."""

import math
from collections.abc import Iterator
from typing import Any

from harness.reports.tables import (
    Cell,
    Heading,
    Report,
    Row,
    Table,
    number,
    text_headings,
    with_interval,
)
from harness.triangles.validation import (
    CONSTANT,
    CONSTANT_IN_UNITS,
    TRIANGLE,
    Estimate,
    LengthGroup,
    PredictorScore,
    Validation,
)

FIELDS = ("subject", "result", "value", "low", "high")
PREDICTOR_LABELS = {
    TRIANGLE: "triangle model (spread in px)",
    CONSTANT: "constant error in px",
    CONSTANT_IN_UNITS: "constant error in units",
}


def readings_report(validation: Validation) -> Report:
    """Return the two tables, and one record for each of their values."""
    return Report(
        tables=lambda: [_predictors_table(validation), _lengths_table(validation)],
        fields=FIELDS,
        records=lambda: list(_records(validation)),
    )


def _records(validation: Validation) -> Iterator[tuple[Any, ...]]:
    yield "all", "readers", validation.readers, math.nan, math.nan
    yield "all", "readings", validation.readings, math.nan, math.nan
    rows: list[PredictorScore | LengthGroup] = [*validation.scores, *validation.groups]
    for row in rows:
        subject, *values = row
        for result, value in zip(row._fields[1:], values, strict=True):
            with_bounds = value if isinstance(value, Estimate) else (value, math.nan, math.nan)
            yield subject, result, *with_bounds


def _predictors_table(validation: Validation) -> Table:
    headings = [
        *text_headings("predictor"),
        Heading("fitted"),
        Heading("RMS miss px", higher_is_better=False),
        Heading("gain px", higher_is_better=True),
    ]
    rows = []
    for score in validation.scores:
        gain = Cell("") if score.predictor == CONSTANT else with_interval(*score.gain_px, ".2f")
        cells = [with_interval(*score.parameter, ".3g"), with_interval(*score.rms_px, ".2f"), gain]
        rows.append(Row([Cell(PREDICTOR_LABELS[score.predictor]), *cells]))
    return Table(
        title="Predicting other readers' absolute errors",
        subtitle=f"{validation.readings:,} readings by {validation.readers:,} readers",
        headings=headings,
        rows=rows,
        notes=[
            "Each predictor is fitted to half of the readers and scored on the others, over many "
            "splits. The gain is by how much it misses less than the constant error in pixels.",
            "The brackets hold 95% intervals over readers.",
        ],
    )


def _lengths_table(validation: Validation) -> Table:
    titles = ("readings", "observed bias", "predicted bias", "observed error", "predicted error")
    rows = []
    for group in validation.groups:
        cells = [
            Cell(group.lengths),
            number(group.readings, ",d"),
            with_interval(*group.observed_bias_px, ".1f"),
            number(group.predicted_bias_px, ".1f"),
            with_interval(*group.observed_error_px, ".1f"),
            number(group.predicted_error_px, ".1f"),
        ]
        rows.append(Row(cells))
    return Table(
        title="Errors by the bars' length, in pixels",
        headings=[*text_headings("bars"), *map(Heading, titles)],
        rows=rows,
        notes=[
            "The bias is the mean signed error, and is positive if bars are read too long. The "
            "predictions are the triangle model's, with the spread that fits all readers."
        ],
    )
