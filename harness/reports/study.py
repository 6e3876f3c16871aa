"""The tables of `harness study`: each pair's deltas, and then all pairs side by side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from harness.reports import describing
from harness.reports.deltas import deltas_report
from harness.reports.tables import (
    NO_VALUE,
    Cell,
    Heading,
    Report,
    Row,
    Table,
    text_headings,
    with_error,
)
from harness.stats.findings import Verdict, check_findings
from harness.store.deltas import DomainPair
from harness.store.shown import Entry


def study_report(pairs: Sequence[DomainPair]) -> Report:
    """Return the report of the deltas, with tables of all mean scores and the paper's findings."""
    deltas = deltas_report(pairs)
    return replace(
        deltas, tables=lambda: [*deltas.tables(), _scores_table(pairs), *_findings_tables(pairs)]
    )


def _scores_table(pairs: Sequence[DomainPair]) -> Table:
    """Return the mean scores, with a column for each data set."""
    columns: dict[str, dict[tuple[str, str], Cell]] = {}
    for pair in pairs:
        columns[pair.natural.dataset.name] = {
            (delta.model, delta.metric): with_error(delta.natural_mean, delta.natural_sem)
            for delta in pair.deltas
        }
    for pair in pairs:
        columns[pair.visualization.dataset.name] = {
            (delta.model, delta.metric): with_error(
                delta.visualization_mean, delta.visualization_sem
            )
            for delta in pair.deltas
        }
    entries: dict[str, list[Entry]] = defaultdict(list)
    for pair in pairs:
        for delta in pair.deltas:
            entries[delta.model] += pair.entries[delta.model]
    models = sorted(entries, key=lambda model: (entries[model][0].is_reference, model))

    rows = []
    for metric in pairs[0].metrics:
        label = describing.metric_heading(metric).as_cell()
        for model in models:
            scores = [cells.get((model, metric.name), Cell(NO_VALUE)) for cells in columns.values()]
            name = describing.model_cell(*entries[model])
            rows.append(Row([label, name, *scores], model, muted=entries[model][0].is_reference))
    return Table(
        title="Mean scores on every set",
        headings=[*text_headings("metric", "model"), *map(Heading, columns)],
        rows=rows,
        notes=["Means ± standard errors on the held-out parts, with EMD in degrees."],
    )


def _findings_tables(pairs: Sequence[DomainPair]) -> list[Table]:
    """Return the table of the paper's findings, or none unless the study has its three models."""
    verdicts_by_pair = [check_findings(pair.deltas) for pair in pairs]
    if not all(verdicts_by_pair):
        return []
    rows = [
        Row([Cell(verdicts[0].finding), *map(_verdict_cell, verdicts), Cell(_holds_on(verdicts))])
        for verdicts in zip(*verdicts_by_pair, strict=True)
    ]
    names = [f"{pair.visualization.dataset.name} / {pair.natural.dataset.name}" for pair in pairs]
    table = Table(
        title="Do the findings of Haass, Wilson, Matzen and Divis (2016) hold?",
        headings=[*text_headings("finding"), *map(Heading, names), *text_headings("holds on")],
        rows=rows,
        notes=[
            "A cell counts the models or metrics for which the finding is true. As in the paper, a "
            "difference counts if p is below 0.05, without adjustment. With few images, a real "
            "difference may go unnoticed."
        ],
    )
    return [table]


def _verdict_cell(verdict: Verdict) -> Cell:
    return Cell(f"{verdict.true_statements} of {verdict.statements}")


def _holds_on(verdicts: Sequence[Verdict]) -> str:
    holding = sum(verdict.true_statements == verdict.statements for verdict in verdicts)
    if holding == len(verdicts):
        return "every pair"
    return f"{holding} of {len(verdicts)} pairs" if holding else "no pair"
