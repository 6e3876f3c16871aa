"""Brings a database to the newest schema: after a backup, and all or nothing."""

import sqlite3
from contextlib import closing
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.script import ScriptDirectory

from harness import resources
from harness.errors import HarnessError
from harness.store.database import Database, rows


def migrate(database: Database, migrations: Path) -> None:
    config = Config()
    config.set_main_option("script_location", str(migrations).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    current = database.revision()
    if current == scripts.get_current_head():
        return
    if current is not None:
        if current not in {script.revision for script in scripts.walk_revisions()}:
            raise HarnessError(f"{database.path} is from a newer harness. Upgrade the harness.")
        _back_up(database.path, database.path.with_suffix(f".{current}.backup"))

    # Alembic alters a table by dropping it, which would cascade and would break the views.
    begin = ("PRAGMA journal_mode = WAL", "PRAGMA foreign_keys = OFF", "BEGIN IMMEDIATE")
    with database.transaction(*begin) as connection:
        views = (resources.DB / "views.sql").read_text(encoding="utf-8").split(";\n")[:-1]
        for view in views:
            name = view.partition("CREATE VIEW ")[2].split()[0]
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        for view in views:
            connection.exec_driver_sql(view)
        if rows(connection, "PRAGMA foreign_key_check"):
            raise HarnessError(f"Migrating {database.path} would orphan rows. It is unchanged.")


def _back_up(path: Path, copy: Path) -> None:
    with closing(sqlite3.connect(path)) as source, closing(sqlite3.connect(copy)) as target:
        source.backup(target)
