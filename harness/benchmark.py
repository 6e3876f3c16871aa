"""A workspace opened for writing, by a command that may be killed at any point."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from harness.errors import HarnessError
from harness.leases import is_abandoned, lease
from harness.settings import Settings, read_settings
from harness.store import predictions
from harness.store.database import Database, existing_database, open_database
from harness.store.deltas import refresh_deltas
from harness.workspace import Workspace


@dataclass(frozen=True)
class Benchmark:
    workspace: Workspace
    database: Database
    settings: Settings
    scratch: Path
    """This command's lease. Its name marks the runs that this command has under way."""


@contextmanager
def open_benchmark(home: Path) -> Iterator[Benchmark]:
    workspace = Workspace.create(home)
    settings, database = read_settings(workspace), open_database(workspace)
    _settle(workspace, database)
    try:
        with lease(workspace.scratch) as scratch:
            yield Benchmark(workspace, database, settings, scratch)
    except BaseException:
        # If this fails too, as on a full disk, the first error is the one to show.
        # Ctrl-C can leave a transaction of our own open; then the next command does this.
        with suppress(HarnessError):
            _settle(workspace, Database(database.path, patience_s=1))
        raise
    _settle(workspace, database)


def settled_database(workspace: Workspace) -> Database:
    """For readers that must not show what a killed command left half done."""
    database = existing_database(workspace)
    _settle(workspace, database)
    return database


def _settle(workspace: Workspace, database: Database) -> None:
    with database.write() as db:
        predictions.interrupt(db, lambda name: is_abandoned(workspace.scratch / name))
        refresh_deltas(db)
