"""This module implements `harness backup`, which copies the database and the files it names."""

import shutil
from pathlib import Path

from harness.store import identity, predictions
from harness.store.database import Database
from harness.store.datasets import all_parts
from harness.store.part_files import files_of
from harness.store.verifying import Damage, find_damage
from harness.store.workspace import Workspace
from harness.store.writing import Store
from harness.support.errors import HarnessError
from harness.support.files import close_to_others, flush_tree
from harness.support.leases import replacing
from harness.support.progress import track


def back_up(store: Store, target: Path) -> list[Damage]:
    """Copy the workspace to `target`, and return the damage that a check of the copy finds.

    The copy is itself a workspace, and appears whole or not at all. Models may run meanwhile, but
    commands that delete files or add data sets wait.
    """
    workspace = store.workspace
    if target.exists() and any(target.iterdir()):
        raise HarnessError(f"{target} is not empty. Name a new folder for each backup.")
    if target.resolve().is_relative_to(workspace.home):
        raise HarnessError(f"{target} lies inside the workspace. Name a folder outside it.")
    with replacing(target) as draft:
        copy = Workspace.create(draft)
        close_to_others(copy.home)
        database = Database(copy.default_database)
        with workspace.files_lock():
            store.database.copy_to(database.path)
            with database.write() as db:
                # Runs that are under way will never finish in the copy.
                predictions.interrupt(db, is_over=lambda _: True)
                # The copy has no file that its database does not know.
                identity.set_state(db, is_older=False)
                copy.write_marker(identity.marker_for_backup(db))
                paths = {path for part in all_parts(db) for path in files_of(workspace, part)}
                paths |= {workspace.run(run.id) for run in predictions.all_runs(db)}
            paths |= {workspace.history, workspace.registered, workspace.settings}
            paths.add(workspace.inbox_entries)
            existing = sorted(path for path in paths if path.exists())
            for path in track(existing, "Copying", len(existing)):
                _copy(path, copy.home / path.relative_to(workspace.home))
        close_to_others(copy.settings)
        with database.read() as db:
            damage = list(find_damage(db, copy))
        flush_tree(copy.home)
    # The draft folder is gone by now, so the messages name the original of each damaged file.
    return [
        fault._replace(detail=fault.detail.replace(str(draft), str(workspace.home)))
        for fault in damage
    ]


def _copy(source: Path, target: Path) -> None:
    if source.is_dir():
        shutil.copytree(source, target, dirs_exist_ok=True)
    else:
        shutil.copy2(source, target)
