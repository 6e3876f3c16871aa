"""Freeing the disk of what no leaderboard needs. Scores and logs stay."""

from contextlib import suppress
from typing import NamedTuple

from harness.benchmark import Benchmark
from harness.errors import HarnessError
from harness.leases import remove_tree
from harness.store.database import rows
from harness.store.results import latest_entries


class Pruned(NamedTuple):
    runs: int
    images: int


def prune(benchmark: Benchmark, older_than_days: float) -> Pruned:
    """The maps of runs that have been replaced, and the Docker images that only those used."""
    with benchmark.database.read() as db:
        needed = {prediction for *_, prediction in latest_entries(db)}
        runs = rows(
            db,
            """SELECT id, image_id,
                      state != 'running' AND julianday('now') - julianday(started_at) >= :days
                      AND (state != 'done' OR id IN (SELECT prediction_id FROM evaluations)) AS old
               FROM predictions""",
            days=older_than_days,
        )
    old = {run["id"] for run in runs if run["old"]} - needed
    folders = [folder for folder in map(benchmark.workspace.maps, old) if folder.exists()]
    for folder in folders:
        remove_tree(folder.rename(benchmark.scratch / "pruned"))
    kept_images = {run["image_id"] for run in runs if run["id"] not in old}
    remove_unused_files(benchmark)
    return Pruned(
        len(folders), _remove_images({run["image_id"] for run in runs} - kept_images - {None})
    )


def remove_unused_files(benchmark: Benchmark) -> None:
    """What removed data sets and unfinished imports left."""
    workspace = benchmark.workspace
    with workspace.lock("datasets"):
        # Listed before the database is read, so that a run that starts meanwhile is not among them.
        found = [
            *workspace.home.glob(f"stimuli/{'[0-9a-f]' * 20}"),
            *workspace.private.glob(f"{'[0-9a-f]' * 20}.*"),
            *(path for path in workspace.home.glob("runs/*") if path.name.isdigit()),
        ]
        with benchmark.database.read() as db:
            used = {workspace.run(run["id"]) for run in rows(db, "SELECT id FROM predictions")}
            for part in rows(db, "SELECT * FROM parts"):
                used.add(workspace.stimuli(part["stimuli_digest"]))
                used.add(workspace.fixations(part["fixations_digest"]))
                used.add(workspace.landmarks(part["landmarks_digest"] or ""))
        for path in set(found) - used:
            remove_tree(path.rename(benchmark.scratch / "unused"))


def _remove_images(image_ids: set[str]) -> int:
    """Only those that we built, which can be built again."""
    from harness.runners.engine import REPOSITORY, connect, engine_errors

    removed = 0
    with suppress(HarnessError):
        client = connect()
        for image in client.images.list(f"{REPOSITORY}/model") if image_ids else []:
            if image.id in image_ids:
                with suppress(HarnessError), engine_errors():  # It may be in use.
                    for tag in (
                        tag for tag in image.tags if tag.startswith(f"{REPOSITORY}/model:")
                    ):
                        client.images.remove(tag)
                    removed += 1
    return removed
