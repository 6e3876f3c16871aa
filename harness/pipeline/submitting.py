"""`harness submit`, which ranks one model, or its precomputed maps, on the chosen parts."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.choices import Origin, Output, PartName, Rotation
from harness.core.fixations import Shape
from harness.core.records import Provenance, StoredPart
from harness.models.manifest import ModelCard
from harness.models.submission import Submission, check_name_is_free
from harness.pipeline.planning import RunRequirements
from harness.pipeline.predicting import Predictor, RunOptions
from harness.pipeline.recording import Recorder
from harness.pipeline.registry import check_name_not_registered
from harness.pipeline.tasks import Task, version_from, version_of
from harness.store import entries, trained_on
from harness.store.datasets import current_parts, source_parts
from harness.store.workspace import Workspace
from harness.store.writing import Store
from harness.support.digests import digest, folder_digest
from harness.support.errors import HarnessError, naming_map, some_of
from harness.support.files import move_into_place
from harness.support.progress import note

if TYPE_CHECKING:
    from harness.readers.maps.sources import MapFiles

Preview = Callable[[], None] | None
"""It is called once the model is ranked, if the wait for reference rows is still to come."""


def add_demo_if_empty(store: Store) -> None:
    """Give a workspace that has no data sets the two simulated ones."""
    with store.workspace.lock("demo"):
        with store.database.read() as db:
            empty = not current_parts(db)
        if empty:
            from harness.datasets.demo import add_demo_sets

            note("The workspace has no data, so it gets two demo sets with simulated viewers.")
            add_demo_sets(store)


def choose_parts(store: Store, names: Sequence[str], part: PartName) -> list[StoredPart]:
    """Return this part of the named data sets, or of all if none is named."""
    if all(name.startswith("demo-") for name in names):
        add_demo_if_empty(store)
    with store.database.read() as db:
        parts = current_parts(db, names, part)
    if not parts:
        raise HarnessError(f"No data set has a {part} part. Choose the other with --part.")
    return parts


def submit(
    store: Store,
    submission: Submission,
    parts: Sequence[StoredPart],
    options: RunOptions,
    rerun: bool = False,
    preview: Preview = None,
) -> None:
    """Run, score and rank a model on each part. Current maps and scores are reused.

    A set and those that are derived from it share one run, and all get a row, whichever is chosen.
    A model that reads questions also runs on each of those sets that is scored by question.
    """
    store.settings.check_caps(submission.manifest)
    _note_unknown_training_sets(store, submission.manifest)
    recorder = Recorder(store)
    predictor = Predictor(submission, options)
    recorder.describe([version_of(submission)])
    wanted = RunRequirements(
        predictor.runner.base(), predictor.runner.isolated, options.device, rerun
    )
    ranked_on = []
    for part in _parts_to_run_on(store, parts, submission.manifest.reads_questions):
        # Parts with the same images share a run, so each is planned after the one before it.
        with recorder.planner() as planner:
            (task,) = planner.for_submission(submission, [part], wanted)
        ranked_on += _complete(recorder, task, partial(run_task, store.workspace, predictor))
    recorder.release(submission.name)
    _add_references_after_preview(recorder, ranked_on, preview)


def submit_maps(
    store: Store,
    card: ModelCard,
    source: Path,
    parts: Sequence[StoredPart],
    rotation: Rotation | None = None,
    stretch: bool = False,
    preview: Preview = None,
) -> None:
    """Copy the maps in a folder or archive into the workspace, and rank them on each part."""
    from harness.readers.maps.sources import open_maps
    from harness.store.details import load_scored_images
    from harness.store.part_files import load_fixations

    check_name_is_free(card.name)
    check_name_not_registered(store, card.name)
    _note_unknown_training_sets(store, card)
    recorder = Recorder(store)
    workspace = store.workspace
    version = digest(card.model_dump(include={"name", "output", "trained_on"}))
    if card.reads_questions:
        version = digest(version, "reads questions")
    model = version_from(card, version, Origin.PRECOMPUTED)
    with store.database.read() as db:
        earlier_title = entries.latest_title(db, card.name)
    model = replace(model, title=card.title or earlier_title or card.name)
    recorder.describe([model])
    parts = _with_questions(parts) if card.reads_questions else _parts_to_run_on(store, parts)
    load_images = load_scored_images if card.reads_questions else load_fixations
    ranked_on = []
    for part in parts:
        draft = store.scratch / f"maps-{part.id}"
        shapes = {image.image: image.shape for image in load_images(workspace, part)}
        with open_maps(source, shapes, rotation) as maps:
            maps.copy_to(draft)
            if stretch:
                _stretch_copies(maps, shapes, card.output, draft)
        maps_digest = folder_digest(draft)
        with recorder.planner() as planner:
            task = planner.for_maps(model, part, maps_digest)
        ranked_on += _complete(recorder, task, partial(_keep_maps, workspace, draft, maps_digest))
    recorder.release(card.name)
    _add_references_after_preview(recorder, ranked_on, preview)


def run_task(workspace: Workspace, predictor: Predictor, task: Task) -> Provenance:
    """Run the model on a started task's images, and return how the maps were made."""
    from harness.core.questions import questions_of
    from harness.store.details import load_scored_images

    assert task.prediction is not None
    items = load_scored_images(workspace, task.part) if task.is_told_questions else []
    return predictor.predict(
        workspace.stimuli(task.part.stimuli_digest),
        task.part.dataset.ppd,
        workspace.maps(task.prediction),
        workspace.log(task.prediction),
        workspace.scratch,
        task.part.label,
        questions_of(items),
        will_be_scored=True,
    )


