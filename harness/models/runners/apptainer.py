"""The Apptainer runner isolates a model on hosts without Docker, such as a cluster's nodes."""

import csv
import io
import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import psutil

from harness.core.choices import Device
from harness.core.records import RunBase
from harness.models.build.torch_builds import torch_build
from harness.models.gpu import gpu_id, host_has_gpu
from harness.models.process_group import running_process_group
from harness.models.runners.converted_images import (
    ConvertedImage,
    conversion_command,
    converted_image,
    find_apptainer,
    read_conversions,
)
from harness.models.runners.docker import DockerRunner
from harness.models.runners.host_limits import check_memory, check_scratch, limiting_prefix
from harness.models.runners.isolation import container_environment, container_settings
from harness.models.runners.job import MAX_LOG_BYTES, Job, RunError
from harness.models.runners.runner import Runner, RunnerUnavailableError
from harness.models.runners.watchdog import supervise
from harness.models.submission import Submission
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease

ISOLATION_OPTIONS = (
    *("--containall", "--no-privs", "--no-eval"),
    *("--net", "--network", "none", "--dns", "127.0.0.1"),
    # A cluster's own settings often mount its shared disks into every container.
    *("--no-mount", "bind-paths,hostfs,cwd,tmp"),
)
INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "HOME")
"""The variables that Apptainer gets. Others could add mounts, or hold a proxy's password."""
APPTAINER_FAILED = 255


class ApptainerRunner(Runner):
    """Runs a model's converted image. `docs/isolation.md` says how this differs from Docker."""

    isolated = True
    gpu_requirement = "a GPU that CUDA_VISIBLE_DEVICES does not hide"

    def __init__(self, submission: Submission, python: Path | None = None) -> None:
        super().__init__(submission, python)
        self.program = usable_apptainer()
        self.image: ConvertedImage | None = None
        self.image_base: RunBase = {}

    @classmethod
    def known_base(cls, submission: Submission) -> RunBase:
        """Return what the converted images were built from, or what Docker would build on now."""
        return {**read_conversions(submission).base, **DockerRunner.known_base(submission)}

    def base(self) -> RunBase:
        """Return what the prepared image was built from, even if it has been replaced since."""
        return self.image_base or super().base()

    def has_gpu(self) -> bool:
        """Return whether this machine has a GPU, since Apptainer needs no more to pass it on."""
        return host_has_gpu()

    def prepare(self, device: Device) -> str:
        """Find the model's converted image, or make it if Docker is here, and return its id."""
        build = torch_build(device)
        try:
            self.image, conversions = converted_image(self.submission, build)
        except RunnerUnavailableError as error:
            raise HarnessError(
                f"{resources.cache_root()} has no converted image of this version of "
                f"{self.submission.name}, and none can be built without Docker. Run "
                f"`{conversion_command(self.submission, build)}` on a machine that has Docker, "
                "Apptainer and this folder as its HARNESS_CACHE."
            ) from error
        self.image_base = conversions.base
        return self.image.id

    def run(self, job: Job) -> None:
        """Run the model in a new container, and measure the memory and space that it takes."""
        with lease(resources.cache("scratch")) as folder, _end_of_output(job.log) as log:
            scratch = folder / "scratch"
            command = [*limiting_prefix(job), *self._command(job, folder, scratch)]
            environment = self._environment(job, folder)
            with running_process_group(command, scratch, environment, log) as process:

                def exit_code() -> int | None:
                    check_scratch(scratch)
                    check_memory(job, psutil.Process(process.pid).children(recursive=True))
                    return process.poll()

                status = supervise(job, exit_code)
        if status == APPTAINER_FAILED:
            raise RunError(
                f"The model exited with status {status}, or Apptainer could not start it."
            )
        if status != 0:
            raise RunError(f"The model exited with status {status}.")

    def _command(self, job: Job, folder: Path, scratch: Path) -> list[str]:
        """Return the command that starts the container from `scratch`, which this creates."""
        assert self.image is not None
        settings = container_settings(self.submission)
        (scratch / "tmp").mkdir(parents=True)
        (folder / "empty").mkdir()
        command = [self.program, "--quiet", "exec", *ISOLATION_OPTIONS]
        # Only this option can set HOME. Its path is relative, because it cannot have a colon.
        command += ["--home", "tmp:/tmp", "--pwd", self.image.working_folder]
        # The model has our user id, which may be allowed to change the cgroups of other programs.
        command += _mount(folder / "empty", "/sys/fs/cgroup", "ro")
        mounted = {"/tmp", settings.input, settings.assets, settings.output}
        volumes = sorted({path.rstrip("/") for path in self.image.volumes} - mounted)
        for number, volume in enumerate(volumes):
            (scratch / str(number)).mkdir()
            command += _mount(scratch / str(number), volume)
        command += _mount(job.images, settings.input, "ro")
        command += _mount(job.assets, settings.assets, "ro")
        command += _mount(job.output, settings.output)
        if job.device is Device.CUDA:
            command.append("--nv")
        return [*command, str(self.image.file), *(settings.command or self.image.command)]

    def _environment(self, job: Job, folder: Path) -> dict[str, str]:
        """Return Apptainer's own variables, and those that it is to pass on to the model."""
        passed_on = container_environment(job, container_settings(self.submission).assets)
        del passed_on["HOME"]
        if job.device is Device.CUDA:
            passed_on["CUDA_VISIBLE_DEVICES"] = str(gpu_id())
        return {
            **{name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ},
            **{f"APPTAINERENV_{name}": value for name, value in passed_on.items()},
            # Apptainer unpacks an image that it cannot mount, and leaves that behind if killed.
            "APPTAINER_TMPDIR": str(folder),
        }


def usable_apptainer() -> str:
    """Return the path of `apptainer`, or raise if it is missing or could not isolate a model."""
    program = find_apptainer()
    if os.getuid() == 0:
        raise RunnerUnavailableError(
            "Apptainer would run a model as root, with no limit on its processes. "
            "Run the harness as an ordinary user."
        )
    return program


def _mount(source: Path, target: str, *options: str) -> list[str]:
    """Return the option for one mount, whose value Apptainer reads as a row of a CSV file."""
    row = io.StringIO()
    fields = ("type=bind", f"source={source.resolve()}", f"destination={target}", *options)
    csv.writer(row).writerow(fields)
    return ["--mount", row.getvalue().removesuffix("\r\n")]


@contextmanager
def _end_of_output(log: Path) -> Iterator[IO[bytes]]:
    """Yield a pipe whose last bytes go to the log, and then wait for all who write to it to end."""
    with log.open("wb") as file:
        command = ["tail", "--bytes", str(MAX_LOG_BYTES)]
        # A session of its own lets it outlive Ctrl-C, and so write the log of an interrupted run.
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=file, start_new_session=True
        ) as tail:
            assert tail.stdin is not None
            yield tail.stdin
