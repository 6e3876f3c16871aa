"""Taking a nightly's tasks through their steps: build, run, score and enter."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from harness.core.choices import Device
from harness.core.records import Provenance
from harness.models.submission import BuildRules, Submission, load_stored_submission
from harness.pipeline.executors import Executors
from harness.pipeline.predicting import Predictor, RunOptions
from harness.pipeline.recording import Recorder
from harness.pipeline.submitting import run_task
from harness.pipeline.tasks import Task
from harness.store.evaluations import Evaluation
from harness.store.standings import Ranks
from harness.store.teams import QuotaError
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError
from harness.support.interrupts import raise_if_interrupted


@dataclass
class Outcome:
    """What a nightly did, for its summary."""

    recorded: list[Task] = field(default_factory=list)
    failures: list[tuple[str, str]] = field(default_factory=list)
    """The name of each task or model that failed, with the reason."""
    postponed: list[tuple[str, str]] = field(default_factory=list)
    """The name of each task that has to wait for its team's quota, with the reason."""
    outdated: list[str] = field(default_factory=list)
    """Rows of an earlier scorer whose maps are gone, or cannot be scored any more."""
    inbox: list[tuple[str, str, str]] = field(default_factory=list)
    """What happened in the teams' inboxes: the kind of event, the zip, and a detail."""
    ranks_before: Ranks = field(default_factory=dict)
    ranks_after: Ranks = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        """Whether there is nothing to report."""
        return not (self.recorded or self.failures or self.postponed or self.outdated or self.inbox)


class Scheduler:
    """Starts each step of a task on an executor, and the next step when that one has finished."""

    def __init__(
        self,
        recorder: Recorder,
        pool: Executors,
        options: RunOptions,
        submissions: Mapping[str, Submission],
        outcome: Outcome,
    ) -> None:
        self.recorder = recorder
        self.workspace = recorder.store.workspace
        self.pool = pool
        self.options = options
        self.submissions = submissions
        self.outcome = outcome
        self._ready: deque[Task] = deque()
        self._under_way: dict[Future[Any], list[tuple[Task, Callable[[Task, Any], None]]]] = {}
        # The tasks on derived parts wait for the run on their parent's, by its model and label.
        self._awaiting_run: dict[tuple[str, str], list[Task]] = defaultdict(list)
        self._unfinished: Counter[str] = Counter()
        self._failed_models: set[str] = set()

    def complete(self, tasks: Sequence[Task]) -> None:
        """Work until every task has been entered, has failed or has been postponed."""
        self._unfinished.update(task.model.name for task in tasks)
        builds: dict[str, Future[Any]] = {}
        for task in sorted(tasks, key=lambda task: task.needs_run):
            name = task.model.name
            if task.needs_run and task.part.dataset.parent and not task.is_told_questions:
                self._awaiting_run[name, task.part.source_label].append(task)
            elif task.needs_run and self.pool.builds and self.submissions[name].dockerfile:
                # An author's build may take all its time, so the other models run meanwhile.
                if name not in builds:
                    options = replace(self.options, device=self._place(task)[0])
                    builds[name] = self.pool.builds.submit(_build, self.submissions[name], options)
                self._then(builds[name], task, lambda built, _: self._ready.append(built))
            else:
                self._ready.append(task)

        while self._ready or self._under_way:
            if self._ready:
                self._attempt(self._ready.popleft(), self._begin)
            timeout = 0 if self._ready else None
            for future in wait(self._under_way, timeout, FIRST_COMPLETED).done:
                for task, next_step in self._under_way.pop(future):
                    self._attempt(task, partial(_continue, next_step, future))

    def _then(
        self, future: Future[Any], task: Task, next_step: Callable[[Task, Any], None]
    ) -> None:
        """Call `next_step` with the task and the future's result, once there is one."""
        self._under_way.setdefault(future, []).append((task, next_step))

    def _attempt(self, task: Task, step: Callable[[Task], None]) -> None:
        try:
            step(task)
        except QuotaError as error:
            self.outcome.postponed.append((str(task), str(error)))
            self._close(task)
        except Exception as error:  # One model's failure must not stop the others.
            raise_if_interrupted()
            self.recorder.fail(task, error)
            self.outcome.failures.append((str(task), str(error) or repr(error)))
            self._failed_models.add(task.model.name)
            self._close(task)

    def _begin(self, task: Task) -> None:
        if not task.needs_scoring:
            self._enter(task)
        elif task.needs_run:
            self._run(self.recorder.start(task))
        else:
            self._score(task)

    def _run(self, task: Task) -> None:
        submission = self.submissions[task.model.name]
        device, executor = self._place(task)
        source = submission.name if submission.built_in else str(submission.folder)
        options = replace(self.options, device=device)
        run = executor.submit(_run, self.workspace, source, submission.build_rules, options, task)
        self._then(run, task, self._after_run)

    def _after_run(self, task: Task, provenance: Provenance) -> None:
        self.recorder.finish(task, provenance)
        for derived in self._take_tasks_awaiting(task):
            self._ready.append(replace(derived, prediction=task.prediction))
        self._score(task)

    def _take_tasks_awaiting(self, task: Task) -> list[Task]:
        """Remove and return the tasks on derived parts that wait for this task's run."""
        return self._awaiting_run.pop((task.model.name, task.part.label), [])

    def _score(self, task: Task) -> None:
        scoring = self.pool.scoring.submit(_evaluate, self.workspace, task)
        self._then(scoring, task, self._after_scoring)

    def _after_scoring(self, task: Task, scores: Evaluation) -> None:
        self._enter(self.recorder.store_scores(task, scores))

    def _enter(self, task: Task) -> None:
        self.outcome.recorded += self.recorder.enter(task)
        self._close(task)

    def _close(self, task: Task) -> None:
        """Count the task as over. After a model's last task, show its rows if none failed."""
        name = task.model.name
        # If any tasks still wait for its run, that has failed or has been postponed.
        self._unfinished[name] -= 1 + len(self._take_tasks_awaiting(task))
        if not self._unfinished[name] and name not in self._failed_models:
            self.outcome.recorded += self.recorder.release(name)

    def _place(self, task: Task) -> tuple[Device, Executor]:
        """Return the device that the task's model is to use, and the executor that runs it."""
        device = self.options.device
        can_use_gpu = Device.CUDA in self.submissions[task.model.name].manifest.devices
        if self.pool.is_cluster:
            # Only a task that holds a GPU may use one.
            if can_use_gpu and device is not Device.CPU and self.pool.gpu_runs:
                return device, self.pool.gpu_runs
            return Device.CPU, self.pool.runs
        # --device cuda applies to all models at once, so one without CUDA code gets the CPU.
        if device is Device.CUDA and not can_use_gpu:
            device = Device.CPU
        return device, self.pool.runs


def _continue(next_step: Callable[[Task, Any], None], future: Future[Any], task: Task) -> None:
    next_step(task, future.result())


def _build(submission: Submission, options: RunOptions) -> None:
    predictor = Predictor(submission, options)
    predictor.runner.prepare(predictor.device)


def _run(
    workspace: Workspace, source: str, rules: BuildRules, options: RunOptions, task: Task
) -> Provenance:
    submission = replace(load_stored_submission(source), build_rules=rules)
    if submission.digest != task.model.version:
        raise HarnessError(
            "The model has changed since the nightly began, or the worker has another version of "
            "the harness."
        )
    return run_task(workspace, Predictor(submission, options), task)


def _evaluate(workspace: Workspace, task: Task) -> Evaluation:
    from harness.pipeline.evaluating import evaluate  # Importing numba takes half a second.

    return evaluate(workspace, task)
