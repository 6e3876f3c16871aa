"""This module implements `harness doctor`, which checks the machine and the workspace."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal, NamedTuple

from harness.models.build.base_image import PYTHON_IMAGE
from harness.models.build.torch_builds import torch_build_for_gpu
from harness.models.engine import connect, engine_errors, find_image
from harness.models.engine_checks import (
    EngineFacts,
    check_credential_helpers,
    check_disk,
    engine_facts,
    free_disk_gb,
    why_not_isolating,
)
from harness.models.gpu import host_has_gpu, visible_gpu
from harness.models.runners.apptainer import usable_apptainer
from harness.models.runners.devices import why_torch_cannot_use_gpu
from harness.store import identity
from harness.store.datasets import current_parts
from harness.store.opening import is_unused, refreshed_database
from harness.store.verifying import check_database, find_damage
from harness.store.workspace import Workspace
from harness.support import resources
from harness.support.errors import HarnessError

NEEDED_DISK_GB = 15


class _OptionalPackage(NamedTuple):
    name: str
    extra: str
    needed_for: str


_OPTIONAL_PACKAGES = (
    _OptionalPackage("torch", extra="models", needed_for="training"),
    _OptionalPackage("distributed", extra="cluster", needed_for="--scheduler"),
)


class Finding(NamedTuple):
    """The result of one check. For anything that is missing, `detail` says how to get it."""

    what: str
    state: Literal["ok", "absent", "problem"]
    """`absent` is no fault: the thing is optional, or the harness gets it when it is needed."""
    detail: str


def examine(workspace: Workspace) -> Iterator[Finding]:
    """Yield findings on the runners, the GPU, the optional packages, the disk and the workspace."""
    apptainer = _check_apptainer()
    yield from _check_docker(is_needed=apptainer.state != "ok")
    yield apptainer
    yield _check_gpu()
    yield from map(_check_package, _OPTIONAL_PACKAGES)
    yield _check_disk()
    yield from _check_workspace(workspace)


def _check_gpu() -> Finding:
    if not host_has_gpu():
        return Finding("GPU", "absent", "nvidia-smi lists none, so models run on the CPU.")
    gpu = visible_gpu()
    build = torch_build_for_gpu(gpu.driver_version, gpu.compute_capability) if gpu else None
    if build is None:
        return Finding("GPU", "absent", f"{why_torch_cannot_use_gpu()} Models run on the CPU.")
    toolkit = "Docker also needs the NVIDIA Container Toolkit to use it."
    return Finding("GPU", "ok", f"{gpu} takes the build {build.name} of torch. {toolkit}")


def _check_package(package: _OptionalPackage) -> Finding:
    if find_spec(package.name):
        return Finding(package.name, "ok", "It is installed.")
    command = f"pip install 'saliency-harness[{package.extra}]'"
    return Finding(package.name, "absent", f"Only {package.needed_for} needs it. Run: {command}")


def _check_disk() -> Finding:
    cache = resources.cache("scratch").parent
    free_gb = shutil.disk_usage(cache).free / 2**30
    if free_gb >= NEEDED_DISK_GB:
        return Finding("disk", "ok", f"{free_gb:.0f} GB are free at {cache}.")
    fix = f"The torch layer takes up to {NEEDED_DISK_GB} GB. Free some space, or set HARNESS_CACHE."
    return Finding("disk", "problem", f"Only {free_gb:.1f} GB are free at {cache}. {fix}")


def _check_apptainer() -> Finding:
    try:
        program = usable_apptainer()
    except HarnessError as error:
        return Finding("Apptainer", "absent", f"Only --runner apptainer needs it. {error}")
    return Finding("Apptainer", "ok", f"--runner apptainer uses {program}.")


def _check_docker(is_needed: bool) -> Iterator[Finding]:
    try:
        client = connect()
        with engine_errors():
            engine = engine_facts(client)
            base_image = find_image(client, PYTHON_IMAGE)
    except HarnessError as error:
        if is_needed:
            fix = "Get it at docs.docker.com/engine/install. Without it, models are not isolated."
            yield Finding("Docker", "problem", f"{error} {fix}")
        else:
            fix = "Without it, use --runner apptainer, on images from `harness convert`."
            yield Finding("Docker", "absent", f"{error} {fix}")
        return
    yield from _check_engine(engine)
    if base_image:
        yield Finding("base image", "ok", PYTHON_IMAGE)
        return
    if os.geteuid() == 0:
        offline = "Without a registry, it builds one from the Debian mirror."
    else:
        offline = "Without a registry, load one with `docker load`."
    yield Finding("base image", "absent", f"The first run pulls it. {offline}")


def _check_engine(engine: EngineFacts) -> Iterator[Finding]:
    product = "Podman" if engine.is_podman else "Engine"
    mode = ", rootless" if engine.is_rootless else ""
    yield Finding("Docker", "ok", f"{product} {engine.version} is running{mode}.")
    if reason := why_not_isolating(engine):
        yield Finding("limits", "problem", reason)
    if engine.is_podman and host_has_gpu():
        detail = "Podman ignores the request for a GPU. Use Docker or --runner apptainer."
        yield Finding("GPU in containers", "absent", detail)
    try:
        check_credential_helpers()
    except HarnessError as error:
        yield Finding("Docker's settings", "problem", str(error))
    yield _check_engine_disk(engine)


def _check_engine_disk(engine: EngineFacts) -> Finding:
    what = "Docker's disk"
    free_gb = free_disk_gb(engine)
    if free_gb is None:
        detail = f"{engine.data_folder} cannot be measured from here. Try `docker system df`."
        return Finding(what, "absent", detail)
    try:
        check_disk(engine, NEEDED_DISK_GB, "the torch layer")
    except HarnessError as error:
        return Finding(what, "problem", str(error))
    return Finding(what, "ok", f"{free_gb:.0f} GB are free at {engine.data_folder}.")


def _check_workspace(workspace: Workspace) -> Iterator[Finding]:
    try:
        if is_unused(workspace):
            detail = f"`harness submit edn` makes one at {workspace.home}."
            yield Finding("workspace", "absent", detail)
            return
        with refreshed_database(workspace).read() as db:
            check_database(db)
            damage = list(find_damage(db, workspace))
            is_older = identity.state(db).is_older
            parts = current_parts(db)
    except HarnessError as error:
        yield Finding("workspace", "problem", str(error))
        return
    if is_older:
        yield Finding("workspace", "problem", identity.OLDER_DATABASE)
    elif not damage:
        detail = f"{workspace.home} has {len(parts)} parts, and its files match their digests."
        yield Finding("workspace", "ok", detail)
    for what, detail in damage:
        yield Finding(what, "problem", detail)


def accept_database(workspace: Workspace) -> None:
    """Accept a database that is older than the workspace's files as its database from now on."""
    with refreshed_database(workspace).write() as db:
        identity.accept_database(db, workspace)
