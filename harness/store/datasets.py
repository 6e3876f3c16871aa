"""This module adds, reads and removes the database's records of data sets and their parts.

A data set has numbered versions, of which the newest is the current one. Each version has an open
part, a held-out part or both.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields
from enum import Enum, auto
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from harness.core.choices import Domain, Kind, PartName
from harness.core.naming import NAME_PATTERN
from harness.core.records import DatasetInfo, PartContent, StoredPart
from harness.store import schema
from harness.store.database import now, rows
from harness.support.errors import HarnessError, some_of


class Change(Enum):
    """What changed in the workspace when a data set was added."""

    NOTHING = auto()
    DESCRIPTION = auto()
    DETAILS = auto()
    NEW_VERSION = auto()


def check_name(name: str) -> None:
    """Raise if a data set cannot have this name."""
    if not re.fullmatch(NAME_PATTERN, name):
        raise HarnessError(
            f"{name!r} cannot name a data set. Use lower-case letters, digits, dots and hyphens."
        )


def add_version(
    db: Connection, info: DatasetInfo, contents: Sequence[PartContent], options: Mapping[str, Any]
) -> Change:
    """Record a data set with these parts, and return what that changed.

    The set gets a new version if anything that scores depend on has changed. Otherwise its
    current version is edited in place, and so are the details of its fixations. `options` are kept
    for when the set is added again.
    """
    previous = latest_parts(db, info.name)
    if previous and _gives_same_scores(previous, info, contents):
        current = update(schema.datasets).filter_by(name=info.name, version=previous[0].version)
        db.execute(current.values(**asdict(info), options=options))
        if _update_details(db, previous, contents):
            return Change.DETAILS
        return Change.NOTHING if previous[0].dataset == info else Change.DESCRIPTION

    version = previous[0].version + 1 if previous else 1
    new_version = insert(schema.datasets).values(
        **asdict(info), options=options, version=version, added_at=now()
    )
    dataset_id = db.execute(new_version).lastrowid
    for content in contents:
        # `refresh_overlaps` works out the last two columns afterwards, from the history.
        new_part = insert(schema.parts).values(
            **asdict(content), dataset_id=dataset_id, was_open=False, shares_pictures_with=[]
        )
        db.execute(new_part)
    return Change.NEW_VERSION


def content_of(part: PartContent) -> PartContent:
    """Return a part's digests and counts alone, so that another version of its set can use them."""
    return PartContent(**{field.name: getattr(part, field.name) for field in fields(PartContent)})


def stored_options(db: Connection, name: str) -> dict[str, Any]:
    """Return the options that a data set was last added with. They are empty for an unknown set."""
    datasets = schema.datasets
    newest = select(datasets.c.options).filter_by(name=name).order_by(datasets.c.version.desc())
    return dict(db.scalar(newest) or {})


def all_parts(db: Connection) -> list[StoredPart]:
    """Return the parts of every version of every data set."""
    return _read_parts(db, "datasets")


def has_part(db: Connection, part: StoredPart) -> bool:
    """Return whether the part is still in the database, from which its set may be removed."""
    return db.scalar(select(schema.parts.c.id).filter_by(id=part.id)) is not None


def latest_parts(db: Connection, name: str) -> list[StoredPart]:
    """Return the parts of a data set's current version, or an empty list for an unknown set."""
    return [part for part in current_parts(db) if part.dataset.name == name]


def derived_names(db: Connection, parent: str) -> list[str]:
    """Return the sorted names of the data sets that are derived from this one."""
    return sorted(
        {part.dataset.name for part in current_parts(db) if part.dataset.parent == parent}
    )


def source_parts(db: Connection, parts: Sequence[StoredPart]) -> list[StoredPart]:
    """Return the parts with each derived one replaced by its parent's part, and none twice."""
    by_label = {part.label: part for part in [*current_parts(db), *parts]}
    return list(dict.fromkeys(by_label.get(part.source_label, part) for part in parts))


def current_parts(
    db: Connection, names: Sequence[str] = (), part: PartName | None = None
) -> list[StoredPart]:
    """Return the parts of the data sets' current versions, sorted by name, simulated sets last.

    Args:
        names: The data sets to choose. If it is empty, all are chosen.
        part: Whether to choose only the open or only the held-out parts.

    Raises:
        HarnessError: A named data set does not exist, or does not have the chosen part.
    """
    parts = sorted(_read_parts(db, "current_datasets"), key=_display_order)
    known_names = list(dict.fromkeys(stored.dataset.name for stored in parts))
    if names:
        parts = [stored for stored in parts if stored.dataset.name in names]
    if part is not None:
        parts = [stored for stored in parts if stored.name == part]

    for name in names:
        if name not in known_names:
            raise HarnessError(
                f"The workspace has no data set {name}. It has {', '.join(known_names) or 'none'}. "
                "To add one, use `harness dataset add`."
            )
        if not any(stored.dataset.name == name for stored in parts):
            raise HarnessError(f"{name} has no {part} part. Choose its other part with --part.")
    return parts


def check_removable(db: Connection, name: str) -> None:
    """Raise if there is no data set of this name, or if other sets are derived from it."""
    current_parts(db, [name])
    if derived := derived_names(db, name):
        raise HarnessError(
            f"These sets are derived from {name}, so remove them first: {some_of(derived)}."
        )


