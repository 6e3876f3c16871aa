"""This module adds or derives a data set, and scores the stored maps on its new version."""

from harness.datasets.adding import Request, add_dataset
from harness.datasets.deriving import Derivation, derive_dataset
from harness.pipeline.recording import Recorder
from harness.pipeline.submitting import add_reference_rows, score_and_enter
from harness.store.datasets import Change, current_parts, latest_parts
from harness.store.entries import shown_rows
from harness.store.writing import Store
from harness.support.errors import HarnessError, some_of
from harness.support.progress import note

MAX_ROWS_NAMED = 20


def add_and_rescore(store: Store, request: Request) -> Change:
    """Add the data set, and return what changed.

    If it or a set that is derived from it gets a new version, the stored maps that still apply are
    scored on that, and the user is told which leaderboard rows need a new run.
    """
    with store.database.read() as db:
        rows_before = shown_rows(db)
        ids_before = {part.id for part in current_parts(db)}
    change = add_dataset(store, request)
    with store.database.read() as db:
        new_versions = [part.dataset for part in current_parts(db) if part.id not in ids_before]
    if change is Change.NEW_VERSION:
        _score_stored_maps(store, request.name)
    for name in sorted({info.name for info in new_versions if info.parent == request.name}):
        note(f"{name} has a new version, since it is derived from {request.name}.")
        _score_stored_maps(store, name)
    if new_versions:
        with store.database.read() as db:
            lost_rows = rows_before - shown_rows(db)
        _note_lost_rows(lost_rows, request.name)
    return change


def derive_and_score(store: Store, derivation: Derivation, source: str) -> Change:
    """Derive a data set from the set named `source`, and return what changed.

    The parent's rows are scored on it from their stored maps, and no model is run.
    """
    change = derive_dataset(store, derivation, source)
    _score_stored_maps(store, derivation.name)
    with store.database.read() as db:
        shown = shown_rows(db)
        missing = [
            f"{model} on {part.label}"
            for part in latest_parts(db, derivation.name)
            for model, label in sorted(shown)
            if label == part.source_label and (model, part.label) not in shown
        ]
    if missing:
        note(
            "These rows are missing, since their stored maps are gone, could not be scored or "
            "were made without these questions: "
            f"{some_of(missing, MAX_ROWS_NAMED)}. Submit those models again."
        )
    return change


def _score_stored_maps(store: Store, dataset: str) -> None:
    recorder = Recorder(store)
    with recorder.planner() as planner:
        parts = latest_parts(planner.db, dataset)
        tasks = [task for task in planner.for_rescoring(parts) if not task.needs_run]
    for task in tasks:
        try:
            score_and_enter(recorder, task)
        except HarnessError as error:
            recorder.fail(task, error)
            note(f"{task} failed. {error}")
    with store.database.read() as db:
        labels_with_rows = {label for _, label in shown_rows(db)}
    for part in parts:
        if part.label in labels_with_rows:
            add_reference_rows(recorder, part)


def _note_lost_rows(rows: set[tuple[str, str]], dataset: str) -> None:
    if not rows:
        return
    names = [f"{model} on {part_label}" for model, part_label in sorted(rows)]
    note(
        "These rows have left the leaderboards, since their maps were made for an earlier "
        f"version of {dataset}: {some_of(names, MAX_ROWS_NAMED)}. `harness nightly` runs "
        "built-in and registered models again; submit the others yourself."
    )
