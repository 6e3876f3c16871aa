"""The table of `harness leaderboard overall`, which ranks the models across data sets."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from harness.core.choices import Domain
from harness.reports import describing
from harness.reports.leaderboard import rank_cell
from harness.reports.tables import (
    NO_VALUE,
    Cell,
    Heading,
    Report,
    Row,
    Table,
    text_headings,
    with_interval,
)
from harness.store.overall import ALL_DOMAINS, OverallBoard, Share

HEADINGS = {ALL_DOMAINS: "overall", Domain.NATURAL: "scenes", Domain.VISUALIZATION: "charts"}
FIELDS = (
    *("model", "part", "kind", "domain", "protocol", "metric", "share", "ci_low", "ci_high"),
    *("rank", "datasets", "missing_datasets", "marks"),
)


def overall_report(boards: Sequence[OverallBoard]) -> Report:
    """Return a table for each board, and a record for each model and domain."""

    def records() -> Iterator[tuple[Any, ...]]:
        for board in boards:
            for one in (share for shares in board.models for share in shares.values()):
                where = (board.part, board.kind, one.domain, board.protocol, board.metric.name)
                figures = (one.share, one.ci_low, one.ci_high, one.rank)
                counts = (one.datasets, one.missing_datasets)
                yield (one.model, *where, *figures, *counts, ", ".join(one.marks))

    return Report(
        lambda: [overall_table(board) for board in boards if board.models], FIELDS, records
    )


def with_models(board: OverallBoard, models: Collection[str]) -> OverallBoard:
    """Return the board with only these models' rows, or with all if none is named."""
    kept = [shares for shares in board.models if not models or shares[ALL_DOMAINS].model in models]
    return replace(board, models=kept)


def overall_table(board: OverallBoard) -> Table:
    """Return a row for each model, with its share overall and in each domain that has a set."""
    domains = [domain for domain in HEADINGS if any(domain in shares for shares in board.models)]
    totals = [shares[ALL_DOMAINS] for shares in board.models]
    sets = totals[0].datasets + totals[0].missing_datasets
    notes = [
        f"A share is how far a model's {board.metric.label} gets from the centre prior's (0) to "
        "people's (1). These are means over the sets, with 95% intervals. A set counts unless it "
        "is derived, or its people are not clearly above its prior."
    ]
    if any(total.missing_datasets for total in totals):
        notes.append("A model gets no share over sets that it lacks or was trained on.")
    notes += describing.explained({mark for total in totals for mark in total.marks})
    where = f"{board.part} parts, {board.protocol} protocol"
    return Table(
        title=f"Overall{describing.KINDS[board.kind]}, {where}",
        subtitle=f"{sets:,} data {'set' if sets == 1 else 'sets'} of equal weight.",
        headings=[
            Heading("#"),
            *text_headings("model"),
            *(Heading(HEADINGS[domain], higher_is_better=True) for domain in domains),
        ],
        rows=[_row(shares, domains) for shares in board.models],
        notes=notes,
    )


def _row(shares: dict[str, Share], domains: Sequence[str]) -> Row:
    total = shares[ALL_DOMAINS]
    marks = total.marks
    if total.missing_datasets:
        marks.append(f"lacks {total.missing_datasets} of the sets")
    rank = rank_cell(total.rank, total.is_reference)
    name = describing.titled_cell(
        total.model, total.model if total.is_reference else total.title, marks
    )
    cells = [rank, name, *(_share_cell(shares.get(domain)) for domain in domains)]
    return Row(cells, total.model, muted=total.is_reference, isolated=bool(total.isolated))


def _share_cell(share: Share | None) -> Cell:
    """Return a share with its interval. A domain's also has the model's rank there."""
    if share is None or share.share is None:
        return Cell(NO_VALUE)
    low, high = (math.nan if bound is None else bound for bound in (share.ci_low, share.ci_high))
    cell = with_interval(share.share, low if low < high else math.nan, high, ".2f")
    if share.domain != ALL_DOMAINS and share.rank:
        return cell._replace(aside=f"{cell.aside} #{share.rank}".lstrip())
    return cell
