"""The base class of all runners, which is the contract that a new runner has to meet.

To add a runner called `example`:

1. Write `example.py` in this folder, and define one subclass of `Runner` in it.
2. Add `EXAMPLE = "example"` to `harness.core.choices.RunnerName`.

`--runner example` then works in every command that runs models, and
`tests/models/test_conformance.py` tests the new runner along with the others.
"""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from harness.core.choices import Device
from harness.core.records import RunBase
from harness.models.runners.job import Job
from harness.models.submission import Submission
from harness.support.errors import HarnessError


class RunnerUnavailableError(HarnessError):
    """This machine lacks the software that a runner needs, or that software cannot isolate."""


class Runner(ABC):
    """One way to run one submission, such as in a Docker container.

    The harness creates a runner on the machine where the model will run, and may ask `has_gpu` to
    choose a device. It then calls `prepare`, `base` and `run` for each folder of images.
    """

    isolated: ClassVar[bool]
    """Whether the model is cut off from the network and from all files but those of its job.

    An isolated runner also limits the model's memory and processes. The value is recorded with
    each run, and an isolated runner does not reuse the maps of a run that was not isolated.
    """

    gpu_requirement: ClassVar[str]
    """What the runner needs to use a GPU, as the end of "That takes an NVIDIA driver and ..."."""

    installs_packages: bool = True
    """Whether the harness chooses the model's packages, and with them its build of torch."""

    def __init__(self, submission: Submission, python: Path | None = None) -> None:
        """Create a runner for the submission, without building or starting anything.

        Args:
            submission: The model that every other method acts on.
            python: The value of `--python`. A runner that has a use for it does not pass it on to
                this constructor, which refuses it.

        Raises:
            RunnerUnavailableError: If this machine lacks the runner's software.
            HarnessError: If the runner cannot run this kind of submission.
        """
        if python is not None:
            raise HarnessError("--python is for the process runner. Add --runner process.")
        self.submission = submission

    @classmethod
    @abstractmethod
    def known_base(cls, submission: Submission) -> RunBase:
        """Return what the model would run on, as far as is known without starting anything.

        The result maps names, such as those of images, to ids or digests. A stored run is stale if
        it recorded another value under one of these names. Leave out whatever could only be learnt
        by pulling or building.

        The nightly calls this while it plans, possibly on a cluster's coordinator that runs no
        models. It must therefore work on a machine that lacks the runner's software.
        """

    def base(self) -> RunBase:
        """Return what the model would run on now. After `prepare`, nothing may be left out."""
        return self.known_base(self.submission)

    @abstractmethod
    def has_gpu(self) -> bool:
        """Return whether this runner can give the model a GPU on this machine."""

    @abstractmethod
    def prepare(self, device: Device) -> str | None:
        """Build whatever the model needs on this device, and return its image's id if it has one.

        This is called before every run, so it should reuse what it has built before.
        """

    @abstractmethod
    def run(self, job: Job) -> None:
        """Run the model on `job.images` until it has written its maps into `job.output`.

        Give the model the variables of `job.environment`, and wait for it with
        `watchdog.supervise`, which enforces the limits on time and output. However the run ends,
        leave the model's printed output in `job.log` and none of its processes running.

        Raises:
            RunError: If the model exits with an error or passes a limit.
        """
