"""This module deletes replaced runs and removed data sets.

A file is deleted only if the database records it as replaced or removed.
"""

import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from harness.store import datasets, identity, predictions
from harness.store.part_files import files_of
from harness.store.trained_on import refresh_trained_on
from harness.store.writing import Store


class Pruned(NamedTuple):
    """The folders of maps and the images that were deleted, or that a dry run would delete."""

    maps: list[Path]
    image_tags: list[str]


def prune(store: Store, older_than_days: float, dry_run: bool = False) -> Pruned:
    """Delete the maps of replaced runs, and the container images that only those runs used.

    Runs younger than `older_than_days` are kept. Return what was deleted or, for a dry run, what
    would be.
    """
    # The write transaction keeps a submission from putting one of these runs back on a leaderboard.
    with store.workspace.files_lock(), store.database.write() as db:
        identity.check_may_delete(db)
        replaced = predictions.replaced(db, older_than_days)
        runs = predictions.all_runs(db)
        folders = [store.workspace.maps(number) for number in sorted(replaced)]
        folders = [folder for folder in folders if folder.exists()]
        if not dry_run:
            _discard(store, folders)
    kept_images = {run.image_id for run in runs if run.id not in replaced}
    unused_images = {run.image_id for run in runs} - kept_images - {None}
    if not unused_images:
        return Pruned(maps=folders, image_tags=[])
    # Importing docker takes a tenth of a second.
    from harness.models.build.removing import remove_model_images
    from harness.models.runners.converted_images import remove_converted_images

    removed = remove_model_images(unused_images, dry_run)
    removed += remove_converted_images(unused_images, dry_run)
    return Pruned(maps=folders, image_tags=removed)


def remove_dataset(store: Store, name: str) -> None:
    """Delete a data set with its results, and those of its files that no other set shares."""
    workspace = store.workspace
    with workspace.files_lock():
        with store.database.write() as db:
            identity.check_may_delete(db)
            before = {path for part in datasets.all_parts(db) for path in files_of(workspace, part)}
            runs = datasets.remove_dataset(db, name)
            after = {path for part in datasets.all_parts(db) for path in files_of(workspace, part)}
            refresh_trained_on(db)
        # A run's emptied folder stays, so that its number is not used again after a restore.
        run_files = [path for number in runs for path in workspace.run(number).glob("*")]
        part_files = [path for path in before - after if path.exists()]
        _discard(store, part_files + run_files)


def _discard(store: Store, paths: Iterable[Path]) -> None:
    """Move each path in one step into the scratch folder, which is deleted as the command ends."""
    for path in paths:
        path.rename(store.scratch / uuid.uuid4().hex)
