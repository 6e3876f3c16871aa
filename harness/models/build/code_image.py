"""This module makes the last layer of a Python model's image, which holds its code."""

import json
from collections.abc import Mapping
from pathlib import Path

import docker

from harness.models.build.docker_build import build_context
from harness.models.containers import running_container
from harness.models.submission import ENTRY_POINT

CODE_FOLDER = "model"
COMMAND = ("python3", "-u", f"/{CODE_FOLDER}/{ENTRY_POINT}", "/input", "/output")


def add_code(
    client: docker.DockerClient,
    parent: str,
    tag: str,
    files: Mapping[str, Path],
    links: Mapping[str, str],
) -> None:
    """Put the files and symbolic links on top of `parent`, which has the packages, and tag that.

    This takes one commit. A Dockerfile would take two, and on some storage drivers each commit
    looks at every file of torch.
    """
    archive = build_context(
        {f"{CODE_FOLDER}/{name}": path for name, path in files.items()},
        {f"{CODE_FOLDER}/{name}": target for name, target in links.items()},
    )
    with running_container(client, parent, command=["true"]) as container:
        container.wait()
        container.put_archive("/", archive)
        repository, version = tag.split(":")
        settings = f"ENTRYPOINT {json.dumps(COMMAND)}\nCMD []"
        container.commit(repository, version, changes=settings)
