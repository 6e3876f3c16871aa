"""This module writes the export: a SQLite file of the results that may be published.

The export is a new file that is filled from a fixed list of queries. It is not a copy with the
private data taken out, so nothing can be left in it by oversight.
"""

from pathlib import Path

from sqlalchemy import Connection
from sqlalchemy.exc import OperationalError

from harness.core.choices import PartName
from harness.core.fixations import Fixations
from harness.core.records import StoredPart
from harness.store.database import Database
from harness.store.datasets import current_parts
from harness.store.details import load_scored_images
from harness.store.publishing import publishable_results, withheld_parts
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError
from harness.support.leases import replacing

# This number in a file's SQLite header marks it as an export, which a later export may replace.
APPLICATION_ID = 0x53414C48
APPLICATION_ID_IN_HEADER = slice(68, 72)

EXPORTED_TABLES = {
    "leaderboard": "SELECT * FROM leaderboard",
    "overall": "SELECT * FROM overall",
    "runs": "SELECT * FROM runs",
    "category_scores": "SELECT * FROM category_scores",
    "deltas": "SELECT * FROM deltas",
    "triangle_errors": "SELECT * FROM triangle_errors",
    "datasets": """
        SELECT d.name AS dataset, d.version, p.name AS part, title, domain, kind, task, viewing_s,
               ppd, sigma_px, images, fixations, observers, bars,
               published, citation, licence, caveat, parent, derivation, by_question, questions
        FROM current_datasets d JOIN parts p ON p.dataset_id = d.id""",
    "models": """
        SELECT DISTINCT c.model, c.team, m.version, m.title, m.origin, m.output, m.trained_on,
               m.citation, m.licence, m.paper_url, m.code_url
        FROM current_entries c JOIN model_versions m ON m.id = c.model_version_id WHERE c.listed""",
    "scores": "SELECT * FROM scores WHERE part = 'open'",
}
"""The name of each table of the export, and the query that fills it."""


def export_database(workspace: Workspace, database: Database, target: Path) -> list[StoredPart]:
    """Write the export to `target`, and return the parts whose results had to be withheld.

    Raises `HarnessError` if `target` is an existing file other than an earlier export.
    """
    if target.exists() and not _is_export_or_empty(target):
        raise HarnessError(f"{target} exists, and is not an earlier export. Name another file.")
    with replacing(target) as draft, publishable_results(workspace, database) as db:
        write_export(db, workspace, draft)
        return withheld_parts(db)


def write_export(db: Connection, workspace: Workspace, path: Path, per_image: bool = True) -> None:
    """Write the export's tables into a new file, which is complete once `db` has committed.

    `db` must come from `publishable_results`. Without `per_image`, the table `scores` is empty.
    """
    try:
        db.exec_driver_sql("ATTACH ? AS export", (str(path),))
        db.exec_driver_sql(f"PRAGMA export.application_id = {APPLICATION_ID}")
        for table, query in EXPORTED_TABLES.items():
            statement = f"CREATE TABLE export.{table} AS {query}"
            if table == "scores" and not per_image:
                statement += " LIMIT 0"
            db.exec_driver_sql(statement)
        _write_images(db, workspace)
    except OperationalError as error:
        raise HarnessError(f"Cannot write {path.name}: {error.orig}.") from error


def _write_images(db: Connection, workspace: Workspace) -> None:
    """Write the table that describes each image or item of the open parts."""
    db.exec_driver_sql(
        """CREATE TABLE export.images (
               dataset TEXT, part TEXT, image TEXT, picture TEXT, question TEXT, category TEXT,
               width INTEGER, height INTEGER, fixations INTEGER, observers INTEGER
           )"""
    )
    for part in current_parts(db, part=PartName.OPEN):
        records = [
            (part.dataset.name, part.name, *_described(image))
            for image in load_scored_images(workspace, part)
        ]
        db.exec_driver_sql(f"INSERT INTO export.images VALUES ({', '.join('?' * 10)})", records)


def _described(image: Fixations) -> tuple[object, ...]:
    height, width = image.shape
    question = image.question.text if image.question else None
    observers = None if image.observer is None else len(set(image.observer.tolist()))
    names = (image.image, image.picture, question, image.category or None)
    return (*names, width, height, len(image), observers)


def _is_export_or_empty(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(APPLICATION_ID_IN_HEADER.stop)
    return not header or header[APPLICATION_ID_IN_HEADER] == APPLICATION_ID.to_bytes(4)
