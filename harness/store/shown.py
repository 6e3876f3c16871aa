"""Reading the entries that a part's leaderboards show, with their marks and their scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import numpy as np
from sqlalchemy import Connection

from harness.core.arrays import Floats
from harness.core.choices import Origin, ProtocolName
from harness.core.records import StoredPart
from harness.stats.summary import Summary
from harness.store.bulk import with_nans
from harness.store.database import rows
from harness.support.errors import HarnessError, some_of

MAX_MODELS_NAMED = 30


@dataclass
class Entry:
    """A model's current results on one part, under one protocol."""

    id: int
    evaluation_id: int
    prediction_id: int | None
    model: str
    title: str
    citation: str
    output: str
    team: str | None
    origin: str
    isolated: bool
    trained_on_part: bool
    listed: bool
    outdated: bool
    was_open: bool
    told_question: bool
    scores: dict[str, Summary] = field(default_factory=dict)
    """The summary of each metric, by its name."""
    rank: int | None = None
    """Its place on a leaderboard. Reference rows and others that do not compete have none."""
    tied_with_above: bool = False
    """Whether a paired test cannot tell it from the model that is ranked above it."""

    @property
    def is_reference(self) -> bool:
        """Whether it is chance, the centre prior or the humans."""
        return self.origin == Origin.REFERENCE

    @property
    def competes(self) -> bool:
        """Whether it is a model's, and is scored on pictures that the model cannot have known."""
        return not (self.is_reference or self.trained_on_part or self.was_open)

    @property
    def marks(self) -> list[str]:
        """The caveats that every table must print beside the model's name."""
        applies = {
            "told the question": self.told_question,
            "outdated": self.outdated,
            "was open": self.was_open,
            "unlisted": not self.listed,
        }
        of_run = run_marks(self.origin, self.isolated, self.trained_on_part)
        return of_run + [mark for mark in applies if applies[mark]]


def run_marks(origin: str, isolated: bool, trained_on_part: bool) -> list[str]:
    """Return the caveats that follow from how an entry's maps were made."""
    applies = {
        "not isolated": origin in (Origin.BUILT_IN, Origin.FOLDER) and not isolated,
        "precomputed": origin == Origin.PRECOMPUTED,
        "trained on this part": trained_on_part,
    }
    return [mark for mark in applies if applies[mark]]


def entries_on(
    db: Connection,
    part: StoredPart,
    protocol: ProtocolName,
    unlisted: bool = False,
    models: Collection[str] = (),
) -> list[Entry]:
    """Return a part's current entries in order of name. Unlisted ones come only if asked for.

    If `models` are named, only their entries are returned, listed or not.
    """
    found = rows(
        db,
        """SELECT id, evaluation_id, prediction_id, model, title, citation, output, team, origin,
                  isolated, trained_on_part, listed, outdated, was_open, told_question
           FROM current_entries WHERE part_id = :part AND (listed OR :unlisted)
           ORDER BY model""",
        part=part.id,
        unlisted=unlisted or bool(models),
    )
    if models:
        found = [row for row in found if row["model"] in models]
    entries = {row["evaluation_id"]: Entry(**row) for row in found}
    summaries = db.exec_driver_sql(
        """SELECT s.evaluation_id, metric, mean, sem, ci_low, ci_high, images
           FROM entries e CROSS JOIN summaries s USING (evaluation_id)
           WHERE part_id = ? AND is_current AND category = '' AND protocol = ?""",
        (part.id, protocol),
    )
    for evaluation, metric, *summary in summaries.all():
        if evaluation in entries:
            entries[evaluation].scores[metric] = Summary._make(with_nans(summary))
    return list(entries.values())


def check_models_have_rows(
    db: Connection, models: Collection[str], parts: Sequence[StoredPart]
) -> None:
    """Raise if one of the models has a row on none of the parts."""
    part_ids = {part.id for part in parts}
    found = rows(db, "SELECT model, part_id FROM current_entries") if models else []
    known = {row["model"] for row in found if row["part_id"] in part_ids}
    if missing := [model for model in models if model not in known]:
        labels = some_of([part.label for part in parts]) or "such a part"
        hint = (
            f"These have: {some_of(sorted(known), MAX_MODELS_NAMED)}"
            if known
            else "No model has any yet"
        )
        raise HarnessError(
            f"{missing[0]} has no results on {labels}. {hint}. Check the name, or submit it with "
            "the same --dataset and --part."
        )


def image_scores_of(
    db: Connection, entries: Sequence[Entry], protocol: ProtocolName, metric: str
) -> dict[str, Floats]:
    """Return each model's score on every picture. The entries must be on the same part."""
    models = {entry.evaluation_id: entry.model for entry in entries}
    found = db.exec_driver_sql(
        f"""SELECT evaluation_id, float64s FROM score_vectors
            WHERE evaluation_id IN ({", ".join(map(str, models))})
              AND protocol = ? AND metric = ?""",
        (protocol, metric),
    )
    return {models[evaluation]: np.frombuffer(vector, "<f8") for evaluation, vector in found}


def scores_by_name(
    db: Connection, entry: Entry, protocol: ProtocolName, metric: str
) -> dict[str, float]:
    """Return an entry's score on each image or item that has one."""
    found = db.exec_driver_sql(
        """SELECT image, value FROM image_scores
           WHERE evaluation_id = ? AND protocol = ? AND metric = ?""",
        (entry.evaluation_id, protocol, metric),
    )
    return {row.image: row.value for row in found}
