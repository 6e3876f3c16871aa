"""This module provides the base image, on which every Python model's image is built."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import docker
from docker.errors import DockerException

from harness.models.engine import REPOSITORY, find_image, find_or_pull_image
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.progress import note, step

PYTHON_IMAGE = f"{REPOSITORY}/python:3.11"
OFFICIAL_IMAGE = (
    "python:3.11.11-slim-bookworm"
    "@sha256:081075da77b2b55c23c088251026fb69a7b2bf92471e491ff5fd75c192fd38e5"
)


def python_image(client: docker.DockerClient, tag: str = PYTHON_IMAGE) -> str:
    """Return the id of the base image, which is Debian bookworm with Python 3.11 and pip.

    If no local image has the tag, the official image is pulled, or the one that
    HARNESS_PYTHON_IMAGE names. If that fails, root builds one from the host's Debian mirror.
    """
    if image_id := find_image(client, tag):
        return image_id
    source = os.environ.get("HARNESS_PYTHON_IMAGE") or OFFICIAL_IMAGE
    try:
        client.api.tag(find_or_pull_image(client, source), tag)
    except DockerException as error:
        reason = getattr(error, "explanation", None) or error
        if os.geteuid() != 0 or not shutil.which("apt-get"):
            raise HarnessError(
                f"Cannot pull {source}: {reason}\n"
                "Only root on Debian can build a base image without a registry. "
                f"Run `docker save {tag} -o base.tar` on a machine that has the image, "
                "and then `docker load -i base.tar` here. Or use --runner process."
            ) from error
        note(f"Cannot pull {source}: {reason}")
        note("The base image is built from this host's Debian mirror instead.")
        _bootstrap(client, tag)
    return str(client.images.get(tag).id)


def _bootstrap(client: docker.DockerClient, tag: str) -> None:
    """Build a root file system with `docker/bootstrap.sh`, and import it as the image `tag`."""
    with step("Building the base image (once)"), tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "root.tar")
        result = subprocess.run(
            ["sh", resources.DOCKER / "bootstrap.sh", archive],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
            umask=0o022,
        )
        if result.returncode != 0:
            raise HarnessError(f"Building the base image failed:\n{result.stdout[-1500:]}")
        repository, version = tag.split(":")
        settings = ["ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"]
        client.api.import_image(str(archive), repository, version, changes=settings)
