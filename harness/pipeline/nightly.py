"""This module implements `harness nightly`, which updates every model's rows on every part."""

from collections.abc import Sequence
from dataclasses import replace

from harness.core.choices import Device
from harness.models.runners.choosing import DEFAULT_RUNNER, runner_class
from harness.models.runners.runner import Runner
from harness.models.submission import Submission, built_in_names, load_submission
from harness.pipeline.executors import cluster_executors, local_executors
from harness.pipeline.inbox import take_in
from harness.pipeline.planning import RunRequirements
from harness.pipeline.predicting import RunOptions
from harness.pipeline.recording import Recorder
from harness.pipeline.registry import registered_submission
from harness.pipeline.replies import answer_entries
from harness.pipeline.scheduling import Outcome, Scheduler
from harness.pipeline.submitting import add_demo_if_empty
from harness.pipeline.tasks import Task, version_of
from harness.store import teams
from harness.store.datasets import current_parts
from harness.store.entries import shown_rows
from harness.store.standings import all_ranks
from harness.store.writing import Store
from harness.support.errors import HarnessError


def run_nightly(
    store: Store,
    options: RunOptions,
    scheduler: str | None = None,
    only: Sequence[str] = (),
) -> Outcome:
    """Run and score whatever is stale, and return what was recorded, failed or was postponed.

    The zips in the inbox are registered first, and their teams get replies at the end.
    `scheduler` is the address of a Dask scheduler; without one, the work is done on this machine.
    `only` limits the work to the named models. A nightly that starts while another is running waits
    for it, and then finds nothing to do.
    """
    # Naming the runner keeps an unattended run from falling back to one that is not isolated.
    runner_name = options.runner or DEFAULT_RUNNER
    options = replace(options, runner=runner_name)
    add_demo_if_empty(store)
    recorder, outcome = Recorder(store), Outcome()
    with store.workspace.lock("nightly"):
        take_in(store, outcome)
        submissions, tasks = _plan_runs(recorder, runner_class(runner_name), only, outcome)
        if tasks or _plan_rescoring(recorder, only):
            with store.database.read() as db:
                outcome.ranks_before = all_ranks(db)
            if scheduler:
                executors = cluster_executors(scheduler, expect_gpus=options.device is Device.CUDA)
            else:
                executors = local_executors()
            with executors as pool:
                work = Scheduler(recorder, pool, options, submissions, outcome)
                work.complete(tasks)
                # This comes second, so that no maps are scored that a new run has just replaced.
                work.complete(_plan_rescoring(recorder, only))
            with store.database.read() as db:
                outcome.ranks_after = all_ranks(db)
        answer_entries(store, outcome, only)
        with store.database.read() as db:
            outdated = sorted(shown_rows(db, only_outdated=True))
    outcome.outdated = [f"{name} on {label}" for name, label in outdated if _includes(only, name)]
    return outcome


def _plan_runs(
    recorder: Recorder, runner: type[Runner], only: Sequence[str], outcome: Outcome
) -> tuple[dict[str, Submission], list[Task]]:
    """Return the built-in and registered models by name, and the tasks that are still to be done.

    The tasks include those of the reference rows. A model that cannot be loaded or planned is added
    to the outcome's failures. No runner is created here, because a cluster's coordinator need not
    have the runner's software.
    """
    submissions, tasks = {}, []
    with recorder.planner() as planner:
        names = built_in_names() + teams.registered_names(planner.db)
        if unknown := set(only) - set(names):
            raise HarnessError(
                f"{min(unknown)} is neither built in nor registered. Check its name, or add it "
                "with `harness register`."
            )
        parts = current_parts(planner.db)
        for name in dict.fromkeys(only or names):
            try:
                submission = _load_within_caps(recorder.store, name)
                wanted = RunRequirements(
                    base=runner.known_base(submission), isolated=runner.isolated
                )
                tasks += planner.for_submission(submission, parts, wanted)
                submissions[name] = submission
            except (HarnessError, OSError) as error:
                outcome.failures.append((name, str(error)))
        tasks += [task for part in parts for task in planner.for_references(part)]
        tasks = planner.not_yet_shown(tasks)
    recorder.describe([version_of(submission) for submission in submissions.values()])
    return submissions, tasks


def _plan_rescoring(recorder: Recorder, only: Sequence[str]) -> list[Task]:
    """Return the tasks that score stored maps again for rows that are still out of date.

    These are the rows that the nightly has no model to run for, such as those of precomputed maps.
    """
    with recorder.planner() as planner:
        tasks = planner.for_rescoring(current_parts(planner.db))
    return [task for task in tasks if _includes(only, task.model.name) and not task.needs_run]


def _includes(only: Sequence[str], model: str) -> bool:
    """Return whether the nightly covers this model. An empty `only` means all models."""
    return not only or model in only


def _load_within_caps(store: Store, name: str) -> Submission:
    is_built_in = name in built_in_names()
    submission = load_submission(name) if is_built_in else registered_submission(store, name)
    store.settings.check_caps(submission.manifest)
    return submission
