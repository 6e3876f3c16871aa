"""A model's image, layer by layer. Each tag is a digest of its inputs, so none is built twice."""

import io
import tarfile
from collections.abc import Mapping
from pathlib import Path

import docker
from docker.errors import BuildError
from docker.types import Mount
from filelock import FileLock
from packaging.requirements import Requirement

from harness import resources
from harness.choices import Device
from harness.digests import digest, files_digest, short
from harness.errors import HarnessError
from harness.leases import lease
from harness.progress import step
from harness.runners.base_image import PYTHON_IMAGE, python_image
from harness.runners.engine import REPOSITORY, existing_image, find_image, started
from harness.runners.packages import Layer, plan_layers, uses_torch, with_torch_build
from harness.runners.wheels import download_wheels
from harness.submission import Submission
from harness.workspace import share_with_containers

PIP_INSTALL = (
    *("python3", "-m", "pip", "install", "--no-index", "--find-links=/wheels"),
    *("--no-cache-dir", "--break-system-packages", "--root-user-action=ignore"),
)


def model_image(client: docker.DockerClient, submission: Submission, device: Device) -> str:
    """The id of the submission's image, built if need be."""
    # Two submissions at once would otherwise both spend minutes on the same layer.
    with FileLock(resources.cache("locks") / "images"):
        if container := submission.manifest.container:
            return existing_image(client, container.image)
        if not submission.is_python:
            on_our_base = PYTHON_IMAGE.encode() in submission.code["Dockerfile"].read_bytes()
            parent = python_image(client) if on_our_base else ""
            return _build(client, submission.name, submission.code, parent)
        parent = python_image(client)
        for layer in plan_layers(submission.requirements):
            parent = _install(client, parent, layer, device)
        dockerfile = {"Dockerfile": resources.DOCKER / "model.Dockerfile"}
        return _build(client, submission.name, submission.code | dockerfile, parent)


def _install(client: docker.DockerClient, parent: str, layer: Layer, device: Device) -> str:
    """Install from a mount and commit: wheels copied in by a Dockerfile would stay in a layer."""
    repository = f"{REPOSITORY}/{layer.name}"
    tag = short(
        digest(
            parent,
            layer.requirements,
            device if uses_torch(map(Requirement, layer.requirements)) else None,
        )
    )
    if found := find_image(client, f"{repository}:{tag}"):
        return found
    architecture = client.images.get(parent).attrs["Architecture"]
    machine = {"amd64": "x86_64", "arm64": "aarch64"}.get(architecture, architecture)
    with lease(resources.cache("wheels")) as wheels:
        with step(f"Downloading wheels for the {layer.name} layer (once)"):
            requirements = with_torch_build(
                layer.requirements,
                device,
                lambda texts: download_wheels(texts, machine, wheels, layer.torch_below),
            )
        share_with_containers(wheels)
        mount = Mount("/wheels", str(wheels), type="bind", read_only=True)
        with (
            step(f"Building the {layer.name} layer (once)"),
            started(client, parent, command=[*PIP_INSTALL, *requirements], mounts=[mount]) as pip,
        ):
            if pip.wait()["StatusCode"] != 0:
                log = pip.logs(tail=15).decode(errors="replace")
                raise HarnessError(f"Installing the {layer.name} layer failed:\n{log}")
            return str(pip.commit(repository, tag, conf={"Cmd": ["python3"]}).id)


def _build(client: docker.DockerClient, name: str, files: Mapping[str, Path], parent: str) -> str:
    tag = f"{REPOSITORY}/model:{name}-{short(digest(parent, files_digest(files)))}"
    if found := find_image(client, tag):
        return found
    try:
        with step(f"Building the image of {name}"):
            image, _ = client.images.build(
                fileobj=_context(files),
                custom_context=True,
                tag=tag,
                buildargs={"PARENT": parent},
                rm=True,
                forcerm=True,
            )
    except BuildError as error:
        log = "".join(str(chunk.get("stream", "")) for chunk in error.build_log)
        raise HarnessError(f"Building {name} failed: {error.msg}\n{log[-1500:]}") from error
    return str(image.id)


def _context(files: Mapping[str, Path]) -> io.BytesIO:
    """Exactly these files, readable by any user."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, path in files.items():
            status = path.stat()
            entry = tarfile.TarInfo(name)
            entry.size = status.st_size
            entry.mode = 0o755 if status.st_mode & 0o100 else 0o644
            with path.open("rb") as file:
                archive.addfile(entry, file)
    buffer.seek(0)
    return buffer
