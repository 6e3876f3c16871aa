"""The tables of `harness leaderboard --by category`, which have a column for each category."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.reports.leaderboard import score_cell, scores_table
from harness.reports.tables import Heading, Report, Table
from harness.scoring.registry import Metric
from harness.stats.summary import Summary
from harness.store.standings import Board

FIELDS = ("model", "dataset", "part", "category", "protocol", "metric", *Summary._fields, "marks")

CategoryScores = Mapping[tuple[str, str, str], Summary]
"""The summaries on one part, by model, metric and category."""


def categories_report(boards: Sequence[tuple[Board, CategoryScores]], intervals: bool) -> Report:
    """Return a table for each part that has categories, and for each chosen or ranking metric."""
    chosen = [
        (board, scores, metric)
        for board, scores in boards
        if scores and board.entries
        for metric in board.chosen_metrics or [board.ranked_by]
    ]
    return Report(
        tables=lambda: [_table(*choice, intervals) for choice in chosen],
        fields=FIELDS,
        records=lambda: (record for choice in chosen for record in _records(*choice)),
    )


def _categories(scores: CategoryScores) -> list[str]:
    return sorted({category for _, _, category in scores})


def _records(board: Board, scores: CategoryScores, metric: Metric) -> Iterator[tuple[Any, ...]]:
    categories = _categories(scores)
    for entry in board.entries:
        for category in categories:
            if summary := scores.get((entry.model, metric.name, category)):
                where = (board.part.dataset.name, board.part.name, category, board.protocol)
                yield (entry.model, *where, metric.name, *summary, ", ".join(entry.marks))


def _table(board: Board, scores: CategoryScores, metric: Metric, intervals: bool) -> Table:
    categories = _categories(scores)
    headings = [Heading(name, higher_is_better=metric.higher_is_better) for name in categories]
    cells = [
        [score_cell(scores.get((entry.model, metric.name, name)), intervals) for name in categories]
        for entry in board.entries
    ]
    table = scores_table(board, headings, cells, intervals)
    table.title = f"{metric.label} by category: {table.title}"
    return table
