"""`harness submit`: one model, or its precomputed maps, on the chosen parts."""

from collections.abc import Callable, Sequence
from pathlib import Path

from harness.benchmark import Benchmark
from harness.choices import Origin, PartName
from harness.digests import digest, file_digest
from harness.errors import HarnessError
from harness.manifest import ModelCard
from harness.pipeline.ledger import (
    Ledger,
    Task,
    as_good_as,
    reference_versions,
    version_from,
    version_of,
    with_maps,
)
from harness.pipeline.predicting import Predictor, RunOptions
from harness.pipeline.registry import check_not_a_teams
from harness.progress import note
from harness.records import Provenance, StoredPart
from harness.store.datasets import current_parts
from harness.submission import Submission, check_name_is_free
from harness.workspace import Workspace, move_into_place


def add_demo_if_empty(benchmark: Benchmark) -> None:
    with benchmark.workspace.lock("demo"):
        with benchmark.database.read() as db:
            empty = not current_parts(db)
        if empty:
            from harness.datasets.demo import add_demo_sets

            note("The workspace has no data, so it gets two demo sets with simulated viewers.")
            add_demo_sets(benchmark)


def choose_parts(benchmark: Benchmark, names: Sequence[str], part: PartName) -> list[StoredPart]:
    if all(name.startswith("demo-") for name in names):
        add_demo_if_empty(benchmark)
    with benchmark.database.read() as db:
        parts = current_parts(db, names, part)
    if not parts:
        raise HarnessError(f"No data set has a {part} part. Choose the other with --part.")
    return parts


def submit(
    benchmark: Benchmark,
    submission: Submission,
    parts: Sequence[StoredPart],
    options: RunOptions,
    rerun: bool = False,
) -> None:
    benchmark.settings.check_caps(submission.manifest)
    ledger, predictor = Ledger(benchmark), Predictor(submission, options)
    acceptable = (
        (lambda _: False) if rerun else as_good_as(predictor.runner.isolated, options.device)
    )
    for part in parts:
        with benchmark.database.read() as db:
            task = ledger.plan(db, version_of(submission), part, acceptable)
        _complete(ledger, task, lambda started: run_task(benchmark.workspace, predictor, started))


def submit_maps(
    benchmark: Benchmark, card: ModelCard, source: Path, parts: Sequence[StoredPart]
) -> None:
    from harness.datasets.storage import load_fixations
    from harness.maps.sources import open_maps

    check_name_is_free(card.name)
    check_not_a_teams(benchmark, card.name)
    ledger, workspace = Ledger(benchmark), benchmark.workspace
    model = version_from(card, digest(card.model_dump()), Origin.PRECOMPUTED)
    for part in parts:
        draft = benchmark.scratch / f"maps-{part.id}"
        with open_maps(source, {i.image: i.shape for i in load_fixations(workspace, part)}) as maps:
            maps.copy_to(draft)
        maps_digest = digest({path.name: file_digest(path) for path in draft.iterdir()})

        def keep(task: Task, draft: Path = draft) -> Provenance:
            assert task.prediction is not None
            workspace.run(task.prediction).mkdir(exist_ok=True)
            move_into_place(draft, workspace.maps(task.prediction))
            return Provenance()

        with benchmark.database.read() as db:
            task = ledger.plan(db, model, part, with_maps(maps_digest))
        _complete(ledger, task, keep, maps_digest)


def run_task(workspace: Workspace, predictor: Predictor, task: Task) -> Provenance:
    assert task.prediction is not None
    return predictor.predict(
        workspace.stimuli(task.part.stimuli_digest),
        task.part.dataset.ppd,
        workspace.maps(task.prediction),
        workspace.log(task.prediction),
        workspace.scratch,
        task.part.label,
    )


def _complete(
    ledger: Ledger,
    task: Task,
    predict: Callable[[Task], Provenance],
    maps_digest: str | None = None,
) -> None:
    if task.evaluation:
        note(f"{task} is unchanged, so its stored result stands.")
    try:
        if task.needs_run:
            task = ledger.start(task, maps_digest)
            ledger.finish(task, predict(task))
        _score(ledger, task)
    except (HarnessError, OSError) as error:
        ledger.fail(task, error)
        if task.prediction is None:
            raise
        raise HarnessError(f"{task} failed (run {task.prediction}). {error}") from error
    # Submissions at the same time take turns here, so that only the first does the work.
    with ledger.benchmark.workspace.lock(f"references-{task.part.id}"):
        for row in reference_versions(task.part):
            with ledger.database.read() as db:
                reference = ledger.plan(db, row, task.part)
            _score(ledger, reference)


def _score(ledger: Ledger, task: Task) -> None:
    if task.evaluation:
        ledger.record(task)
        return
    from harness.pipeline.evaluating import evaluate  # Importing numba takes half a second.

    ledger.record(
        task, evaluate(ledger.benchmark.workspace, task.model, task.part, task.prediction)
    )
