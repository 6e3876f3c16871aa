"""The publishable database: a new file, filled from an allow-list."""

import sqlite3
from contextlib import closing
from pathlib import Path

from harness.errors import HarnessError
from harness.leases import replacing

APPLICATION_ID = 0x53414C48  # Tells an earlier export, which may be replaced, from other files.

PUBLISHED = {
    "leaderboard": "SELECT * FROM leaderboard",
    "category_scores": "SELECT * FROM category_scores",
    "deltas": "SELECT * FROM deltas",
    "triangle_errors": "SELECT * FROM triangle_errors",
    "datasets": """
        SELECT d.name AS dataset, d.version, p.name AS part, title, domain, kind, task, viewing_s,
               ppd, sigma_px, images, fixations, observers, bars,
               published, citation, licence, caveat
        FROM current_datasets d JOIN parts p ON p.dataset_id = d.id""",
    "models": """
        SELECT DISTINCT c.model, c.team, m.version, m.title, m.origin, m.output, m.trained_on,
               m.citation, m.licence
        FROM current_entries c JOIN model_versions m ON m.id = c.model_version_id WHERE c.listed""",
    "scores": "SELECT * FROM scores WHERE part = 'open'",
}


def export_database(source: Path, target: Path, per_image: bool = True) -> None:
    if target.exists() and not _is_export(target):
        raise HarnessError(f"{target} exists, and is not an earlier export. Name another file.")
    with replacing(target) as draft, closing(sqlite3.connect(source, isolation_level=None)) as db:
        try:
            db.execute("ATTACH ? AS export", [str(draft)])
            db.execute(f"PRAGMA export.application_id = {APPLICATION_ID}")
            db.execute("PRAGMA export.journal_mode = OFF")
            db.execute("BEGIN")  # One snapshot for all tables
            for table, query in PUBLISHED.items():
                limit = "" if per_image or table != "scores" else " LIMIT 0"
                db.execute(f"CREATE TABLE export.{table} AS {query}{limit}")
            db.execute("COMMIT")
            db.execute("DETACH export")
        except sqlite3.OperationalError as error:
            raise HarnessError(f"Cannot write {target}: {error}.") from error


def _is_export(path: Path) -> bool:
    with path.open("rb") as file:
        header = file.read(72)
    return not header or header[68:] == APPLICATION_ID.to_bytes(4)
