"""Recording runs, scores and entries. Nothing else in the pipeline writes results."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlalchemy import Connection

from harness.core.choices import PartName
from harness.core.records import ModelVersion, Provenance
from harness.pipeline.planning import Planner
from harness.pipeline.tasks import Task, image_quota_key
from harness.store import entries, evaluations, predictions, teams
from harness.store.datasets import has_part
from harness.store.evaluations import Evaluation
from harness.store.writing import Store
from harness.support.errors import HarnessError, some_of
from harness.support.progress import note


class Recorder:
    """Writes each step of a task to the database.

    A model's leaderboard rows stay as they are until everything that would replace them has been
    scored, so a new version that fails on one part changes no leaderboard.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.database = store.database
        self._waiting: dict[str, list[Task]] = {}

    @contextmanager
    def planner(self) -> Iterator[Planner]:
        """Yield a planner on the database as it is now."""
        with self.database.read() as db:
            yield Planner(self.store.workspace, db)

    def describe(self, models: Sequence[ModelVersion]) -> None:
        """Bring the stored titles, citations, licences and links of these versions up to date."""
        with self.database.write() as db:
            for model in models:
                entries.describe(db, model)

    def start(self, task: Task) -> Task:
        """Record that a run begins, and return the task with the run's number."""
        with self.database.write() as db:
            _check_part_exists(db, task)
            if task.part.name is PartName.HELD_OUT:
                quota = self.store.settings.daily_quota
                # A run that began before its images were pulled was counted without their ids.
                without_images = image_quota_key(task.model, {})
                teams.rename_quota_use(db, task.model.name, without_images, task.quota_key)
                teams.count_against_quota(db, task.model.name, task.quota_key, quota)
            # An older database does not know all the numbers that have been used.
            last_used = self.store.workspace.last_run_number()
            lease = self.store.scratch.name
            number = predictions.start(db, task.model, task.part, lease, after=last_used)
        return replace(task, prediction=number)

    def finish(self, task: Task, provenance: Provenance) -> None:
        """Record that the task's run has made its maps, and how."""
        assert task.prediction is not None
        with self.database.write() as db:
            predictions.finish(db, task.prediction, provenance)

    def fail(self, task: Task, error: Exception) -> None:
        """Record the error with the task's run, if it has one."""
        if task.prediction is not None:
            with self.database.write() as db:
                predictions.fail(db, task.prediction, error)

    def store_scores(self, task: Task, scores: Evaluation) -> Task:
        """Store the scores without showing them yet, and return the task with their id."""
        if scores.resized:
            note(f"Resized {scores.resized:,} maps of {task} to their images' size.")
        with self.database.write() as db:
            _check_part_exists(db, task)
            number = evaluations.add_evaluation(db, task.key, task.prediction, scores)
        return replace(task, evaluation=number)

    def enter(self, task: Task) -> list[Task]:
        """Put a scored task on its leaderboard. If it replaces a row, it waits for `release`.

        Returns the tasks that are shown now, which is this one or none.
        """
        assert task.evaluation is not None
        is_new_run = task.prediction is not None and task.follows_entry is None
        with self.database.read() as db:
            if is_new_run and entries.replaced_by(db, task.model, task.part, task.evaluation):
                self._waiting.setdefault(task.model.name, []).append(task)
                return []
        return self._enter_together([task])

    def release(self, model: str) -> list[Task]:
        """Show the model's waiting tasks, and return them. Call it once all have succeeded."""
        return self._enter_together(self._waiting.pop(model, []))

    def _enter_together(self, tasks: list[Task]) -> list[Task]:
        if not tasks:
            return []
        model = tasks[0].model.name
        with self.database.write() as db:
            tasks = [task for task in tasks if _is_still_wanted(db, task)]
            before = entries.labels_showing(db, model)
            for task in tasks:
                assert task.evaluation is not None
                entries.enter(db, task.model, task.part, task.evaluation)
            left = sorted(before - entries.labels_showing(db, model))
        if left:
            note(
                f"Only the latest version of {model} is ranked, so it has left the leaderboards "
                f"of {some_of(left)}. Submit it there too."
            )
        return tasks


def _is_still_wanted(db: Connection, task: Task) -> bool:
    """Return False if another command has since removed the part, or entered a newer run."""
    if task.follows_entry and not entries.is_current(db, task.follows_entry):
        return False
    return has_part(db, task.part)


def _check_part_exists(db: Connection, task: Task) -> None:
    if not has_part(db, task.part):
        raise HarnessError(f"The data set {task.part.dataset.name} has been removed meanwhile.")
