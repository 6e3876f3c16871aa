"""Runs, and the maps that they left."""

from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from harness import __version__
from harness.digests import digest
from harness.errors import MapError
from harness.records import ModelVersion, Provenance, StoredPart
from harness.store.database import now
from harness.store.tables import predictions


class State(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


def finished(db: Connection, model: ModelVersion, part: StoredPart) -> list[Row[Any]]:
    """This version's predictions for these images, the newest first."""
    same = (predictions.c.key == _key(model, part), predictions.c.state == State.DONE)
    return list(db.execute(select(predictions).where(*same).order_by(predictions.c.id.desc())))


def start(
    db: Connection,
    model: ModelVersion,
    part: StoredPart,
    lease: str,
    maps_digest: str | None = None,
) -> int:
    values = insert(predictions).values(
        key=_key(model, part),
        model=model.name,
        dataset=part.dataset.name,
        part=part.name,
        state=State.RUNNING,
        lease=lease,
        maps_digest=maps_digest,
        isolated=False,
        harness_version=__version__,
        started_at=now(),
    )
    return db.execute(values).lastrowid


def finish(db: Connection, prediction: int, provenance: Provenance) -> None:
    _set(db, prediction, state=State.DONE, **asdict(provenance))


def fail(db: Connection, prediction: int, error: Exception) -> None:
    """Finished maps stay usable, unless it is they that are at fault."""
    state = db.scalar(select(predictions.c.state).where(predictions.c.id == prediction))
    if state == State.RUNNING or isinstance(error, MapError):
        _set(db, prediction, state=State.FAILED, error=str(error))


def interrupt(db: Connection, is_over: Callable[[str], bool]) -> None:
    """Close the runs of every command whose lease is over."""
    for run in db.execute(select(predictions).where(predictions.c.state == State.RUNNING)).all():
        if is_over(run.lease):
            _set(db, run.id, state=State.INTERRUPTED)


def _key(model: ModelVersion, part: StoredPart) -> str:
    return digest(model.version, part.stimuli_digest, part.dataset.ppd)


def _set(db: Connection, prediction: int, **values: object) -> None:
    db.execute(update(predictions).where(predictions.c.id == prediction).values(**values))
