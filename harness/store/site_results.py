"""Reading everything that the site shows, from a connection that holds only what is publishable."""

import json
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from harness.core.choices import Kind, Output, PartName, ProtocolName
from harness.core.records import StoredPart
from harness.scoring.protocols import find_metric
from harness.stats.summary import Summary
from harness.store.bulk import with_nans
from harness.store.database import rows
from harness.store.datasets import current_parts
from harness.store.deltas import DomainPair, read_pairs
from harness.store.overall import OverallBoard, read_overall
from harness.store.publishing import withheld_parts
from harness.store.shown import run_marks
from harness.store.standings import (
    DEFAULT_METRIC,
    Board,
    TriangleBoard,
    read_board,
    read_triangle_board,
)

CategoryScores = dict[str, dict[str, Summary]]
"""The summaries of one model on one part, by category and then by metric."""


@dataclass(frozen=True)
class EntryDetails:
    """An entry, current or replaced, with its model's version and its run."""

    id: int
    recorded_at: str
    trained_on_part: bool
    nss: float | None

    name: str
    version: str
    title: str
    team: str | None
    origin: str
    output: Output
    trained_on: list[str]
    citation: str
    licence: str
    paper_url: str
    code_url: str

    dataset: str
    dataset_version: int
    kind: Kind
    part: str
    images: int

    # These are None for reference rows, and most of them for precomputed maps too.
    device: str | None
    isolated: bool | None
    seconds: float | None
    image_id: str | None
    harness_version: str | None

    @property
    def marks(self) -> list[str]:
        """The caveats that follow from how its maps were made."""
        return run_marks(self.origin, bool(self.isolated), self.trained_on_part)


class Cost(NamedTuple):
    """A model's mean wall time for one held-out image on one device, with its start-up."""

    model: str
    device: str
    seconds_per_image: float


@dataclass(frozen=True)
class SiteResults:
    """The results on the site. Deltas and triangle errors are those of the held-out parts."""

    parts: list[StoredPart]
    withheld: list[StoredPart]
    overall: dict[ProtocolName, list[OverallBoard]]
    costs: list[Cost]
    boards: dict[tuple[StoredPart, ProtocolName], Board]
    pairs: dict[ProtocolName, list[DomainPair]]
    triangle_boards: list[TriangleBoard]
    history: list[EntryDetails]
    """Every entry, the newest first."""
    categories: dict[tuple[str, str, str], CategoryScores]
    """The categories' scores, by the model's name, the part's label and the protocol."""
    open_image_scores: int
    """How many per-image scores the open parts have."""


def read_site_results(db: Connection) -> SiteResults:
    """Return all that the site shows. `db` must come from `publishable_results`."""
    parts = current_parts(db)
    held_out = [part for part in parts if part.name is PartName.HELD_OUT]
    open_scores = db.exec_driver_sql("SELECT total(images) FROM leaderboard WHERE part = 'open'")
    return SiteResults(
        parts=parts,
        withheld=withheld_parts(db),
        overall={
            protocol: read_overall(
                db, PartName.HELD_OUT, protocol, find_metric(protocol, DEFAULT_METRIC)
            )
            for protocol in ProtocolName
        },
        costs=_costs(db),
        boards={
            (part, protocol): read_board(db, part, protocol)
            for part in parts
            for protocol in ProtocolName
        },
        pairs={protocol: read_pairs(db, held_out, protocol) for protocol in ProtocolName},
        triangle_boards=[read_triangle_board(db, part) for part in held_out if part.bars],
        history=_history(db),
        categories=_categories(db),
        open_image_scores=int(open_scores.scalar_one()),
    )


def _costs(db: Connection) -> list[Cost]:
    found = db.exec_driver_sql(
        """SELECT model, device, sum(seconds) / sum(seconds / seconds_per_image) FROM runs
           WHERE is_current AND part = 'held-out' AND seconds > 0
             AND dataset IN (SELECT name FROM current_datasets WHERE parent IS NULL)
           GROUP BY model, device"""
    )
    return list(map(Cost._make, found))


def _history(db: Connection) -> list[EntryDetails]:
    found = rows(
        db,
        """SELECT e.id, e.recorded_at, e.trained_on_part, s.mean AS nss,
                  m.name, m.version, m.title, l.team, m.origin, m.output, m.trained_on,
                  m.citation, m.licence, m.paper_url, m.code_url,
                  d.name AS dataset, d.version AS dataset_version, d.kind, p.name AS part, p.images,
                  r.device, r.isolated, r.seconds, r.image_id, r.harness_version
           FROM entries e
           JOIN model_versions m ON m.id = e.model_version_id
           JOIN parts p ON p.id = e.part_id
           JOIN datasets d ON d.id = p.dataset_id
           JOIN evaluations v ON v.id = e.evaluation_id
           LEFT JOIN listings l ON l.model = m.name
           LEFT JOIN predictions r ON r.id = v.prediction_id
           LEFT JOIN summaries s ON s.evaluation_id = v.id
               AND s.category = '' AND s.protocol = 'mit' AND s.metric = 'nss'
           ORDER BY e.id DESC""",
    )
    for row in found:
        row["output"] = Output(row["output"])
        row["kind"] = Kind(row["kind"])
        row["trained_on"] = json.loads(row["trained_on"])
    return [EntryDetails(**row) for row in found]


def _categories(db: Connection) -> dict[tuple[str, str, str], CategoryScores]:
    found = db.exec_driver_sql(
        f"""SELECT model, dataset || ':' || part, protocol, category, metric,
                   {", ".join(Summary._fields)}
            FROM category_scores"""
    )
    categories: dict[tuple[str, str, str], CategoryScores] = defaultdict(dict)
    for model, label, protocol, category, metric, *summary in found:
        by_metric = categories[model, label, protocol].setdefault(category, {})
        by_metric[metric] = Summary._make(with_nans(summary))
    return dict(categories)