def remove_dataset(db: Connection, name: str) -> list[int]:
    """Delete every version of a data set with its results, and return the deleted runs' numbers.

    Data sets with the same images share runs and evaluations. Those that another set uses stay.
    No file is deleted here. Raises `HarnessError` if the set is unknown, has derived sets or has a
    run under way.
    """
    check_removable(db, name)
    runs, evaluations, entries = schema.predictions, schema.evaluations, schema.entries
    if db.scalar(select(runs.c.id).filter_by(dataset=name, state="running")):
        raise HarnessError(f"A model is running on {name}. Remove the set when it has finished.")

    part_ids = [part.id for part in all_parts(db) if part.dataset.name == name]
    evaluations_here = select(entries.c.evaluation_id).where(entries.c.part_id.in_(part_ids))
    evaluations_elsewhere = select(entries.c.evaluation_id).where(
        entries.c.part_id.not_in(part_ids)
    )
    # Reference rows have no run, and a single NULL would make every NOT IN below match nothing.
    scored_runs = select(evaluations.c.prediction_id).where(
        evaluations.c.prediction_id.is_not(None)
    )
    runs_here = scored_runs.where(evaluations.c.id.in_(evaluations_here))
    runs_elsewhere = scored_runs.where(evaluations.c.id.in_(evaluations_elsewhere))

    delete_runs = delete(runs).where(
        (runs.c.dataset == name) | runs.c.id.in_(runs_here),
        runs.c.id.not_in(runs_elsewhere),
    )
    delete_evaluations = delete(evaluations).where(
        evaluations.c.id.in_(evaluations_here),
        evaluations.c.id.not_in(evaluations_elsewhere),
    )
    run_numbers = list(db.scalars(delete_runs.returning(runs.c.id)))
    db.execute(delete_evaluations)
    db.execute(delete(schema.datasets).filter_by(name=name))
    return run_numbers


def _display_order(part: StoredPart) -> tuple[bool, str, PartName]:
    return part.dataset.kind is Kind.SIMULATED, part.dataset.name, part.name


def _update_details(
    db: Connection, previous: Sequence[StoredPart], contents: Sequence[PartContent]
) -> bool:
    """Give the stored parts the details of `contents`, and return whether any has changed."""
    digests = {content.name: content.details_digest for content in contents}
    changed = [part for part in previous if part.details_digest != digests[part.name]]
    for part in changed:
        stored = update(schema.parts).filter_by(id=part.id)
        db.execute(stored.values(details_digest=digests[part.name]))
    return bool(changed)


def _gives_same_scores(
    previous: Sequence[StoredPart], info: DatasetInfo, contents: Sequence[PartContent]
) -> bool:
    """Return whether `info` and `contents` match `previous` in all that scores depend on."""
    earlier = previous[0].dataset
    has_same_scale = (earlier.ppd, earlier.sigma_px) == (info.ppd, info.sigma_px)
    return has_same_scale and _digests(previous) == _digests(contents)


def _digests(parts: Sequence[PartContent]) -> dict[PartName, tuple[str | None, ...]]:
    return {
        part.name: (
            part.stimuli_digest,
            part.fixations_digest,
            part.landmarks_digest,
            part.items_digest,
        )
        for part in parts
    }


def _read_parts(db: Connection, datasets_table: str) -> list[StoredPart]:
    """Return the parts of the data set versions that are in this table or view."""
    dataset_rows = {row["id"]: row for row in rows(db, f"SELECT * FROM {datasets_table}")}
    return [
        _stored_part(row, dataset_rows[row["dataset_id"]])
        for row in rows(db, "SELECT * FROM parts")
        if row["dataset_id"] in dataset_rows
    ]


def _stored_part(row: Mapping[str, Any], dataset_row: Mapping[str, Any]) -> StoredPart:
    return StoredPart(
        id=row["id"],
        name=PartName(row["name"]),
        dataset=_dataset_info(dataset_row),
        version=dataset_row["version"],
        stimuli_digest=row["stimuli_digest"],
        fixations_digest=row["fixations_digest"],
        details_digest=row["details_digest"],
        landmarks_digest=row["landmarks_digest"],
        listing_digest=row["listing_digest"],
        questions_digest=row["questions_digest"],
        questions=row["questions"],
        images=row["images"],
        fixations=row["fixations"],
        observers=row["observers"],
        bars=row["bars"],
        was_open=bool(row["was_open"]),
    )


def _dataset_info(row: Mapping[str, Any]) -> DatasetInfo:
    return DatasetInfo(
        name=row["name"],
        title=row["title"],
        domain=Domain(row["domain"]),
        ppd=row["ppd"],
        sigma_px=row["sigma_px"],
        kind=Kind(row["kind"]),
        task=row["task"],
        viewing_s=row["viewing_s"],
        citation=row["citation"],
        licence=row["licence"],
        caveat=row["caveat"],
        published=bool(row["published"]),
        show_pictures=bool(row["show_pictures"]),
        parent=row["parent"],
        derivation=row["derivation"],
        by_question=bool(row["by_question"]),
    )
