"""`harness doctor`: what this machine has, what it lacks, and how to get that."""

import os
import shutil
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Literal, NamedTuple

from harness import resources
from harness.errors import HarnessError
from harness.runners.base_image import PYTHON_IMAGE
from harness.runners.devices import host_has_gpu
from harness.runners.engine import connect, engine_errors, find_image
from harness.store.database import existing_database, rows
from harness.store.datasets import current_parts
from harness.workspace import Workspace

NEEDED_DISK_GB = 15


class Finding(NamedTuple):
    what: str
    state: Literal["ok", "absent", "problem"]
    """What is `absent` is optional, or comes by itself."""
    detail: str


def examine(workspace: Workspace) -> Iterator[Finding]:
    yield from _docker()
    if host_has_gpu():
        yield Finding("GPU", "ok", "Containers also need the NVIDIA Container Toolkit to use it.")
    else:
        yield Finding("GPU", "absent", "nvidia-smi lists none, so models run on the CPU.")
    for package, extra, use in (
        ("torch", "models", "training"),
        ("distributed", "cluster", "--scheduler"),
    ):
        if find_spec(package):
            yield Finding(package, "ok", "Installed.")
        else:
            yield Finding(
                package, "absent", f"Only for {use}: pip install 'saliency-harness[{extra}]'"
            )
    cache = resources.cache("")
    free_gb = shutil.disk_usage(cache).free / 2**30
    if free_gb >= NEEDED_DISK_GB:
        yield Finding("disk", "ok", f"{free_gb:.0f} GB free at {cache}.")
    else:
        fix = f"The torch layer takes up to {NEEDED_DISK_GB} GB. Free some, or set HARNESS_CACHE."
        yield Finding("disk", "problem", f"{free_gb:.1f} GB free at {cache}. {fix}")
    yield from _workspace(workspace)


def _docker() -> Iterator[Finding]:
    try:
        client = connect()
        with engine_errors():
            info, base = client.info(), find_image(client, PYTHON_IMAGE)
    except HarnessError as error:
        fix = "Get it at docs.docker.com/engine/install. Without it, models run not isolated."
        yield Finding("Docker", "problem", f"{error} {fix}")
        return
    yield Finding("Docker", "ok", f"Engine {info['ServerVersion']}.")
    if not (info.get("MemoryLimit") and info.get("PidsLimit")):
        yield Finding(
            "limits", "problem", "Docker cannot limit memory or processes. Enable cgroups."
        )
    if base:
        yield Finding("base image", "ok", PYTHON_IMAGE)
    else:
        offline = (
            "it builds one from the Debian mirror" if os.geteuid() == 0 else "`docker load` one"
        )
        yield Finding(
            "base image", "absent", f"The first run pulls it; with no registry, {offline}."
        )


def _workspace(workspace: Workspace) -> Iterator[Finding]:
    if not workspace.database.exists():
        yield Finding("workspace", "absent", f"`harness submit edn` makes one at {workspace.home}.")
        return
    try:
        with existing_database(workspace).read() as db:
            verdict, parts = rows(db, "PRAGMA quick_check")[0]["quick_check"], current_parts(db)
    except HarnessError as error:
        verdict, parts = str(error), []
    if verdict == "ok":
        yield Finding("workspace", "ok", f"{workspace.home}, with {len(parts)} parts.")
    else:
        yield Finding("workspace", "problem", f"{verdict} Restore the database from a backup.")
    for part in parts:
        paths = (workspace.stimuli(part.stimuli_digest), workspace.fixations(part.fixations_digest))
        if missing := [path for path in paths if not path.exists()]:
            yield Finding(
                part.label, "problem", f"{missing[0]} is missing. Add the data set again."
            )
