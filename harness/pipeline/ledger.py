"""What is still to be done for a model on a part, and the record of what was. The only writer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import Connection, Row

from harness.benchmark import Benchmark
from harness.choices import Device, Origin, Output, PartName, Reference
from harness.manifest import ModelCard
from harness.progress import note
from harness.records import Evaluation, ModelVersion, Provenance, StoredPart
from harness.store import predictions, results, teams
from harness.submission import Submission

Acceptable = Callable[[Row[Any]], bool]
"""Whether a stored prediction will do."""

REFERENCE_TITLES = {
    Reference.CHANCE: "Chance (a uniform map)",
    Reference.CENTRE_PRIOR: "Centre prior (the other images' fixations)",
    Reference.HUMANS: "Humans (some observers predicting the others)",
}


@dataclass(frozen=True)
class Task:
    model: ModelVersion
    part: StoredPart
    prediction: int | None = None
    """Maps that exist, or are being made."""
    evaluation: int | None = None

    @property
    def needs_run(self) -> bool:
        return self.prediction is None and self.model.origin is not Origin.REFERENCE

    @property
    def key(self) -> str:
        return results.evaluation_key(self.model, self.part, self.prediction)

    def __str__(self) -> str:
        return f"{self.model.name} on {self.part.label}"


def version_of(submission: Submission) -> ModelVersion:
    origin = Origin.BUILT_IN if submission.built_in else Origin.FOLDER
    return version_from(submission.manifest, submission.digest, origin)


def version_from(card: ModelCard, version: str, origin: Origin) -> ModelVersion:
    described = card.model_dump(include=set(ModelCard.model_fields))
    described["title"] = card.title or card.name
    return ModelVersion(version=version, origin=origin, **described)


def reference_versions(part: StoredPart) -> list[ModelVersion]:
    possible = {Reference.CENTRE_PRIOR: part.images > 1, Reference.HUMANS: part.observers > 1}
    return [
        ModelVersion(row, row, Origin.REFERENCE, title, output=Output.LOG_DENSITY)
        for row, title in REFERENCE_TITLES.items()
        if possible.get(row, True)
    ]


def as_good_as(isolated: bool, device: Device) -> Acceptable:
    """A stored run will not do if this one would be better isolated, or on another device."""
    return lambda run: run.isolated >= isolated and device in (Device.AUTO, run.device)


def only_run(prediction: int) -> Acceptable:
    return lambda run: bool(run.id == prediction)


def with_maps(maps_digest: str) -> Acceptable:
    return lambda run: bool(run.maps_digest == maps_digest)


class Ledger:
    def __init__(self, benchmark: Benchmark) -> None:
        self.benchmark = benchmark
        self.database = benchmark.database

    def plan(
        self, db: Connection, model: ModelVersion, part: StoredPart, acceptable: Acceptable = bool
    ) -> Task:
        """As far along as what is stored allows."""
        if model.origin is Origin.REFERENCE:
            return self._with_evaluation(db, Task(model, part))
        for run in filter(acceptable, predictions.finished(db, model, part)):
            task = self._with_evaluation(db, Task(model, part, run.id))
            if task.evaluation or self.benchmark.workspace.maps(run.id).is_dir():
                return task
        return Task(model, part)

    def start(self, task: Task, maps_digest: str | None = None) -> Task:
        with self.database.write() as db:
            if task.part.name is PartName.HELD_OUT:
                teams.charge(db, task.model, self.benchmark.settings.daily_quota)
            lease = self.benchmark.scratch.name
            number = predictions.start(db, task.model, task.part, lease, maps_digest)
        return replace(task, prediction=number)

    def finish(self, task: Task, provenance: Provenance) -> None:
        assert task.prediction is not None
        with self.database.write() as db:
            predictions.finish(db, task.prediction, provenance)

    def fail(self, task: Task, error: Exception) -> None:
        if task.prediction is not None:
            with self.database.write() as db:
                predictions.fail(db, task.prediction, error)

    def record(self, task: Task, scores: Evaluation | None = None) -> None:
        """Scores, summaries and the leaderboard's row in one transaction."""
        if scores and scores.resized:
            note(f"Resized {scores.resized:,} maps of {task} to their images' size.")
        with self.database.write() as db:
            evaluation = task.evaluation
            if scores:
                evaluation = results.add_evaluation(db, task.key, task.prediction, scores)
            assert evaluation is not None
            results.enter(db, task.model, task.part, evaluation)

    def _with_evaluation(self, db: Connection, task: Task) -> Task:
        return replace(task, evaluation=results.find_evaluation(db, task.key))
