"""Storing evaluations. An evaluation holds the scores of a run, or a reference row, on one part."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from sqlalchemy import Connection, insert, select, update

from harness.core.arrays import Floats
from harness.core.choices import ProtocolName
from harness.core.records import MetricKey, ModelVersion, StoredPart
from harness.scoring import revision
from harness.scoring.protocols import find_metric
from harness.stats.summary import Summary
from harness.store import schema
from harness.store.bulk import insert_rows
from harness.support.digests import digest

if TYPE_CHECKING:
    from harness.triangles.maps import EdgeAgreement

WHOLE_PART = ""
"""The category under which the summary of all of a part's images is stored."""


@dataclass(frozen=True)
class MetricScores:
    """One metric's scores on a part."""

    values: Floats
    """One score for each image or item. It is NaN where the metric is undefined."""
    by_picture: Floats
    """The scores that tests compare, from `scores_by_picture`."""
    summaries: dict[str, Summary]
    """The summary of each category, and of the `WHOLE_PART`."""


@dataclass(frozen=True)
class Evaluation:
    """What the scorer found on a part. It is a plain record, so a cluster's worker can send it."""

    images: list[str]
    scores: dict[MetricKey, MetricScores]
    edges: Sequence["EdgeAgreement"] = field(default_factory=list)
    resized: int = 0
    """How many maps were not of their image's size."""


def evaluation_key(model: ModelVersion, part: StoredPart, prediction: int | None) -> str:
    """Return the digest of all that the scores of this run on this part depend on."""
    truth = (part.fixations_digest, part.landmarks_digest, part.dataset.sigma_px, part.dataset.ppd)
    items = [part.items_digest] if part.items_digest else []
    return digest(model.version, prediction, truth, revision.REVISION, *items)


def find_evaluation(db: Connection, key: str) -> int | None:
    """Return the id of the evaluation with this key, if one is stored."""
    found: int | None = db.scalar(select(schema.evaluations.c.id).filter_by(key=key))
    return found


def stored_metrics(db: Connection, evaluation: int) -> set[MetricKey]:
    """Return the metrics that an evaluation has been scored by, even if every score was NaN."""
    sql = "SELECT protocol, metric FROM score_vectors WHERE evaluation_id = ?"
    found = db.exec_driver_sql(sql, (evaluation,))
    return {(ProtocolName(protocol), metric) for protocol, metric in found}


def add_evaluation(db: Connection, key: str, prediction: int | None, found: Evaluation) -> int:
    """Store whatever is not yet stored under this key, and return the evaluation's id."""
    evaluation = find_evaluation(db, key)
    if evaluation is None:
        added = insert(schema.evaluations).values(
            key=key, prediction_id=prediction, revision=revision.REVISION
        )
        evaluation = db.execute(added).lastrowid
        insert_rows(db, schema.edge_agreements, [(evaluation, *edge) for edge in found.edges])
    else:
        # The stored deltas lack the metrics that are added here. A pair without its fingerprint is
        # worked out again at the next refresh.
        db.execute(update(schema.delta_pairs).values(fingerprint=""))
    stored = stored_metrics(db, evaluation)
    for metric, scores in found.scores.items():
        if metric not in stored:
            _add_scores(db, evaluation, metric, found.images, scores)
    return evaluation


def _add_scores(
    db: Connection, evaluation: int, metric: MetricKey, images: Sequence[str], scores: MetricScores
) -> None:
    image_scores = [
        (evaluation, *metric, image, value)
        for image, value in zip(images, scores.values.tolist(), strict=True)
        if not math.isnan(value)
    ]
    insert_rows(db, schema.image_scores, image_scores)
    vector = scores.by_picture.astype("<f8").tobytes()
    insert_rows(db, schema.score_vectors, [(evaluation, *metric, vector)])
    higher_is_better = find_metric(*metric).higher_is_better
    summaries = [
        (evaluation, category, *metric, higher_is_better, *summary)
        for category, summary in scores.summaries.items()
        if summary.images
    ]
    insert_rows(db, schema.summaries, summaries)
