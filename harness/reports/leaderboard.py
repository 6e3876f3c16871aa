"""The tables of the leaderboards of scores."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from harness.reports import describing
from harness.reports.tables import (
    NO_VALUE,
    Cell,
    Heading,
    Report,
    Row,
    Table,
    text_headings,
    with_error,
    with_interval,
)
from harness.scoring.registry import Metric
from harness.stats.summary import Summary
from harness.store.shown import Entry
from harness.store.standings import Board

FIELDS = (
    *("model", "dataset", "part", "domain", "kind", "protocol", "metric", *Summary._fields),
    *("rank", "ranked_by", "tied_with_above", "origin", "isolated", "marks"),
)
NEIGHBOURS = 3
NO_SCORE = Summary(math.nan, math.nan, math.nan, math.nan, 0)


def leaderboard_report(boards: Sequence[Board], intervals: bool = False) -> Report:
    """Return a table for each board, with standard errors or else with 95% `intervals`."""

    def tables() -> list[Table]:
        return [board_table(board, intervals) for board in boards if board.entries]

    def records() -> Iterator[tuple[Any, ...]]:
        for board in boards:
            info = board.part.dataset
            where = (info.name, board.part.name, info.domain, info.kind, board.protocol)
            for entry in board.entries:
                standing = (entry.rank, board.ranked_by.name, entry.tied_with_above)
                provenance = (entry.origin, entry.isolated, ", ".join(entry.marks))
                for metric in [metric.name for metric in board.chosen_metrics] or entry.scores:
                    if summary := entry.scores.get(metric):
                        yield (entry.model, *where, metric, *summary, *standing, *provenance)

    return Report(tables, FIELDS, records)


def rows_near(board: Board, model: str) -> Board:
    """Return the board with only this model, its neighbours, the leader and the reference rows."""
    entries = [entry for entry in board.entries if entry.listed or entry.model == model]
    names = [entry.model for entry in entries]
    own_place = names.index(model) if model in names else 0
    kept = [
        entry
        for place, entry in enumerate(entries)
        if abs(place - own_place) <= NEIGHBOURS or entry.is_reference or entry.rank == 1
    ]
    return replace(board, entries=kept)


def board_table(board: Board, intervals: bool = False) -> Table:
    """Return one leaderboard's table, with a row for each model and a column for each metric."""
    metrics = board.metrics
    cells = [score_cells(entry.scores, metrics, intervals) for entry in board.entries]
    return scores_table(board, list(map(describing.metric_heading, metrics)), cells, intervals)


def scores_table(
    board: Board, headings: Sequence[Heading], cells: Sequence[list[Cell]], intervals: bool
) -> Table:
    """Return a table of a board's rows, given the headings of its scores and each entry's cells."""
    _mark_best(board.entries, headings, cells)
    uncertainty = "with 95% intervals" if intervals else "± standard errors"
    notes = [f"Means over images, {uncertainty}. Ranked by {board.ranked_by.label}."]
    if any(entry.tied_with_above for entry in board.entries):
        notes.append("≈ cannot be told apart from the model ranked above it (paired test, 5%).")
    notes += describing.mark_notes(board.entries)
    notes += describing.dataset_notes(board.part.dataset)
    return Table(
        title=f"{describing.part_title(board.part)}, {board.protocol} protocol",
        subtitle=f"{describing.conditions(board.part)}; version {board.part.version}.",
        headings=[Heading("#"), *text_headings("model"), *headings],
        rows=list(map(entry_row, board.entries, cells)),
        notes=notes,
        citations=[board.part.dataset.citation],
    )


def _mark_best(
    entries: Sequence[Entry], headings: Sequence[Heading], cells: Sequence[list[Cell]]
) -> None:
    """Mark each column's best score among the competing models, and any that prints the same."""
    competing = [row for entry, row in zip(entries, cells, strict=True) if entry.competes]
    for column, heading in enumerate(headings):
        scored = {row[column].value: row[column].text for row in competing}
        values = [value for value in scored if value is not None]
        if len(competing) < 2 or not values:
            continue
        best_text = scored[max(values) if heading.higher_is_better else min(values)]
        for row in competing:
            if row[column].text == best_text:
                row[column] = row[column]._replace(is_best=True)


def entry_row(entry: Entry, cells: Iterable[Cell]) -> Row:
    """Return a leaderboard's row: the entry's rank and name, and then these cells."""
    rank = rank_cell(entry.rank, entry.is_reference, entry.tied_with_above)
    return Row(
        [rank, describing.model_cell(entry), *cells],
        model=entry.model,
        muted=entry.is_reference,
        apart=bool(entry.trained_on_part),
        isolated=bool(entry.isolated),
    )


def score_cells(
    scores: dict[str, Summary], metrics: Sequence[Metric], intervals: bool
) -> list[Cell]:
    """Return a cell for each metric, with a dash where there is no score."""
    return [score_cell(scores.get(metric.name), intervals) for metric in metrics]


def score_cell(score: Summary | None, intervals: bool) -> Cell:
    """Return the cell of a mean with its interval or its standard error, or a dash for none."""
    score = score or NO_SCORE
    if intervals:
        return with_interval(score.mean, score.ci_low, score.ci_high)
    return with_error(score.mean, score.sem)


def rank_cell(rank: int | None, is_reference: bool, tied_with_above: bool = False) -> Cell:
    """Return the cell of a rank. It is empty for a reference row."""
    if rank is None:
        return Cell("" if is_reference else NO_VALUE)
    tie = "≈" if tied_with_above else ""
    return Cell(f"{tie}{rank}", value=rank)
