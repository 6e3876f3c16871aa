"""`harness nightly`: every model on every part, as far as that is stale."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace
from typing import Any

from harness.benchmark import Benchmark
from harness.choices import Device, RunnerName
from harness.errors import HarnessError
from harness.pipeline.executors import Executors, cluster_executors, local_executors
from harness.pipeline.ledger import (
    Ledger,
    Task,
    as_good_as,
    only_run,
    reference_versions,
    version_of,
)
from harness.pipeline.predicting import Predictor, RunOptions
from harness.pipeline.registry import registered_submission
from harness.pipeline.submitting import add_demo_if_empty, run_task
from harness.records import Evaluation, Provenance
from harness.store import results, teams
from harness.store.datasets import current_parts
from harness.store.standings import Ranks, all_ranks
from harness.submission import Submission, built_in_names, load_submission
from harness.workspace import Workspace


@dataclass
class Outcome:
    recorded: list[Task] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    """What failed, and why."""
    postponed: list[tuple[str, str]] = field(default_factory=list)
    """What has to wait for its team's quota."""
    ranks_before: Ranks = field(default_factory=dict)
    ranks_after: Ranks = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return not (self.recorded or self.failures or self.postponed)


def run_nightly(
    benchmark: Benchmark,
    options: RunOptions,
    scheduler: str | None = None,
    only: Sequence[str] = (),
) -> Outcome:
    """`only` narrows it to some models. A second nightly waits, and then finds nothing to do."""
    # Unattended runs never fall back to a process.
    options = replace(options, runner=options.runner or RunnerName.DOCKER)
    add_demo_if_empty(benchmark)
    with benchmark.workspace.lock("nightly"):
        night = _Night(benchmark, options)
        if tasks := night.plan(only):
            on_gpus = options.device is Device.CUDA
            with cluster_executors(scheduler, on_gpus) if scheduler else local_executors() as pool:
                night.work(tasks, pool)
    return night.outcome


class _Night:
    def __init__(self, benchmark: Benchmark, options: RunOptions) -> None:
        self.benchmark = benchmark
        self.options = options
        self.ledger = Ledger(benchmark)
        self.outcome = Outcome()
        self.submissions: dict[str, Submission] = {}
        self.under_way: dict[Future[Any], Task] = {}

    def plan(self, only: Sequence[str]) -> list[Task]:
        with self.benchmark.database.read() as db:
            names = built_in_names() + teams.registered_names(db)
            if unknown := set(only) - set(names):
                raise HarnessError(f"{min(unknown)} is neither built in nor registered.")
            for name in only or names:
                self._load(name)
            parts, shown = current_parts(db), results.current_evaluations(db)
            isolated = self.options.runner is RunnerName.DOCKER
            tasks = [
                self.ledger.plan(db, version_of(one), part, as_good_as(isolated, Device.AUTO))
                for one in self.submissions.values()
                for part in parts
            ]
            tasks += [self.ledger.plan(db, row, p) for p in parts for row in reference_versions(p)]
            # We cannot run the owner's own folders and maps again, but we can score them again.
            by_label = {part.label: part for part in parts}
            for model, label, prediction in results.latest_entries(db):
                if not only and model.name not in names and prediction and label in by_label:
                    task = self.ledger.plan(db, model, by_label[label], only_run(prediction))
                    tasks += [] if task.needs_run else [task]
        return [task for task in tasks if (task.part.id, task.key) not in shown]

    def work(self, tasks: list[Task], pool: Executors) -> None:
        with self.benchmark.database.read() as db:
            self.outcome.ranks_before = all_ranks(db)
        waiting = deque(sorted(tasks, key=lambda task: task.needs_run))
        while waiting or self.under_way:
            if waiting:
                self._begin(waiting.popleft(), pool)
            timeout = 0 if waiting else None
            for future in wait(self.under_way, timeout, FIRST_COMPLETED).done:
                self._end(self.under_way.pop(future), future, pool)
        with self.benchmark.database.read() as db:
            self.outcome.ranks_after = all_ranks(db)

    def _load(self, name: str) -> None:
        try:
            built_in = name in built_in_names()
            submission = (
                load_submission(name) if built_in else registered_submission(self.benchmark, name)
            )
            self.benchmark.settings.check_caps(submission.manifest)
            self.submissions[name] = submission
        except (HarnessError, OSError) as error:
            self.outcome.failures.append((name, str(error)))

    def _begin(self, task: Task, pool: Executors) -> None:
        if task.evaluation:
            self.ledger.record(task)
            self.outcome.recorded.append(task)
            return
        if not task.needs_run:
            self._score(task, pool)
            return
        try:
            task = self.ledger.start(task)
        except teams.QuotaError as error:
            self.outcome.postponed.append((str(task), str(error)))
            return
        submission, device, executor = (
            self.submissions[task.model.name],
            self.options.device,
            pool.runs,
        )
        # One device for all models cannot mean that those without it fail.
        if device is Device.CUDA and device not in submission.manifest.devices:
            device = Device.CPU
        if pool.is_cluster:
            # Only a task that holds a GPU may use one.
            on_gpu = device is not Device.CPU and Device.CUDA in submission.manifest.devices
            device, executor = (
                (Device.CUDA, pool.gpu_runs)
                if on_gpu and pool.gpu_runs
                else (Device.CPU, pool.runs)
            )
        source = submission.name if submission.built_in else str(submission.folder)
        options = replace(self.options, device=device)
        self.under_way[executor.submit(_run, self.benchmark.workspace, source, options, task)] = (
            task
        )

    def _score(self, task: Task, pool: Executors) -> None:
        self.under_way[pool.scoring.submit(_evaluate, self.benchmark.workspace, task)] = task

    def _end(self, task: Task, future: Future[Any], pool: Executors) -> None:
        try:
            result = future.result()
        except Exception as error:  # Whatever one model does, the others go on.
            self.ledger.fail(task, error)
            self.outcome.failures.append((str(task), str(error) or repr(error)))
            return
        if isinstance(result, Provenance):
            self.ledger.finish(task, result)
            self._score(task, pool)
        else:
            self.ledger.record(task, result)
            self.outcome.recorded.append(task)


def _run(workspace: Workspace, source: str, options: RunOptions, task: Task) -> Provenance:
    submission = load_submission(source)
    if submission.digest != task.model.version:
        raise HarnessError("The model changed meanwhile, or the worker has another harness.")
    return run_task(workspace, Predictor(submission, options), task)


def _evaluate(workspace: Workspace, task: Task) -> Evaluation:
    from harness.pipeline.evaluating import evaluate

    return evaluate(workspace, task.model, task.part, task.prediction)
