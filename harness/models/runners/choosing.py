"""This module finds a runner's class by its name, and chooses a runner if the user names none."""

import importlib
import inspect
from pathlib import Path

from harness.core.choices import RunnerName
from harness.models.runners.runner import Runner, RunnerUnavailableError
from harness.models.submission import Submission
from harness.support.errors import HarnessError
from harness.support.progress import note

DEFAULT_RUNNER = RunnerName.DOCKER


def runner_class(name: RunnerName) -> type[Runner]:
    """Return the one subclass of `Runner` that is defined in this folder's file `<name>.py`."""
    module = importlib.import_module(f"{__package__}.{name.value}")
    classes = [
        member
        for _, member in inspect.getmembers(module, inspect.isclass)
        if issubclass(member, Runner) and member.__module__ == module.__name__
    ]
    if len(classes) != 1:
        raise TypeError(f"{module.__name__} must define exactly one subclass of Runner.")
    return classes[0]


def choose_runner(submission: Submission, name: RunnerName | None, python: Path | None) -> Runner:
    """Return the named runner for the submission, or the default one if `name` is None.

    If no runner is named and Docker is unusable, a built-in model runs as a local process. Any
    other model is refused, because only the user can decide to trust it.
    """
    if name is not None:
        return runner_class(name)(submission, python)
    try:
        return runner_class(DEFAULT_RUNNER)(submission, python)
    except RunnerUnavailableError as error:
        if not submission.built_in:
            raise HarnessError(
                f"{error} On a cluster, use --runner apptainer. If you trust {submission.name} "
                "with everything that you can read, the private fixations included, "
                "--runner process runs it without a container."
            ) from error
        note(f"{error} Meanwhile, {submission.name} runs as a local process, not isolated.")
    return runner_class(RunnerName.PROCESS)(submission)
