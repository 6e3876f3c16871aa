"""Data sets and their parts."""

from collections.abc import Sequence
from dataclasses import asdict, fields

from sqlalchemy import Connection, delete, insert, select

from harness.choices import Domain, Kind, PartName
from harness.digests import digest
from harness.errors import HarnessError
from harness.records import DatasetInfo, PartContent, StoredPart
from harness.store import tables
from harness.store.database import existing_database, now, rows
from harness.workspace import Workspace


def add_version(db: Connection, info: DatasetInfo, contents: Sequence[PartContent]) -> bool:
    """False if the current version is the same already."""
    datasets = tables.datasets
    content_digest = digest(asdict(info), [asdict(content) for content in contents])
    named = select(datasets).where(datasets.c.name == info.name)
    latest = db.execute(named.order_by(datasets.c.version.desc())).first()
    if latest and latest.digest == content_digest:
        return False
    values = {"version": latest.version + 1 if latest else 1, "digest": content_digest}
    added = db.execute(insert(datasets).values(**asdict(info), **values, added_at=now()))
    db.execute(
        insert(tables.parts), [asdict(c) | {"dataset_id": added.lastrowid} for c in contents]
    )
    return True


def current_parts(
    db: Connection, names: Sequence[str] = (), part: PartName | None = None
) -> list[StoredPart]:
    """Of the named data sets, or of all. Real data comes before simulated."""
    versions = {row["id"]: row for row in rows(db, "SELECT * FROM current_datasets")}
    found = []
    for row in rows(db, "SELECT * FROM parts"):
        if dataset := versions.get(row.pop("dataset_id")):
            values = {field.name: dataset[field.name] for field in fields(DatasetInfo)}
            values |= {"domain": Domain(values["domain"]), "kind": Kind(values["kind"])}
            values["published"] = bool(values["published"])
            info = DatasetInfo(**values)
            row |= {"name": PartName(row["name"]), "dataset": info, "version": dataset["version"]}
            found.append(StoredPart(**row))
    found.sort(key=lambda p: (p.dataset.kind is Kind.SIMULATED, p.dataset.name, p.name))

    known = list(dict.fromkeys(one.dataset.name for one in found))
    chosen = [p for p in found if p.dataset.name in (names or known) and part in (None, p.name)]
    for name in names:
        if name not in known:
            have = f"It has {', '.join(known)}" if known else "It has none"
            raise HarnessError(
                f"The workspace has no data set {name}. {have}; see `harness dataset add`."
            )
        if not any(one.dataset.name == name for one in chosen):
            raise HarnessError(f"{name} has no {part} part. Choose the other with --part.")
    return chosen


def stored_parts(workspace: Workspace, names: Sequence[str] = ()) -> list[StoredPart]:
    with existing_database(workspace).read() as db:
        return current_parts(db, names)


def remove_dataset(db: Connection, name: str) -> None:
    """Every version, with the results on it."""
    current_parts(db, [name])
    db.execute(delete(tables.datasets).where(tables.datasets.c.name == name))
    entered = select(tables.entries.c.evaluation_id)
    db.execute(delete(tables.evaluations).where(tables.evaluations.c.id.not_in(entered)))
    runs = tables.predictions
    used = select(tables.evaluations.c.prediction_id).where(tables.evaluations.c.prediction_id > 0)
    db.execute(delete(runs).where(runs.c.dataset == name, runs.c.id.not_in(used)))
