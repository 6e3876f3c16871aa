"""Storing and reading the deltas between each visualization set and each natural one.

They are worked out here, once, whenever a pair's entries change. Reports and views only read them.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from sqlalchemy import Connection, delete, insert, select

from harness.core.choices import Domain, ProtocolName
from harness.core.records import StoredPart
from harness.scoring.protocols import metrics_of
from harness.scoring.registry import Metric
from harness.stats.deltas import Delta, OrderChange, domain_deltas, order_change
from harness.stats.significance import Overlap
from harness.stats.summary import Summary
from harness.store.bulk import insert_rows, with_nans
from harness.store.database import Database, rows
from harness.store.datasets import current_parts
from harness.store.schema import delta_pairs, delta_rows
from harness.store.shown import Entry, entries_on
from harness.support.digests import digest

PartPair = tuple[StoredPart, StoredPart]
"""A natural part, and then a visualization part."""


@dataclass(frozen=True)
class DomainPair:
    """The deltas between a natural part and a visualization part, under one protocol.

    For two sets that the user chose, `natural` is the first and `visualization` the second.
    """

    natural: StoredPart
    visualization: StoredPart
    protocol: ProtocolName
    deltas: list[Delta]
    entries: dict[str, list[Entry]]
    """Each model's entries on the two parts."""
    shared_images: int = 0
    """How many pictures both parts have. The tests are paired on those."""

    @property
    def is_across_domains(self) -> bool:
        """Whether it really sets visualizations against natural scenes."""
        domains = (self.natural.dataset.domain, self.visualization.dataset.domain)
        return domains == (Domain.NATURAL, Domain.VISUALIZATION)

    def with_metrics(self, metrics: Sequence[Metric]) -> "DomainPair":
        """Return the pair with only these metrics' deltas, or with all if none is given."""
        names = {metric.name for metric in metrics}
        kept = [delta for delta in self.deltas if not names or delta.metric in names]
        return replace(self, deltas=kept)

    def is_reference(self, model: str) -> bool:
        """Return whether this row is the centre prior or the humans."""
        return self.entries[model][0].is_reference

    @cached_property
    def metrics(self) -> list[Metric]:
        """The metrics that at least one model has on both parts."""
        names = {delta.metric for delta in self.deltas if not self.is_reference(delta.model)}
        return [metric for metric in metrics_of(self.protocol) if metric.name in names]

    @cached_property
    def order_changes(self) -> list[OrderChange]:
        """How the models' order differs between the parts, for each of the `metrics`."""
        trained = {
            model
            for model, entries in self.entries.items()
            if any(entry.trained_on_part for entry in entries)
        }
        ranked = [delta for delta in self.deltas if delta.model not in trained]
        return [
            order_change(metric.name, ranked, metric.higher_is_better) for metric in self.metrics
        ]


def default_pairs(parts: Sequence[StoredPart]) -> list[PartPair]:
    """Return the pairs of parts that have deltas. Gaze, mouse and simulated data never mix."""
    naturals = [part for part in parts if part.dataset.domain is Domain.NATURAL]
    visualizations = [part for part in parts if part.dataset.domain is Domain.VISUALIZATION]
    return [
        (natural, visualization)
        for natural, visualization in product(naturals, visualizations)
        if natural.name == visualization.name and natural.dataset.kind == visualization.dataset.kind
    ]


def read_pairs(
    db: Connection, parts: Sequence[StoredPart], protocol: ProtocolName
) -> list[DomainPair]:
    """Return the stored deltas between these parts, for each pair on which a model has both."""
    shown = {part: entries_on(db, part, protocol) for part in parts}
    pairs = []
    for natural, visualization in default_pairs(parts):
        entries = shown[natural] + shown[visualization]
        deltas = _read_deltas(db, (natural, visualization), protocol, entries)
        pairs.append(
            DomainPair(natural, visualization, protocol, deltas, entries_by_model(entries))
        )
    return [pair for pair in pairs if pair.metrics]


