"""Planning a model's work on a part, reusing stored maps and scores where they are current."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from harness.core.choices import Device, Origin
from harness.core.records import ModelVersion, RunBase, StoredPart, same_base
from harness.models.submission import Submission
from harness.pipeline.tasks import Task, image_quota_key, reference_versions, version_of
from harness.scoring.protocols import recorded_metrics
from harness.store import entries, evaluations, predictions
from harness.store.datasets import current_parts
from harness.store.workspace import Workspace
from harness.support.digests import folder_digest


@dataclass(frozen=True)
class RunRequirements:
    """The conditions that a stored run must meet to be used in place of a new run."""

    base: RunBase
    isolated: bool
    device: Device = Device.AUTO
    rerun: bool = False


class Planner:
    """Makes tasks from one consistent view of the database. It writes nothing."""

    def __init__(self, workspace: Workspace, db: Connection) -> None:
        self.workspace = workspace
        self.db = db

    def for_submission(
        self, submission: Submission, parts: Sequence[StoredPart], wanted: RunRequirements
    ) -> list[Task]:
        """Return a task for each part, with the stored run and scores if they are current."""
        model = version_of(submission)
        # An image that is no longer on this machine is taken to be the one that was last ranked.
        base = {**entries.latest_base(self.db, model), **wanted.base}

        def is_reusable(run: predictions.Run) -> bool:
            return (
                not wanted.rerun
                and run.isolated >= wanted.isolated
                and wanted.device in (Device.AUTO, run.device)
                and same_base(run.base, base)
            )

        # A team that changes its own image has changed its model, and uses its quota. A change to
        # our base image or our pinned packages costs the team nothing.
        quota_key = model.version if submission.is_python else image_quota_key(model, base)
        return [
            replace(self._task(model, part, is_reusable), quota_key=quota_key) for part in parts
        ]

    def for_maps(self, model: ModelVersion, part: StoredPart, maps_digest: str) -> Task:
        """Return the task for precomputed maps, with their stored run if its copy is intact."""

        def is_reusable(run: predictions.Run) -> bool:
            if run.maps_digest != maps_digest:
                return False
            return folder_digest(self.workspace.maps(run.id)) == maps_digest

        return self._task(model, part, is_reusable)

    def for_references(self, part: StoredPart) -> list[Task]:
        """Return a task for each of the part's reference rows."""
        return [self._with_evaluation(Task(row, part)) for row in reference_versions(part)]

    def for_derived_parts(self, task: Task) -> list[Task]:
        """Return the tasks that score a task's run on the parts that are derived from its part."""
        parts = current_parts(self.db, part=task.part.name)
        derived = [part for part in parts if part.dataset.parent == task.part.dataset.name]
        tasks = [self._task(task.model, part, _is_run(task.prediction)) for part in derived]
        # The maps do not fit if the parent has got other pictures since the run began.
        return [task for task in tasks if not task.needs_run]

    def for_rescoring(self, parts: Sequence[StoredPart]) -> list[Task]:
        """Return the tasks that bring the rows on these parts up to date from stored maps.

        A derived part gets the rows of its parent's part, and keeps those of the models that were
        told its own questions. If a row's maps are gone, or no longer fit its part, its task needs
        a run.
        """
        parts_by_source = defaultdict(list)
        for part in parts:
            parts_by_source[part.source_label].append(part)
        derived_parts = {part.label: part for part in parts if part.dataset.parent}
        tasks = []
        for entry in entries.latest_entries(self.db):
            if entry.model.origin is Origin.REFERENCE:
                continue
            served = parts_by_source[entry.label]
            own_part = derived_parts.get(entry.label)
            if own_part and entry.model.is_told_questions(own_part):
                served = [own_part]
            for part in served:
                task = self._task(entry.model, part, _is_run(entry.prediction))
                tasks.append(replace(task, follows_entry=entry.id))
        return self.not_yet_shown(tasks)

    def not_yet_shown(self, tasks: Sequence[Task]) -> list[Task]:
        """Return the tasks whose scores are not yet all on their leaderboard."""
        shown = entries.shown_evaluations(self.db)
        return [
            task
            for task in tasks
            if task.needs_scoring or (task.part.id, task.evaluation) not in shown
        ]

    def _task(
        self, model: ModelVersion, part: StoredPart, is_reusable: Callable[[predictions.Run], bool]
    ) -> Task:
        for run in predictions.finished(self.db, model, part):
            if self.workspace.maps(run.id).is_dir() and is_reusable(run):
                task = Task(model, part, run.id, stored_maps_digest=run.maps_digest)
                return self._with_evaluation(task)
        return Task(model, part)

    def _with_evaluation(self, task: Task) -> Task:
        evaluation = evaluations.find_evaluation(self.db, task.key)
        if evaluation is None:
            return task
        stored = evaluations.stored_metrics(self.db, evaluation)
        missing = recorded_metrics(task.model.output).keys() - stored
        return replace(task, evaluation=evaluation, missing_metrics=frozenset(missing))


def _is_run(number: int | None) -> Callable[[predictions.Run], bool]:
    return lambda run: bool(run.id == number)
