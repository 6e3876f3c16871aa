"""The tables of the leaderboards of triangle errors."""

from collections.abc import Iterator, Sequence
from typing import Any

from harness.reports import describing
from harness.reports.leaderboard import entry_row
from harness.reports.tables import Cell, Heading, Report, Table, number, text_headings
from harness.store.shown import Entry
from harness.store.standings import TriangleBoard

EDGES = {"ruler": "ruler edge", "length": "bar length"}
# For each field of an edge's agreement, its heading and its format. The gap ranks the models, so it
# comes first, where a narrow screen shows it.
MEASURES = {
    "gap_px": (Heading("gap px", higher_is_better=False), ".1f"),
    "found_share": (Heading("found", higher_is_better=True), ".0%"),
    "mean_error_px": (Heading("error px"), ".1f"),
    "rank_correlation": (Heading("rho", higher_is_better=True), "+.2f"),
}
COLUMNS = [(edge, measure) for edge in EDGES for measure in MEASURES]
FIELDS = ("model", "dataset", "part", "kind", "metric", "value", "bars", "rank", "marks")
LEGEND = (
    "Each edge is judged on the bars where the human density has that edge's clusters. Found is "
    "the share of those bars on which the model's map has them too, and error is the mean error "
    "that it predicts there. Gap is its mean distance from the error that the human density "
    "predicts, and rho is Spearman's correlation of the two. A bar without clusters counts as the "
    "largest gap possible. Ranked by the ruler edge's gap. A dash marks a value that is undefined "
    "or, on the site, rests on too few bars."
)


def triangles_report(boards: Sequence[TriangleBoard]) -> Report:
    """Return a table for each board that has any entries."""

    def records() -> Iterator[tuple[Any, ...]]:
        for board in boards:
            where = (board.part.dataset.name, board.part.name, board.part.dataset.kind)
            for entry in board.entries:
                standing = (entry.rank, ", ".join(entry.marks))
                for edge, measure in COLUMNS:
                    agreement = board.edges[entry.model][edge]
                    result = (f"{edge}_{measure}", getattr(agreement, measure), agreement.bars)
                    yield (entry.model, *where, *result, *standing)

    return Report(lambda: [_table(board) for board in boards if board.entries], FIELDS, records)


def _table(board: TriangleBoard) -> Table:
    headings = [Heading("#"), *text_headings("model")]
    for edge, measure in COLUMNS:
        heading, _ = MEASURES[measure]
        headings.append(heading._replace(text=f"{edge} {heading.text}"))
    # The bars that count depend only on the human density, so they are the same in every row.
    edges = board.edges[board.entries[0].model]
    counts = " and ".join(f"{edges[edge].bars} for the {name}" for edge, name in EDGES.items())
    return Table(
        title=f"Triangle errors on {describing.part_title(board.part)}",
        subtitle=f"{board.part.bars:,} bars. The human density has clusters on {counts}.",
        headings=headings,
        rows=[entry_row(entry, _cells(board, entry)) for entry in board.entries],
        notes=[
            LEGEND,
            *describing.mark_notes(board.entries),
            *describing.dataset_notes(board.part.dataset),
        ],
    )


def _cells(board: TriangleBoard, entry: Entry) -> Iterator[Cell]:
    for edge, measure in COLUMNS:
        _, spec = MEASURES[measure]
        yield number(getattr(board.edges[entry.model][edge], measure), spec)