def score_and_enter(recorder: Recorder, task: Task) -> None:
    """Compute whatever scores a task lacks, and put it on its leaderboard. Its maps must exist."""
    if task.needs_scoring:
        from harness.pipeline.evaluating import evaluate  # Importing numba takes half a second.

        task = recorder.store_scores(task, evaluate(recorder.store.workspace, task))
    recorder.enter(task)


def add_reference_rows(recorder: Recorder, part: StoredPart) -> None:
    """Score and show whichever of the part's reference rows are not up to date."""
    # Submissions at the same time take turns here, so that only the first does the work.
    with recorder.store.workspace.lock(f"references-{part.id}"):
        with recorder.planner() as planner:
            tasks = planner.not_yet_shown(planner.for_references(part))
        for task in tasks:
            score_and_enter(recorder, task)


def _add_references_after_preview(
    recorder: Recorder, parts: Sequence[StoredPart], preview: Preview
) -> None:
    with recorder.planner() as planner:
        lacking = [part for part in parts if planner.not_yet_shown(planner.for_references(part))]
    if lacking and preview:
        preview()
    for part in lacking:
        add_reference_rows(recorder, part)


def _parts_to_run_on(
    store: Store, parts: Sequence[StoredPart], reads_questions: bool = False
) -> list[StoredPart]:
    with store.database.read() as db:
        sources = source_parts(db, parts)
        derived = [part for part in current_parts(db) if part.dataset.parent]
    if not reads_questions:
        return sources
    labels = {part.label for part in sources}
    return sources + [part for part in derived if part.questions and part.source_label in labels]


def _with_questions(parts: Sequence[StoredPart]) -> list[StoredPart]:
    chosen = [part for part in parts if part.dataset.by_question]
    if not chosen:
        raise HarnessError(
            "--reads-questions needs a data set that is scored by question. Make one with "
            "`harness dataset derive --by-question`, and name it with --dataset."
        )
    return chosen


def _stretch_copies(
    maps: "MapFiles", shapes: Mapping[str, Shape], output: Output, copies: Path
) -> None:
    """Replace each copy of other proportions by one at its image's size.

    The stored maps can then be scored again later, without the user's choice.
    """
    import numpy as np

    from harness.readers.maps.sources import maps_in_folder
    from harness.scoring.scorer import at_image_size, same_proportions

    paths = maps_in_folder(copies, shapes).paths
    for image, shape in shapes.items():
        with naming_map(maps.label(image)):
            values = maps.read(image)
            if not same_proportions(values.shape, shape):
                stretched = at_image_size(values, shape, output, stretch=True)
                paths[image].unlink()
                np.save(copies / f"{image}.npy", stretched)


def _keep_maps(workspace: Workspace, draft: Path, maps_digest: str, task: Task) -> Provenance:
    assert task.prediction is not None
    workspace.run(task.prediction).mkdir()
    move_into_place(draft, workspace.maps(task.prediction))
    return Provenance(maps_digest)


def _complete(
    recorder: Recorder, task: Task, predict: Callable[[Task], Provenance]
) -> list[StoredPart]:
    """Take a task, and then those of its derived parts, through the steps that they lack.

    Returns the parts of all those tasks.
    """
    if not task.needs_scoring:
        note(f"{task} is unchanged, so its stored result stands.")
    try:
        if task.needs_run:
            task = recorder.start(task)
            recorder.finish(task, predict(task))
        score_and_enter(recorder, task)
    except (HarnessError, OSError) as error:
        recorder.fail(task, error)
        if task.prediction is None:
            raise
        raise HarnessError(f"{task} failed (run {task.prediction}). {error}") from error
    with recorder.planner() as planner:
        derived_tasks = planner.for_derived_parts(task)
    parts = [task.part]
    for derived in derived_tasks:
        parts += _complete(recorder, derived, predict)
    return parts


def _note_unknown_training_sets(store: Store, card: ModelCard) -> None:
    with store.database.read() as db:
        known = trained_on.known_names(db)
    for name in sorted({text.partition(":")[0] for text in card.trained_on} - known):
        if alike := sorted(other for other in known if trained_on.resembles(name, other)):
            note(f"trained_on has {name}, which is taken to mean {some_of(alike)}.")
        else:
            note(f"trained_on has {name}, which is no data set that the workspace knows.")
