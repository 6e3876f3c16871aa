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
from harness.models.build.base_image import python_image
from harness.models.build.model_image import model_image, source_image_names
from harness.models.build.packages import pinned_packages
from harness.models.build.torch_builds import torch_build
from harness.models.containers import running_container, set_deadline
from harness.models.engine import NoEngineError, connect, engine_errors, find_image
from harness.models.engine_checks import (
    EngineFacts,
    check_credential_helpers,
    engine_facts,
    why_not_isolating,
)
from harness.models.gpu import gpu_id, host_has_gpu
from harness.models.runners.isolation import (
    DEADLINE_MARGIN_S,
    SCRATCH_BYTES,
    container_environment,
    container_settings,
    max_processes,
    out_of_memory,
)
from harness.models.runners.job import MAX_LOG_BYTES, Job, RunError
from harness.models.runners.runner import Runner, RunnerUnavailableError
from harness.models.runners.watchdog import supervise
from harness.models.submission import Submission

NOBODY = 65534  # Models get this user and group id when the harness runs as root.
# An engine may accept a request for a GPU and ignore it. The second device is that of WSL.
FIND_GPU_DEVICE = ("sh", "-c", "test -e /dev/nvidiactl || test -e /dev/dxg")


class DockerRunner(Runner):
    """Runs a model in a Docker container. `docs/isolation.md` lists what the container gets."""

    isolated = True
    gpu_requirement = (
        "the NVIDIA Container Toolkit. Podman ignores the request for a GPU, so in its place use "
        "Docker or --runner apptainer"
    )

    def __init__(self, submission: Submission, python: Path | None = None) -> None:
        super().__init__(submission, python)
        try:
            self.client = connect()
        except NoEngineError as error:
            raise RunnerUnavailableError(str(error)) from error
        with engine_errors():
            self.engine = engine_facts(self.client)
        if reason := why_not_isolating(self.engine):
            raise RunnerUnavailableError(reason)
        check_credential_helpers()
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
        if not host_has_gpu() or self.engine.is_podman:
            return False
        with engine_errors():
            image = python_image(self.client)
            options = {"command": FIND_GPU_DEVICE, "device_requests": [_gpu_request()]}
            try:
                with running_container(self.client, image, **options) as container:
                    return bool(container.wait()["StatusCode"] == 0)
            except APIError:
                return False

    def prepare(self, device: Device) -> str:
        """Pull or build the model's image, and return its id."""
        with engine_errors():
            self.image_id = model_image(self.client, self.submission, torch_build(device))
            config = self.client.images.get(self.image_id).attrs["Config"]
        self.declared_volumes = list(config.get("Volumes") or ())
        return self.image_id

    def run(self, job: Job) -> None:
        """Run the model in a new container, which is removed afterwards."""
        # The container's user may differ from ours. The folder's parent keeps other users out.
        job.output.chmod(0o777)
        options = _isolation_options(job, self.engine) | _model_options(job, self.submission)
        options["tmpfs"] = self._scratch_folders(options["mounts"])
        with engine_errors(), running_container(self.client, self.image_id, **options) as container:
            set_deadline(container, job.time_limit_s + DEADLINE_MARGIN_S)
            try:
                code = supervise(job, lambda: _exit_code(container))
            finally:
                job.log.write_bytes(container.logs())
            if code != 0 and container.attrs["State"]["OOMKilled"]:
                raise out_of_memory(job)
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
    return DeviceRequest(device_ids=[gpu_id() or "-1"], capabilities=[["gpu"]])


def _container_user(engine: EngineFacts) -> str:
    """Return the ids of the user and the group that the model has inside its container."""
    if engine.is_rootless:
        # Here 0 stands for our own user on the host, whose real id may not exist in a container.
        return "0:0"
    if os.getuid() == 0 or engine.remaps_users:
        return f"{NOBODY}:{NOBODY}"
    return f"{os.getuid()}:{os.getgid()}"


def _model_options(job: Job, submission: Submission) -> dict[str, Any]:
    """Return the container's command, mounts and environment."""
    settings = container_settings(submission)
    return {
        # Passed as a command, it would be taken for arguments to the image's own entry point.
        "entrypoint": list(settings.command) or None,
        "mounts": [
            Mount(settings.input, str(job.images), type="bind", read_only=True),
            Mount(settings.assets, str(job.assets), type="bind", read_only=True),
            Mount(settings.output, str(job.output), type="bind"),
        ],
        "environment": container_environment(job, settings.assets),
    }


def _isolation_options(job: Job, engine: EngineFacts) -> dict[str, Any]:
    """Return the container's user, privileges, devices and resource limits."""
    memory_bytes = int(job.resources.memory_gb * 2**30)
    return {
        "healthcheck": {"test": ["NONE"]},
        "user": _container_user(engine),
        "read_only": True,
        "cap_drop": ["ALL"],
        "security_opt": ["no-new-privileges"],
        "init": True,
        "shm_size": SCRATCH_BYTES,
        "mem_limit": memory_bytes,
        "memswap_limit": memory_bytes,
        "pids_limit": max_processes(),
        "ulimits": [
            Ulimit(name="fsize", soft=SCRATCH_BYTES, hard=SCRATCH_BYTES),
            Ulimit(name="core", soft=0, hard=0),
        ],
        "log_config": LogConfig(
            type="json-file", config={"max-size": str(MAX_LOG_BYTES // 2), "max-file": "2"}
        ),
        "device_requests": [_gpu_request()] if job.device is Device.CUDA else [],
    }
