"""The Docker runner runs a model in a container that has no network and no privileges."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError
from docker.models.containers import Container
from docker.types import DeviceRequest, LogConfig, Mount, Ulimit

from harness.core.choices import Device
from harness.core.records import RunBase
from harness.models import manifest
from harness.models.build.base_image import python_image
from harness.models.build.model_image import model_image, source_image_names
from harness.models.build.packages import pinned_packages
from harness.models.containers import running_container, set_deadline
from harness.models.engine import NoEngineError, connect, engine_errors, find_image
from harness.models.gpu import host_has_gpu
from harness.models.runners.job import MAX_LOG_BYTES, Job, RunError
from harness.models.runners.runner import Runner, RunnerUnavailableError
from harness.models.runners.watchdog import supervise
from harness.models.submission import Submission

NOBODY = 65534  # Models get this user and group id when the harness runs as root.
MAX_PROCESSES = 1024
# The watchdog gets this long to act before Docker does, since it can say why the model was stopped.
DEADLINE_MARGIN_S = 2
SCRATCH_BYTES = 2 * 2**30  # This limits the size of /tmp, of /dev/shm and of any one file.


class DockerRunner(Runner):
    """Runs a model in a Docker container. `docs/isolation.md` lists what the container gets."""

    isolated = True
    gpu_requirement = "the NVIDIA Container Toolkit"

    def __init__(self, submission: Submission, python: Path | None = None) -> None:
        super().__init__(submission, python)
        try:
            self.client = connect()
        except NoEngineError as error:
            raise RunnerUnavailableError(str(error)) from error
        self.image_id = ""
        self.declared_volumes: list[str] = []

    @classmethod
    def known_base(cls, submission: Submission) -> RunBase:
        """Return the package pins and, if Docker is reachable, the ids of the source images."""
        try:
            client = connect()
        except NoEngineError:
            return pinned_packages(submission)
        with closing(client):
            return _pins_and_image_ids(client, submission)

    def base(self) -> RunBase:
        """Return the package pins and the source images' ids, or raise if Docker has gone."""
        return _pins_and_image_ids(self.client, self.submission)

    def has_gpu(self) -> bool:
        """Return whether Docker can pass a GPU through, which only starting a container tells."""
        if not host_has_gpu():
            return False
        with engine_errors():
            image = python_image(self.client)
            gpus = [_gpu_request()]
            try:
                with running_container(self.client, image, command=["true"], device_requests=gpus):
                    return True
            except APIError:
                return False

    def prepare(self, device: Device) -> str:
        """Pull or build the model's image, and return its id."""
        with engine_errors():
            self.image_id = model_image(self.client, self.submission, device)
            config = self.client.images.get(self.image_id).attrs["Config"]
        self.declared_volumes = list(config.get("Volumes") or ())
        return self.image_id

    def run(self, job: Job) -> None:
        """Run the model in a new container, which is removed afterwards."""
        # The container's user may differ from ours. The folder's parent keeps other users out.
        job.output.chmod(0o777)
        options = _isolation_options(job) | _model_options(job, self.submission.manifest.container)
        options["tmpfs"] = self._scratch_folders(options["mounts"])
        with engine_errors(), running_container(self.client, self.image_id, **options) as container:
            set_deadline(container, job.time_limit_s + DEADLINE_MARGIN_S)
            try:
                code = supervise(job, lambda: _exit_code(container))
            finally:
                job.log.write_bytes(container.logs())
            if code != 0 and container.attrs["State"]["OOMKilled"]:
                raise RunError(
                    f"The model ran out of its {job.resources.memory_gb:g} GB of memory. "
                    "Raise resources.memory_gb in its manifest."
                )
            if code != 0:
                raise RunError(f"The model exited with status {code}.")

    def _scratch_folders(self, mounts: list[Mount]) -> dict[str, str]:
        """Return the tmpfs options for /tmp and for each volume that the image declares.

        Docker would otherwise give each volume a writable folder on the host, of unlimited size.
        """
        folders = {"/tmp", *(path.rstrip("/") for path in self.declared_volumes)}
        already_mounted = {mount["Target"] for mount in mounts}
        return dict.fromkeys(folders - already_mounted, f"size={SCRATCH_BYTES},mode=1777,exec")


def _pins_and_image_ids(client: docker.DockerClient, submission: Submission) -> RunBase:
    """Return the model's base, without the source images that have not been pulled yet."""
    base = dict(pinned_packages(submission))
    with engine_errors():
        for name in source_image_names(submission):
            if image_id := find_image(client, name):
                base[name] = image_id
    return base


def _exit_code(container: Container) -> int | None:
    container.reload()
    state = container.attrs["State"]
    return None if state["Running"] else int(state["ExitCode"])


def _gpu_request() -> DeviceRequest:
    """Return a request for the first GPU that CUDA_VISIBLE_DEVICES allows."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    return DeviceRequest(device_ids=[first or "-1"], capabilities=[["gpu"]])


def _model_options(job: Job, declared: manifest.Container | None) -> dict[str, Any]:
    """Return the container's command, mounts and environment.

    `declared` is the manifest's `[container]` section. Without one, the default paths apply.
    """
    settings = declared or manifest.Container(image="unused")
    return {
        # Passed as a command, it would be taken for arguments to the image's own entry point.
        "entrypoint": list(settings.command) or None,
        "mounts": [
            Mount(settings.input, str(job.images), type="bind", read_only=True),
            Mount(settings.assets, str(job.assets), type="bind", read_only=True),
            Mount(settings.output, str(job.output), type="bind"),
        ],
        "environment": {
            **job.environment(settings.assets),
            # torch looks up the user's name, and the image's passwd file does not know our uid.
            "USER": "model",
            "HOME": "/tmp",
            "XDG_CACHE_HOME": "/tmp/cache",
            "NUMBA_CACHE_DIR": "/tmp/cache/numba",
        },
    }


def _isolation_options(job: Job) -> dict[str, Any]:
    """Return the container's user, privileges, devices and resource limits."""
    uid, gid = (os.getuid(), os.getgid()) if os.getuid() != 0 else (NOBODY, NOBODY)
    memory_bytes = int(job.resources.memory_gb * 2**30)
    return {
        "healthcheck": {"test": ["NONE"]},
        "user": f"{uid}:{gid}",
        "read_only": True,
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "init": True,
        "shm_size": SCRATCH_BYTES,
        "mem_limit": memory_bytes,
        "memswap_limit": memory_bytes,
        "pids_limit": MAX_PROCESSES,
        "ulimits": [
            Ulimit(name="fsize", soft=SCRATCH_BYTES, hard=SCRATCH_BYTES),
            Ulimit(name="core", soft=0, hard=0),
        ],
        "log_config": LogConfig(
            type="json-file", config={"max-size": str(MAX_LOG_BYTES // 2), "max-file": "2"}
        ),
        "device_requests": [_gpu_request()] if job.device is Device.CUDA else [],
    }