def entries_by_model(entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """Return the entries grouped by their model's name."""
    grouped = defaultdict(list)
    for entry in entries:
        grouped[entry.model].append(entry)
    return dict(grouped)


def work_out_deltas(
    pair: PartPair,
    entries: tuple[Sequence[Entry], Sequence[Entry]],
    protocol: ProtocolName,
    overlaps: Mapping[tuple[str, str], Overlap] = {},
) -> list[Delta]:
    """Return the deltas between the entries on two parts, in order of model and metric."""
    metrics = metrics_of(protocol)
    deltas = domain_deltas(
        _comparable_scores(pair[0], entries[0], metrics),
        _comparable_scores(pair[1], entries[1], metrics),
        {metric.name: metric.higher_is_better for metric in metrics},
        overlaps,
    )
    return sorted(deltas, key=lambda delta: (delta.model, delta.metric))


def refresh_deltas(db: Connection) -> None:
    """Store the deltas of every pair whose entries have changed.

    A whole pair is stored anew, because one model's p changes the others' Holm adjustment.
    """
    wanted = _pairs_by_fingerprint(db)
    stored = _stored_fingerprints(db)
    for fingerprint in stored - wanted.keys():
        db.execute(delete(delta_pairs).filter_by(fingerprint=fingerprint))
    for fingerprint, pair in wanted.items():
        if fingerprint not in stored:
            _store_pair(db, pair, fingerprint)


def refresh_stale_deltas(database: Database) -> None:
    """Refresh the deltas if a command that is running, or was killed, has left them stale."""
    with database.read() as db:
        is_stale = _pairs_by_fingerprint(db).keys() != _stored_fingerprints(db)
    if is_stale:
        with database.write() as db:
            refresh_deltas(db)


def _read_deltas(
    db: Connection, pair: PartPair, protocol: ProtocolName, entries: Sequence[Entry]
) -> list[Delta]:
    """Return the pair's stored deltas, without those of an entry that is not among `entries`."""
    natural, visualization = pair
    pair_id = db.scalar(
        select(delta_pairs.c.id).filter_by(
            natural_part_id=natural.id, visualization_part_id=visualization.id
        )
    )
    found = db.exec_driver_sql(
        f"""SELECT natural_entry_id, visualization_entry_id, {", ".join(Delta._fields)}
            FROM delta_rows WHERE pair_id = ? AND protocol = ? ORDER BY model, metric""",
        (pair_id, protocol),
    )
    shown = {entry.id for entry in entries}
    return [
        Delta._make(with_nans(delta))
        for natural_entry, visualization_entry, *delta in found.all()
        if natural_entry in shown and visualization_entry in shown
    ]


def _pairs_by_fingerprint(db: Connection) -> dict[str, PartPair]:
    """Return the current pairs, each under the digest of its two parts' listed entries."""
    shown = defaultdict(list)
    for row in rows(db, "SELECT id, part_id FROM current_entries WHERE listed ORDER BY id"):
        shown[row["part_id"]].append(row["id"])
    pairs = {}
    for natural, visualization in default_pairs(current_parts(db)):
        fingerprint = digest(
            natural.id, shown[natural.id], visualization.id, shown[visualization.id]
        )
        pairs[fingerprint] = (natural, visualization)
    return pairs


def _stored_fingerprints(db: Connection) -> set[str]:
    return set(db.scalars(select(delta_pairs.c.fingerprint)))


def _store_pair(db: Connection, pair: PartPair, fingerprint: str) -> None:
    natural, visualization = pair
    added = insert(delta_pairs).values(
        natural_part_id=natural.id, visualization_part_id=visualization.id, fingerprint=fingerprint
    )
    pair_id = db.execute(added).lastrowid
    for protocol in ProtocolName:
        entries = (entries_on(db, natural, protocol), entries_on(db, visualization, protocol))
        natural_ids = {entry.model: entry.id for entry in entries[0]}
        visualization_ids = {entry.model: entry.id for entry in entries[1]}
        records = []
        for model, metric, *figures in work_out_deltas(pair, entries, protocol):
            entry_ids = (natural_ids[model], visualization_ids[model])
            records.append((pair_id, protocol, model, metric, *entry_ids, *figures))
        insert_rows(db, delta_rows, records)


def _comparable_scores(
    part: StoredPart, entries: Sequence[Entry], metrics: Sequence[Metric]
) -> dict[tuple[str, str], Summary]:
    """Return the summaries by model and metric, with distances in degrees.

    A pixel spans another angle in every data set, so distances in pixels cannot be compared.
    """
    scores = {}
    for metric in metrics:
        scale = metric.unit_px / part.dataset.ppd if metric.unit_px else 1
        for entry in entries:
            if summary := entry.scores.get(metric.name):
                scores[entry.model, metric.name] = Summary(
                    mean=summary.mean * scale,
                    sem=summary.sem * scale,
                    ci_low=summary.ci_low * scale,
                    ci_high=summary.ci_high * scale,
                    images=summary.images,
                )
    return scores
