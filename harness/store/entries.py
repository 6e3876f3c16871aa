"""Writing and looking up entries. An entry puts a model's evaluation on a part's leaderboard."""

from dataclasses import asdict, fields
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, insert, select, update
from sqlalchemy.dialects.sqlite import insert as upsert

from harness.core.choices import Origin, Output
from harness.core.records import ModelVersion, RunBase, StoredPart, same_base
from harness.store.database import now, rows
from harness.store.schema import datasets, entries, evaluations, model_versions, parts, predictions
from harness.store.trained_on import refresh_trained_on

_DESCRIPTION = ("title", "citation", "licence", "paper_url", "code_url")

# This selects the current entries from old to new. Unlike the view current_entries, it includes
# those on earlier versions of their data sets.
_CURRENT = (
    select(
        entries.c.id.label("entry_id"),
        entries.c.part_id,
        entries.c.evaluation_id,
        parts.c.name.label("part"),
        (datasets.c.name + ":" + parts.c.name).label("label"),
        evaluations.c.prediction_id,
        predictions.c.base,
        *(model_versions.c[field.name] for field in fields(ModelVersion)),
    )
    .select_from(
        entries.join(model_versions)
        .join(parts)
        .join(datasets)
        .join(evaluations)
        .outerjoin(predictions)
    )
    .where(entries.c.is_current)
    .order_by(entries.c.id)
)


class LatestEntry(NamedTuple):
    """A model's newest entry on the part with this label, and the run that made its maps."""

    id: int
    model: ModelVersion
    label: str
    prediction: int | None


def enter(db: Connection, model: ModelVersion, part: StoredPart, evaluation: int) -> None:
    """Put this evaluation on the part's leaderboard, and retire the entries that it replaces."""
    db.execute(upsert(model_versions).values(asdict(model)).on_conflict_do_nothing())
    replaced = replaced_by(db, model, part, evaluation)
    db.execute(update(entries).where(entries.c.id.in_(replaced)).values(is_current=False))
    same = select(entries.c.id).filter_by(
        part_id=part.id, evaluation_id=evaluation, is_current=True
    )
    if db.scalar(same) is not None:
        return
    version = select(model_versions.c.id).filter_by(name=model.name, version=model.version)
    added = insert(entries).values(
        model_version_id=db.scalar(version),
        part_id=part.id,
        evaluation_id=evaluation,
        trained_on_part=False,
        is_current=True,
        recorded_at=now(),
    )
    refresh_trained_on(db, db.execute(added).lastrowid)


def replaced_by(
    db: Connection, model: ModelVersion, part: StoredPart, evaluation: int
) -> list[int]:
    """Return the entries that this evaluation would take off the leaderboards.

    Those are the model's entry on this part, and the entries of its other versions on all parts of
    the same name. So trying a version on the open parts leaves the held-out rows as they are.
    Precomputed maps come one data set at a time, and replace each other only on that.
    """
    run = select(predictions.c.base).join(evaluations).where(evaluations.c.id == evaluation)
    base = db.scalar(run) or {}
    replaced = []
    for entry in db.execute(_CURRENT.where(model_versions.c.name == model.name)):
        if entry.part_id == part.id:
            is_replaced = entry.evaluation_id != evaluation
        elif entry.origin == model.origin == Origin.PRECOMPUTED:
            is_replaced = False
        else:
            is_same_version = entry.version == model.version and same_base(entry.base or {}, base)
            is_replaced = entry.part == part.name and not is_same_version
        if is_replaced:
            replaced.append(entry.entry_id)
    return replaced


def describe(db: Connection, model: ModelVersion) -> None:
    """Edit a version's title, citation, licence and links in place."""
    same = update(model_versions).filter_by(name=model.name, version=model.version)
    db.execute(same.values({name: getattr(model, name) for name in _DESCRIPTION}))


def latest_title(db: Connection, model: str) -> str | None:
    """Return the title of the model's newest version, or None if the model is new."""
    titles = select(model_versions.c.title).filter_by(name=model)
    title: str | None = db.scalar(titles.order_by(model_versions.c.id.desc()))
    return title


def latest_base(db: Connection, model: ModelVersion) -> RunBase:
    """Return what this version's newest current entry ran on, which is empty if it has none."""
    same = _CURRENT.where(
        model_versions.c.name == model.name, model_versions.c.version == model.version
    )
    bases = [entry.base for entry in db.execute(same)]
    return dict(bases[-1]) if bases else {}


def is_current(db: Connection, entry: int) -> bool:
    """Return whether the entry with this id has not been replaced."""
    return bool(db.scalar(select(entries.c.is_current).filter_by(id=entry)))


def labels_showing(db: Connection, model: str, version: str | None = None) -> set[str]:
    """Return the labels of the parts on which the model, or this version of it, has a row."""
    sql = """SELECT dataset || ':' || part AS label FROM current_entries e
             JOIN model_versions m ON m.id = e.model_version_id
             WHERE model = :model AND m.version = coalesce(:version, m.version)"""
    return {row["label"] for row in rows(db, sql, model=model, version=version)}


def shown_rows(db: Connection, only_outdated: bool = False) -> set[tuple[str, str]]:
    """Return the model's name and the part's label for every model's row on the leaderboards."""
    shown = rows(
        db,
        """SELECT model, dataset || ':' || part AS label FROM current_entries
           WHERE origin != 'reference' AND (outdated OR NOT :only_outdated)""",
        only_outdated=only_outdated,
    )
    return {(row["model"], row["label"]) for row in shown}


def shown_evaluations(db: Connection) -> set[tuple[int, int]]:
    """Return the part and the evaluation of every row on the leaderboards."""
    shown = rows(db, "SELECT part_id, evaluation_id FROM current_entries")
    return {(row["part_id"], row["evaluation_id"]) for row in shown}


def latest_entries(db: Connection) -> list[LatestEntry]:
    """Return each model's newest entry on each part, whichever version of the data set it is on."""
    newest = {(entry.name, entry.label): entry for entry in db.execute(_CURRENT)}
    return [
        LatestEntry(entry.entry_id, _model_version(entry), entry.label, entry.prediction_id)
        for entry in newest.values()
    ]


def needed_runs(db: Connection) -> set[int]:
    """Return the runs whose maps are behind a row, or could be scored on a set's new version."""
    shown = rows(db, "SELECT prediction_id FROM current_entries")
    runs = {row["prediction_id"] for row in shown}
    runs |= {entry.prediction for entry in latest_entries(db)}
    return {run for run in runs if run is not None}


def _model_version(row: Row[Any]) -> ModelVersion:
    values = {field.name: getattr(row, field.name) for field in fields(ModelVersion)}
    values.update(
        origin=Origin(row.origin), output=Output(row.output), trained_on=tuple(row.trained_on)
    )
    return ModelVersion(**values)
