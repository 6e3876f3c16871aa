"""Writing evaluations, and entering them on the leaderboards."""

import json
import math
from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import Connection, insert, select, text
from sqlalchemy.dialects.sqlite import insert as upsert

from harness.choices import Origin, Output
from harness.digests import digest
from harness.records import Evaluation, ModelVersion, StoredPart
from harness.scoring.protocols import REVISION, find_metric
from harness.store import tables
from harness.store.database import now, rows

# Of a model's entries on parts of one name, the newest of its latest version on each. So trying a
# new version on the open parts leaves the held-out rows as they are. Precomputed maps come one
# data set at a time, and only replace each other on that.
_MAKE_CURRENT = """
UPDATE entries SET is_current = id IN (
    SELECT max(e.id) FROM model_versions m JOIN entries e ON e.model_version_id = m.id
    WHERE m.name = :model AND (m.id = :version OR m.origin = :origin AND :origin = 'precomputed')
    GROUP BY e.part_id
)
WHERE model_version_id IN (SELECT id FROM model_versions WHERE name = :model)
  AND part_id IN (SELECT id FROM parts WHERE name = :part)
"""


def evaluation_key(model: ModelVersion, part: StoredPart, prediction: int | None) -> str:
    truth = (part.fixations_digest, part.landmarks_digest, part.dataset.sigma_px, part.dataset.ppd)
    return digest(model.version, prediction, truth, REVISION)


def find_evaluation(db: Connection, key: str) -> int | None:
    found: int | None = db.scalar(select(tables.evaluations.c.id).filter_by(key=key))
    return found


def add_evaluation(db: Connection, key: str, prediction: int | None, scores: Evaluation) -> int:
    if found := find_evaluation(db, key):  # Another command was quicker.
        return found
    added = insert(tables.evaluations).values(key=key, prediction_id=prediction, revision=REVISION)
    number = db.execute(added).lastrowid

    def add(table: Any, records: list[tuple[object, ...]]) -> None:
        if records:
            marks = ", ".join("?" * len(table.columns))
            values = [(number, *record) for record in records]
            db.exec_driver_sql(f"INSERT INTO {table.name} VALUES ({marks})", values)

    for metric, values in scores.values.items():
        pairs = zip(scores.images, values.tolist(), strict=True)
        add(tables.image_scores, [(*metric, *pair) for pair in pairs if not math.isnan(pair[1])])
        add(tables.score_vectors, [(*metric, values.astype("<f8").tobytes())])
    add(
        tables.summaries,
        [
            (category, *metric, find_metric(*metric).higher_is_better, *summary)
            for category, summaries in {**scores.by_category, "": scores.summaries}.items()
            for metric, summary in summaries.items()
            if summary.images
        ],
    )
    add(tables.edge_agreements, list(scores.edges))
    return number


def enter(db: Connection, model: ModelVersion, part: StoredPart, evaluation: int) -> None:
    """Show this evaluation as the model's, and no longer those of its other versions."""
    versions = tables.model_versions
    db.execute(upsert(versions).values(asdict(model)).on_conflict_do_nothing())
    same = (versions.c.name == model.name, versions.c.version == model.version)
    version = db.scalar(select(versions.c.id).where(*same))
    entries = tables.entries
    shown = select(entries.c.id).filter_by(
        part_id=part.id, evaluation_id=evaluation, is_current=True
    )
    if db.scalar(shown) is None:
        db.execute(
            insert(entries).values(
                model_version_id=version,
                part_id=part.id,
                evaluation_id=evaluation,
                trained_on_part=model.was_trained_on(part),
                is_current=True,
                recorded_at=now(),
            )
        )
    names = {"version": version, "model": model.name, "origin": model.origin, "part": part.name}
    db.execute(text(_MAKE_CURRENT), names)


def current_evaluations(db: Connection) -> set[tuple[int, str]]:
    """The part id and evaluation key of everything that is shown."""
    shown = rows(
        db,
        "SELECT part_id, key FROM current_entries JOIN evaluations e ON e.id = evaluation_id",
    )
    return {(row["part_id"], row["key"]) for row in shown}


def latest_entries(db: Connection) -> list[tuple[ModelVersion, str, int | None]]:
    """Each model's newest prediction on each part, whichever version of the data set."""
    latest = rows(
        db,
        """SELECT m.*, d.name || ':' || p.name AS label, v.prediction_id, max(e.id)
           FROM entries e
           JOIN model_versions m ON m.id = e.model_version_id
           JOIN parts p ON p.id = e.part_id
           JOIN datasets d ON d.id = p.dataset_id
           JOIN evaluations v ON v.id = e.evaluation_id
           WHERE e.is_current GROUP BY m.name, label""",
    )
    return [(_model_version(row), row["label"], row["prediction_id"]) for row in latest]


def _model_version(row: dict[str, Any]) -> ModelVersion:
    values = {field.name: row[field.name] for field in fields(ModelVersion)}
    values |= {"origin": Origin(row["origin"]), "output": Output(row["output"])}
    values["trained_on"] = tuple(json.loads(row["trained_on"]))
    return ModelVersion(**values)
