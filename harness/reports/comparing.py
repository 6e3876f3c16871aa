"""The tables of `harness compare`, which sets a model against others."""

from collections.abc import Sequence
from typing import Any

from harness.reports import describing
from harness.reports.tables import (
    Cell,
    Heading,
    Report,
    Row,
    Table,
    number,
    p_value,
    report_of,
    text_headings,
    with_interval,
)
from harness.store.comparisons import Difference, ModelComparison
from harness.store.shown import Entry


def comparison_report(comparisons: Sequence[ModelComparison]) -> Report:
    """Return a table for each part, with a row for each metric and each of the other models."""
    records = [
        _record(comparison, difference)
        for comparison in comparisons
        for difference in comparison.differences
    ]
    return report_of(lambda: map(_table, comparisons), records)


def _record(comparison: ModelComparison, difference: Difference) -> dict[str, Any]:
    first, second, part = comparison.first, difference.other, comparison.part
    metric = difference.metric.name
    return {
        "model": first.model,
        "other": second.model,
        "dataset": part.dataset.name,
        "part": part.name,
        "kind": part.dataset.kind,
        "protocol": comparison.protocol,
        "metric": metric,
        "mean": first.scores[metric].mean,
        "other_mean": second.scores[metric].mean,
        "difference": difference.summary.mean,
        "ci_low": difference.summary.ci_low,
        "ci_high": difference.summary.ci_high,
        "images": difference.summary.images,
        "p": difference.p,
        "better": difference.better.model if difference.better else None,
        "marks": describing.marks_text([first, second]),
        "p_holm": difference.p_holm,
    }


def _table(comparison: ModelComparison) -> Table:
    first, part = comparison.first, comparison.part
    is_adjusted = len(comparison.others) > 1
    rows = []
    for difference in comparison.differences:
        summary, metric, better = difference.summary, difference.metric, difference.better
        p_values = [difference.p, difference.p_holm] if is_adjusted else [difference.p]
        cells = [
            describing.metric_heading(metric).as_cell(),
            number(first.scores[metric.name].mean),
            describing.model_cell(difference.other),
            number(difference.other.scores[metric.name].mean),
            with_interval(summary.mean, summary.ci_low, summary.ci_high, "+.3f"),
            *map(p_value, p_values),
            _title_cell(better) if better else Cell("cannot tell"),
        ]
        rows.append(Row(cells))
    method = "Differences have 95% bootstrap intervals over images, and p is from a paired t-test."
    if is_adjusted:
        method += (
            " Holm's adjustment is over the models within each metric, and decides which is better."
        )
    first_cell = describing.model_cell(first)
    where = f"{describing.part_title(part)}, {comparison.protocol} protocol"
    return Table(
        title=f"{first_cell.text} against others on {where}",
        subtitle=f"{describing.conditions(part)}.",
        headings=[
            *text_headings("metric"),
            Heading(f"{first_cell.text} {first_cell.aside}".rstrip()),
            *text_headings("other"),
            *map(Heading, ["its mean", "difference", *(["p", "p Holm"] if is_adjusted else ["p"])]),
            *text_headings("better"),
        ],
        rows=rows,
        notes=[
            method,
            *describing.mark_notes([first, *comparison.others]),
            *describing.dataset_notes(part.dataset),
        ],
        citations=[part.dataset.citation],
    )


def _title_cell(entry: Entry) -> Cell:
    return describing.model_cell(entry)._replace(aside="", citation="")
