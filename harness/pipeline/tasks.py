"""The records that describe a task, which is the work for one model on one part."""

from dataclasses import dataclass

from harness.core.choices import Origin, Output, Reference
from harness.core.records import MetricKey, ModelVersion, RunBase, StoredPart
from harness.models.manifest import ModelCard
from harness.models.submission import Submission
from harness.store import evaluations
from harness.support.digests import digest

REFERENCE_TITLES = {
    Reference.CHANCE: "Chance (a uniform map)",
    Reference.CENTRE_PRIOR: "Centre prior (the other images' fixations)",
    Reference.HUMANS: "Humans (some observers predicting the others)",
}


@dataclass(frozen=True)
class Task:
    """A model on a part, and how far the work on it has come."""

    model: ModelVersion
    part: StoredPart
    prediction: int | None = None
    """The number of the run whose maps exist, or are being made."""
    evaluation: int | None = None
    """The id of the stored scores of those maps."""
    missing_metrics: frozenset[MetricKey] = frozenset()
    """The metrics that have been added to the harness since those scores were stored."""
    stored_maps_digest: str | None = None
    """The digest that maps from an earlier command must still have when they are scored."""
    quota_key: str = ""
    """The key under which a run counts against its team's quota. Runs with one key count once."""
    follows_entry: int | None = None
    """The entry whose maps this task scores again. The task is dropped if that is replaced."""

    @property
    def needs_run(self) -> bool:
        """Whether the model has yet to make its maps."""
        return self.prediction is None and self.model.origin is not Origin.REFERENCE

    @property
    def is_told_questions(self) -> bool:
        """Whether the model makes a map for each question, and so needs a run on this very part."""
        return self.model.is_told_questions(self.part)

    @property
    def needs_scoring(self) -> bool:
        """Whether any metric has yet to be computed."""
        return self.evaluation is None or bool(self.missing_metrics)

    @property
    def key(self) -> str:
        """The key under which its scores are stored."""
        return evaluations.evaluation_key(self.model, self.part, self.prediction)

    def __str__(self) -> str:
        return f"{self.model.name} on {self.part.label}"


def version_of(submission: Submission) -> ModelVersion:
    """Return the record by which the database knows this version of a model."""
    origin = Origin.BUILT_IN if submission.built_in else Origin.FOLDER
    return version_from(submission.manifest, submission.digest, origin)


def version_from(card: ModelCard, version: str, origin: Origin) -> ModelVersion:
    """Return the record of the model that this card describes. Its title defaults to its name."""
    described = card.model_dump(include=set(ModelCard.model_fields))
    described["title"] = card.title or card.name
    return ModelVersion(version=version, origin=origin, **described)


def reference_versions(part: StoredPart) -> list[ModelVersion]:
    """Return the reference rows that this part has enough images and observers for."""
    possible = {Reference.CENTRE_PRIOR: part.images > 1, Reference.HUMANS: part.observers > 1}
    return [
        ModelVersion(row, row, Origin.REFERENCE, title, output=Output.LOG_DENSITY)
        for row, title in REFERENCE_TITLES.items()
        if possible.get(row, True)
    ]


def image_quota_key(model: ModelVersion, base: RunBase) -> str:
    """Return the quota's key for a model that brings its own images, whose ids are in `base`."""
    return digest(model.version, base)
