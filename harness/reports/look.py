"""The tables of `harness look`: each region's share of attention, and each bar's reading error."""

from collections.abc import Iterator, Sequence

from harness.pipeline.looking import Attention, RegionShare
from harness.reports.tables import Cell, Heading, Report, Row, Table, number, text_headings
from harness.triangles.design import expected_errors

# docs/study.md and docs/seeker.md have the method behind these figures.
TRUST = {
    "fovea": "This is a rough guide. On TASKVIS's 20 held-out charts, fovea has an NSS of 0.74, "
    "where chance has 0 and people predicting each other have 1.49.",
    "seeker": "This is a rough guide. On TASKVIS's 60 held-out questions, seeker has an NSS of "
    "1.24, where chance has 0 and people predicting each other have 1.83.",
}
BAR_NOTE = (
    "The errors are the triangle model's, with a spread that was fitted to 21 people who read "
    "small charts with a bare scale. Grid lines and printed values should lower them."
)


def trust_note(model: str) -> str:
    """Return a sentence that says how far this model's predictions for charts can be trusted."""
    unknown = (
        f"This is a prediction. `harness submit {model}` measures how good it is on your data."
    )
    return TRUST.get(model, unknown)


def look_report(charts: Sequence[Attention], model: str) -> Report:
    """Return each chart's tables, and a record for each of its regions."""

    def tables() -> Iterator[Table]:
        with_bars = [attention for attention in charts if attention.chart.bars]
        for attention in with_bars:
            yield _bars_table(attention, with_note=attention is with_bars[-1])
        yield _regions_table(charts, model)

    return Report(
        tables, RegionShare._fields, lambda: [share for one in charts for share in one.shares]
    )


def _regions_table(charts: Sequence[Attention], model: str) -> Table:
    """Return a row for each region, with the columns of all charts side by side."""
    columns: list[tuple[str, dict[str, float | None]]] = []
    for attention in charts:
        prefix = f"{attention.chart.name}: " if len(charts) > 1 else ""
        shares = attention.shares
        columns.append((f"{prefix}attention", {one.region: one.share for one in shares}))
        if attention.fixations is not None:
            columns.append(("measured", {one.region: one.measured for one in shares}))
        columns.append(("area", {one.region: one.area for one in shares}))
    regions = dict.fromkeys(region for _, values in columns for region in values)
    rows = [
        Row([Cell(region), *(number(values.get(region), ".1%") for _, values in columns)])
        for region in regions
    ]
    return Table(
        title=f"Attention on {', '.join(one.chart.name for one in charts)}, as {model} predicts it",
        headings=[*text_headings("region"), *(Heading(heading) for heading, _ in columns)],
        rows=rows,
        notes=[trust_note(model)],
    )


def _bars_table(attention: Attention, with_note: bool) -> Table:
    bars = attention.chart.bars
    rows = []
    for bar, errors in zip(bars, expected_errors(bars), strict=True):
        cells = [
            Cell(bar.name),
            number(bar.value, ".4g"),
            number(errors.length_px, ".0f"),
            number(errors.error_units, ".3g"),
            number(errors.error_share, ".0%"),
        ]
        rows.append(Row(cells))
    return Table(
        title=f"Expected reading errors on {attention.chart.name}",
        headings=[
            *text_headings("bar"),
            *map(Heading, ("value", "length px", "error", "of its length")),
        ],
        rows=rows,
        notes=[BAR_NOTE] if with_note else [],
    )
