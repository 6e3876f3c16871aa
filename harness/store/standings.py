"""Reading leaderboards. All ranks come from the view `standings` in db/views.sql."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection

from harness.core.choices import ProtocolName
from harness.core.records import StoredPart
from harness.scoring.protocols import find_metric, metrics_of
from harness.scoring.registry import Metric
from harness.stats.significance import ALPHA, paired_p
from harness.stats.summary import Summary
from harness.store.bulk import with_nans
from harness.store.database import rows
from harness.store.shown import Entry, entries_on, image_scores_of

if TYPE_CHECKING:
    from harness.triangles.maps import EdgeAgreement

DEFAULT_METRIC = "nss"


class Standing(NamedTuple):
    """A model's place on a leaderboard, and the mean score that earned it."""

    rank: int | None
    mean: float


Ranks = dict[tuple[str, str], Standing]
"""Each standing, by the model's name and the part's label."""


@dataclass(frozen=True)
class Board:
    """A part's leaderboard under one protocol, best first."""

    part: StoredPart
    protocol: ProtocolName
    ranked_by: Metric
    entries: list[Entry]
    chosen_metrics: Sequence[Metric] = ()

    @property
    def metrics(self) -> list[Metric]:
        """The columns to show: those that were chosen, or else all that a model's row has."""
        if self.chosen_metrics:
            return list(self.chosen_metrics)
        models = [entry for entry in self.entries if not entry.is_reference] or self.entries
        names = {name for entry in models for name in entry.scores}
        return [metric for metric in metrics_of(self.protocol) if metric.name in names]


@dataclass(frozen=True)
class TriangleBoard:
    """A part's leaderboard of triangle errors, best first."""

    part: StoredPart
    entries: list[Entry]
    edges: dict[str, dict[str, "EdgeAgreement"]]
    """For each model, how well it predicts people's errors on each edge."""

    @property
    def has_figures(self) -> bool:
        """Whether any edge has a result, which one with too few bars does not."""
        gaps = [edge.gap_px for row in self.edges.values() for edge in row.values()]
        return not all(map(math.isnan, gaps))


def default_ranking(shown: Sequence[Metric]) -> str:
    """Return the name of the metric to rank by: NSS, unless only other metrics are shown."""
    names = [metric.name for metric in shown]
    return DEFAULT_METRIC if not names or DEFAULT_METRIC in names else names[0]


def read_board(
    db: Connection,
    part: StoredPart,
    protocol: ProtocolName,
    metric_name: str = DEFAULT_METRIC,
    unlisted: bool = False,
    models: Collection[str] = (),
    metrics: Sequence[Metric] = (),
) -> Board:
    """Return a part's leaderboard, ranked by this metric, with the ties between neighbours.

    If `models` are named, it has only their rows, with the ranks that they have among all.
    """
    metric = find_metric(protocol, metric_name)
    entries = _ranked(
        db, entries_on(db, part, protocol, unlisted, models), part, protocol, metric.name
    )
    competitors = [entry for entry in entries if entry.rank]
    scores = image_scores_of(db, competitors, protocol, metric.name)
    for above, entry in pairwise(competitors):
        differs = paired_p(scores[above.model], scores[entry.model]) < ALPHA
        entry.tied_with_above = not differs
    return Board(part, protocol, metric, entries, metrics)


def read_triangle_board(
    db: Connection, part: StoredPart, unlisted: bool = False, models: Collection[str] = ()
) -> TriangleBoard:
    """Return the leaderboard of a part that has bars, ranked by the gap on the ruler edge."""
    from harness.triangles.maps import EdgeAgreement

    entries = entries_on(db, part, ProtocolName.MIT, unlisted, models)
    found = db.exec_driver_sql(
        f"""SELECT model, {", ".join(EdgeAgreement._fields)}
            FROM current_entries JOIN edge_agreements USING (evaluation_id) WHERE part_id = ?""",
        (part.id,),
    )
    edges: dict[str, dict[str, EdgeAgreement]] = defaultdict(dict)
    for model, *values in found:
        agreement = EdgeAgreement._make(with_nans(values))
        edges[model][agreement.edge] = agreement
    return TriangleBoard(part, _ranked(db, entries, part, "triangles", "gap_px"), edges)


def read_categories(db: Connection, board: Board) -> dict[tuple[str, str, str], Summary]:
    """Return the summaries of a board's rows by model, metric and category."""
    found = db.exec_driver_sql(
        f"""SELECT model, metric, category, {", ".join(Summary._fields)}
            FROM current_entries CROSS JOIN summaries USING (evaluation_id)
            WHERE part_id = ? AND protocol = ? AND category > ''""",
        (board.part.id, board.protocol),
    )
    return {tuple(row[:3]): Summary._make(with_nans(row[3:])) for row in found}


def all_ranks(db: Connection) -> Ranks:
    """Return every listed row's standing on the default leaderboards."""
    found = rows(
        db,
        "SELECT * FROM leaderboard WHERE protocol = :protocol AND metric = :metric",
        protocol=ProtocolName.MIT,
        metric=DEFAULT_METRIC,
    )
    ranks = {}
    for row in found:
        label = f"{row['dataset']}:{row['part']}"
        ranks[row["model"], label] = Standing(row["rank"], row["mean"])
    return ranks


def _ranked(
    db: Connection, entries: list[Entry], part: StoredPart, protocol: str, metric: str
) -> list[Entry]:
    """Give the entries their ranks, and return them best first.

    Those without this score follow the others, and those that were trained on the part come last.
    """
    found = db.exec_driver_sql(
        """SELECT id, rank FROM standings
           WHERE dataset = ? AND part = ? AND protocol = ? AND metric = ?
           ORDER BY lowest_first, model != 'humans', model""",
        (part.dataset.name, part.name, protocol, metric),
    )
    unplaced = {entry.id: entry for entry in entries}
    placed = []
    for entry_id, rank in found:
        if entry := unplaced.pop(entry_id, None):
            entry.rank = rank
            placed.append(entry)
    return sorted([*placed, *unplaced.values()], key=lambda entry: entry.trained_on_part)
