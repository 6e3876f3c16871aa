"""The tables that set visualizations against natural scenes, or any data set against another."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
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
    text_headings,
    with_error,
    with_interval,
)
from harness.stats.deltas import Delta
from harness.store.deltas import DomainPair
from harness.support.errors import some_of

SWAPS_SHOWN = 8
FIELDS = (
    *("natural_dataset", "visualization_dataset", "part", "kind", "protocol", *Delta._fields),
    *("kendall_tau", "overtaken_by", "marks", "shared_images"),
)


def deltas_report(pairs: Sequence[DomainPair]) -> Report:
    """Return the tables of each pair, and a record for each model and metric."""
    return Report(
        tables=lambda: [table for pair in pairs for table in pair_tables(pair)],
        fields=FIELDS,
        records=lambda: (record for pair in pairs for record in _records(pair)),
    )


def pair_title(pair: DomainPair) -> str:
    """Return a title such as "stockchart against osie"."""
    visualization = describing.dataset_title(pair.visualization.dataset)
    return f"{visualization} against {describing.dataset_title(pair.natural.dataset)}"


def second_name(pair: DomainPair) -> str:
    """Return what to call the side on which a positive delta is better."""
    return "visualizations" if pair.is_across_domains else pair.visualization.dataset.name


def pair_tables(pair: DomainPair) -> list[Table]:
    """Return the table of a pair's deltas and, with two models or more, that of their order."""
    models = {delta.model for delta in pair.deltas if not pair.is_reference(delta.model)}
    if len(models) < 2:
        return [_deltas_table(pair)]
    return [_deltas_table(pair), _order_table(pair)]


def _records(pair: DomainPair) -> Iterator[tuple[Any, ...]]:
    natural, visualization = pair.natural.dataset, pair.visualization.dataset
    kind = natural.kind if natural.kind == visualization.kind else "mixed"
    where = (natural.name, visualization.name, pair.natural.name, kind, pair.protocol)
    taus = {}
    overtaken_by = defaultdict(list)
    for change in pair.order_changes:
        taus[change.metric] = change.kendall_tau
        for ahead_on_scenes, ahead_on_charts in change.swaps:
            overtaken_by[ahead_on_scenes, change.metric].append(ahead_on_charts)
    marks = {model: describing.marks_text(entries) for model, entries in pair.entries.items()}
    for delta in pair.deltas:
        overtakers = " ".join(overtaken_by[delta.model, delta.metric])
        yield (
            *where,
            *delta,
            taus.get(delta.metric),
            overtakers,
            marks[delta.model],
            pair.shared_images,
        )


def _deltas_table(pair: DomainPair) -> Table:
    names = {model: describing.model_cell(*entries) for model, entries in pair.entries.items()}
    references_last = sorted(pair.deltas, key=lambda delta: pair.is_reference(delta.model))
    rows = []
    for metric in pair.metrics:
        label = describing.metric_heading(metric).as_cell()
        for delta in references_last:
            if delta.metric == metric.name:
                cells = [label, names[delta.model], *_numeric_cells(delta)]
                rows.append(Row(cells, delta.model, muted=pair.is_reference(delta.model)))
    parts = (pair.natural, pair.visualization)
    all_entries = (entry for entries in pair.entries.values() for entry in entries)
    return Table(
        title=f"{pair_title(pair)}, {pair.natural.name} parts, {pair.protocol} protocol",
        subtitle=" ".join(f"{part.dataset.name}: {describing.conditions(part)}." for part in parts),
        headings=[*text_headings("metric", "model"), *_numeric_headings(pair)],
        rows=rows,
        citations=[part.dataset.citation for part in parts],
        notes=[
            _legend(pair),
            *describing.mark_notes(all_entries),
            *describing.dataset_notes(pair.natural.dataset),
            *describing.dataset_notes(pair.visualization.dataset),
        ],
    )


def _legend(pair: DomainPair) -> str:
    test = "Welch's test"
    if pair.shared_images > 1:
        test = f"a t-test that is paired on the {pair.shared_images:,} images that both sets have"
    return (
        "Means ± standard errors, with EMD in degrees. Glass's delta (with its 95% interval), the "
        "percent difference and the delta of the shares are positive where a model is better on "
        f"{second_name(pair)}. p is from {test}, and Holm's adjustment covers all the models' "
        "rows. A share says how far a model gets from the centre prior (0) to the humans (1). A "
        "dash marks a withheld value: a percentage of a mean near zero, or a share where the "
        "humans are not clearly above the prior."
    )


def _numeric_headings(pair: DomainPair) -> list[Heading]:
    if pair.is_across_domains:
        means = ["natural", "visualization"]
        shares = ["share nat.", "share vis."]
    else:
        means = [pair.natural.dataset.name, pair.visualization.dataset.name]
        shares = ["share 1st", "share 2nd"]
    return [Heading(text) for text in (*means, "p", "p Holm", "Glass", "percent", *shares, "delta")]


def _numeric_cells(delta: Delta) -> list[Cell]:
    return [
        with_error(delta.natural_mean, delta.natural_sem),
        with_error(delta.visualization_mean, delta.visualization_sem),
        p_value(delta.p),
        p_value(delta.p_holm),
        with_interval(delta.glass_delta, delta.glass_low, delta.glass_high, "+.2f"),
        number(delta.percent / 100, "+.1%"),
        number(delta.natural_share, ".2f"),
        number(delta.visualization_share, ".2f"),
        number(delta.share_delta, "+.2f"),
    ]


def _order_table(pair: DomainPair) -> Table:
    rows = []
    for metric, change in zip(pair.metrics, pair.order_changes, strict=True):
        swaps = (f"{on_charts} passes {on_scenes}" for on_scenes, on_charts in change.swaps)
        cells = [
            Cell(metric.label),
            number(change.kendall_tau, "+.2f"),
            Cell(some_of(swaps, SWAPS_SHOWN) or "none"),
        ]
        rows.append(Row(cells))
    return Table(
        title=f"Does the order of the models change? {pair_title(pair)}",
        headings=[
            *text_headings("metric"),
            Heading("Kendall's tau"),
            *text_headings(f"swaps on {second_name(pair)}"),
        ],
        rows=rows,
        notes=["Tau is +1 where the order by mean score is the same on both data sets."],
    )
