"""This module connects to the Docker engine, and looks up its images and leftover containers."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path

import docker
from docker.credentials.errors import StoreError
from docker.errors import APIError, DockerException, ImageNotFound
from requests import RequestException

from harness.support.errors import HarnessError
from harness.support.leases import is_abandoned
from harness.support.progress import step

REPOSITORY = "saliency-harness"
OWNER_LABEL = f"{REPOSITORY}.owner"
LEASE_LABEL = f"{REPOSITORY}.lease"
"""The label that names a container's lease: a folder that is locked while its command lives."""
# Committing a torch layer is a single call that takes several minutes.
CALL_TIMEOUT_S = 3600


class NoEngineError(HarnessError):
    """The Docker engine is not running, or the user may not use it."""


def connect() -> docker.DockerClient:
    """Return a Docker client, after removing any containers that killed commands left behind.

    The engine is the one that the `docker` command would use: that of DOCKER_HOST, or else that of
    the current context. Raise NoEngineError if it cannot be reached.
    """
    try:
        client = docker.from_env(timeout=10)
    except DockerException as error:
        denied = "Permission denied" in str(error)
        fix = "Join the docker group." if denied else "Start it, or check `docker context ls`."
        raise NoEngineError(f"Cannot reach the Docker engine. {fix}") from error
    client.api.timeout = CALL_TIMEOUT_S
    with engine_errors():
        _remove_orphans(client)
    return client


@contextmanager
def engine_errors() -> Iterator[None]:
    """Turn the Docker client's exceptions into a HarnessError with a message for the user."""
    try:
        yield
    except DockerException as error:
        reason = getattr(error, "explanation", None) or error
        raise HarnessError(f"Docker failed: {reason}") from error
    except StoreError as error:
        raise HarnessError(
            f"Docker's credential helper failed: {error} Repair it, or remove it from Docker's "
            "config.json."
        ) from error
    except RequestException as error:
        raise HarnessError("Lost the Docker engine. Start it, and try again.") from error


def find_image(client: docker.DockerClient, tag: str) -> str | None:
    """Return the id of the local image with this tag, or None if there is none."""
    try:
        return client.images.get(tag).id
    except ImageNotFound:
        return None


def find_or_pull_image(client: docker.DockerClient, name: str) -> str:
    """Return the id of the named image, after pulling it if it is not on this machine."""
    if image_id := find_image(client, name):
        return image_id
    with step(f"Pulling {name.partition('@')[0]}"):
        # A pull that fails midway says why only in its events, which `images.pull` discards.
        for event in client.api.pull(name, stream=True, decode=True):
            if "error" in event:
                raise DockerException(f"{name} could not be pulled: {event['error']}")
        return str(client.images.get(name).id)


def container_owner() -> str:
    """Return the value of the owner label for this user on this host.

    Leases are files, so they tell nothing about the containers of another host or another user.
    """
    return f"{os.getuid()}@{socket.gethostname()}"


def container_name(lease_folder: Path) -> str:
    """Return the name of the container that belongs to this lease."""
    return f"{REPOSITORY}-{lease_folder.name}"


def remove_container(client: docker.DockerClient, name_or_id: str) -> None:
    """Kill and remove a container with its volumes, unless it is gone or being removed already."""
    try:
        client.api.remove_container(name_or_id, force=True, v=True)
    except APIError as error:
        if error.status_code not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
            raise


def _remove_orphans(client: docker.DockerClient) -> None:
    """Remove this user's containers whose commands were killed."""
    owned = {"label": f"{OWNER_LABEL}={container_owner()}"}
    for container in client.api.containers(all=True, filters=owned):
        lease_folder = Path(container["Labels"].get(LEASE_LABEL, ""))
        has_our_name = container["Names"] == [f"/{container_name(lease_folder)}"]
        if has_our_name and is_abandoned(lease_folder):
            remove_container(client, container["Id"])
