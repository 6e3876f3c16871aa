"""Recording and looking up runs, which the table `predictions` holds."""

from collections.abc import Callable
from dataclasses import asdict
from enum import StrEnum
from typing import Any

from sqlalchemy import Connection, Row, insert, select, update

from harness.core.choices import Origin
from harness.core.records import ModelVersion, Provenance, StoredPart
from harness.store.database import now, rows
from harness.store.entries import needed_runs
from harness.store.identity import last_run_number
from harness.store.schema import predictions
from harness.support.digests import digest
from harness.support.errors import HarnessError, MapError
from harness.support.version import __version__

Run = Row[Any]
"""A row of the table `predictions`."""


class State(StrEnum):
    """How a run stands. It is interrupted if its command was killed."""

    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


def finished(db: Connection, model: ModelVersion, part: StoredPart) -> list[Run]:
    """Return this version's finished runs on the part's images, the newest first."""
    same = (predictions.c.key == _key(model, part), predictions.c.state == State.DONE)
    return list(db.execute(select(predictions).where(*same).order_by(predictions.c.id.desc())))


def start(db: Connection, model: ModelVersion, part: StoredPart, lease: str, after: int) -> int:
    """Record a new run, and return its number, which is above `after` and above all before it."""
    values = insert(predictions).values(
        id=max(after, last_run_number(db)) + 1,
        key=_key(model, part),
        model=model.name,
        dataset=part.dataset.name,
        part=part.name,
        state=State.RUNNING,
        lease=lease,
        base={},
        isolated=False,
        harness_version=__version__,
        started_at=now(),
    )
    return db.execute(values).lastrowid


def finish(db: Connection, prediction: int, provenance: Provenance) -> None:
    """Record that a run has made its maps, and how."""
    _set(db, prediction, state=State.DONE, **asdict(provenance))


def fail(db: Connection, prediction: int, error: Exception) -> None:
    """Record an error with a run. A finished run stays usable unless its maps caused the error."""
    state = db.scalar(select(predictions.c.state).where(predictions.c.id == prediction))
    if state == State.RUNNING or isinstance(error, MapError):
        _set(db, prediction, state=State.FAILED, error=str(error))


def interrupt(db: Connection, is_over: Callable[[str], bool]) -> None:
    """Mark as interrupted each unfinished run whose command's lease, by its name, `is_over`."""
    for run in db.execute(select(predictions).where(predictions.c.state == State.RUNNING)).all():
        if is_over(run.lease):
            _set(db, run.id, state=State.INTERRUPTED)


def all_runs(db: Connection) -> list[Run]:
    """Return every run, the oldest first."""
    return list(db.execute(select(predictions).order_by(predictions.c.id)))


def latest_runs(db: Connection, count: int) -> list[Run]:
    """Return the last so many runs, the oldest first."""
    newest_first = select(predictions).order_by(predictions.c.id.desc()).limit(count)
    return list(db.execute(newest_first))[::-1]


def find_run(db: Connection, number: int) -> Run:
    """Return the run with this number. It is an error if there is none."""
    # As text, the number may be larger than any of SQLite's integers.
    run = db.execute(select(predictions).where(predictions.c.id == str(number))).first()
    if run is None:
        raise HarnessError(f"There is no run {number}. `harness runs` lists them.")
    return run


def replaced(db: Connection, older_than_days: float) -> set[int]:
    """Return the runs of at least this age whose maps no leaderboard needs any more.

    A run that is newer than the last one entered is left out, since it may yet be entered.
    """
    found = rows(
        db,
        """WITH entered AS (
               SELECT * FROM predictions WHERE id IN (
                   SELECT prediction_id FROM evaluations v JOIN entries e ON e.evaluation_id = v.id
               )
           ), newest AS (
               SELECT model, dataset, part, max(id) AS id FROM entered GROUP BY model, dataset, part
           )
           SELECT r.id FROM predictions r JOIN newest USING (model, dataset, part)
           WHERE r.id <= newest.id AND state != 'running'
             AND julianday('now') - julianday(started_at) >= :days""",
        days=older_than_days,
    )
    return {row["id"] for row in found} - needed_runs(db)


def _key(model: ModelVersion, part: StoredPart) -> str:
    """Return the digest of all that a run's maps depend on."""
    # Only a model that the harness runs is told the pixels per degree.
    ppd = None if model.origin is Origin.PRECOMPUTED else part.dataset.ppd
    questions = [part.questions_digest] if model.is_told_questions(part) else []
    return digest(model.version, part.stimuli_digest, ppd, *questions)


def _set(db: Connection, prediction: int, **values: object) -> None:
    db.execute(update(predictions).where(predictions.c.id == prediction).values(**values))
