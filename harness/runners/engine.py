"""The connection to the Docker engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import docker
from docker.errors import DockerException, ImageNotFound
from docker.models.containers import Container
from requests import RequestException

from harness.errors import HarnessError

REPOSITORY = "saliency-harness"
# Committing a torch layer is one call of several minutes.
CALL_TIMEOUT_S = 3600


class NoEngineError(HarnessError):
    pass


def connect() -> docker.DockerClient:
    try:
        client = docker.from_env(timeout=10)
    except DockerException as error:
        denied = "Permission denied" in str(error)
        fix = "Join the docker group." if denied else "Start it, or set DOCKER_HOST."
        raise NoEngineError(f"Cannot reach the Docker engine. {fix}") from error
    client.api.timeout = CALL_TIMEOUT_S
    return client


@contextmanager
def engine_errors() -> Iterator[None]:
    try:
        yield
    except DockerException as error:
        reason = getattr(error, "explanation", None) or error
        raise HarnessError(f"Docker failed: {reason}") from error
    except RequestException as error:
        raise HarnessError("Lost the Docker engine. Start it, and try again.") from error


def find_image(client: docker.DockerClient, tag: str) -> str | None:
    """The id of a local image."""
    try:
        return client.images.get(tag).id
    except ImageNotFound:
        return None


@contextmanager
def started(client: docker.DockerClient, image: str, **options: Any) -> Iterator[Container]:
    """A container without a network, which is removed whatever happens."""
    # The client would copy the user's proxy settings, passwords included, into the container.
    container = client.containers.create(
        image, network_mode="none", use_config_proxy=False, **options
    )
    try:
        container.start()
        yield container
    finally:
        container.remove(force=True, v=True)
