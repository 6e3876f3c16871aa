"""The process runner runs a model without a container, for hosts that lack Docker."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from harness.core.choices import Device
from harness.core.records import RunBase
from harness.models.build.opencv import needs_broken_opencv
from harness.models.build.packages import pinned_packages, uses_torch
from harness.models.build.virtual_environment import virtual_environment
from harness.models.gpu import host_has_gpu
from harness.models.process_group import running_process_group
from harness.models.runners.job import MAX_LOG_BYTES, Job, RunError
from harness.models.runners.runner import Runner
from harness.models.runners.watchdog import supervise
from harness.models.submission import ENTRY_POINT, Submission
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease


class ProcessRunner(Runner):
    """Runs a Python model as a local process, which can read everything that the user can.

    The interpreter is the one that `--python` names. Otherwise it is the harness's own if that has
    the model's requirements, or else that of a virtual environment which `prepare` creates.
    """

    isolated = False
    gpu_requirement = "a build of torch for that GPU and driver"

    def __init__(self, submission: Submission, python: Path | None = None) -> None:
        super().__init__(submission)
        if not submission.is_python:
            raise HarnessError(
                f"{submission.name} has an image of its own, so it needs Docker or Apptainer."
            )
        self.python: Path | None = None
        if python is not None:
            program = shutil.which(python)
            if program is None:
                raise HarnessError(f"--python {python} is not a program that can be run.")
            self.python = Path(program).absolute()
        elif _own_python_meets(submission.requirements):
            self.python = Path(sys.executable)
        self.installs_packages = self.python is None

    @classmethod
    def known_base(cls, submission: Submission) -> RunBase:
        """Return only the package pins, since a process runs on no image."""
        return pinned_packages(submission)

    def has_gpu(self) -> bool:
        """Return whether a GPU is visible and, for a model that uses torch, torch can use it."""
        if not host_has_gpu():
            return False
        if self.python is None or not uses_torch(self.submission.requirements):
            return True
        # `is_available` is also true for a GPU that this build of torch has no kernels for.
        probe = [str(self.python), "-c", "import torch; torch.ones(1, device='cuda').sum().item()"]
        return subprocess.run(probe, capture_output=True, check=False).returncode == 0

    def prepare(self, device: Device) -> None:
        """Create a virtual environment for the model, unless it has an interpreter already."""
        if self.python is None:
            self.python = virtual_environment(self.submission, device)

    def copy_code(self, folder: Path, job: Job) -> None:
        """Fill the folder that the model runs in with its code, and with links to its assets."""
        for name, path in self.submission.code.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / name)
        for name, target in self.submission.asset_links(str(job.assets)).items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(target)

    def run(self, job: Job) -> None:
        """Run the entry point in a temporary copy of the model's code."""
        with lease(resources.cache("scratch")) as code_folder, job.log.open("wb") as log:
            self.copy_code(code_folder, job)
            command = [str(self.python), "-u", ENTRY_POINT, str(job.images), str(job.output)]
            environment = os.environ | job.environment(str(job.assets))
            with running_process_group(command, code_folder, environment, log) as process:

                def exit_code() -> int | None:
                    if job.log.stat().st_size > MAX_LOG_BYTES:
                        raise RunError(
                            f"The model was stopped: its log is over {MAX_LOG_BYTES:,} bytes. "
                            "Make it print less."
                        )
                    return process.poll()

                status = supervise(job, exit_code)
        if status != 0:
            raise RunError(f"The model exited with status {status}.")


def _own_python_meets(requirements: tuple[Requirement, ...]) -> bool:
    """Return whether the harness's own Python can run a model with these requirements."""
    return all(map(_is_installed, requirements)) and not needs_broken_opencv(requirements)


def _is_installed(requirement: Requirement) -> bool:
    """Return whether the harness's own Python meets the requirement, or is exempt by its marker."""
    if requirement.marker and not requirement.marker.evaluate():
        return True
    try:
        return requirement.specifier.contains(metadata.version(requirement.name), prereleases=True)
    except metadata.PackageNotFoundError:
        return False
