"""This module starts Docker containers, and makes sure they end even if the harness is killed."""

import math
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import docker
from docker.errors import DockerException
from docker.models.containers import Container
from docker.types import Mount
from requests import RequestException

from harness.models.engine import (
    LEASE_LABEL,
    OWNER_LABEL,
    container_name,
    container_owner,
    remove_container,
)
from harness.models.engine_checks import engine_facts
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.interrupts import deferring_interrupt
from harness.support.leases import lease


@contextmanager
def running_container(
    client: docker.DockerClient, image: str, **options: Any
) -> Iterator[Container]:
    """Start a container without a network, yield it, and remove it whatever happens.

    `options` are passed on to the Docker client's `containers.create`.
    """
    if engine_facts(client).has_selinux:
        options["volumes"] = [_relabelling_bind(mount) for mount in options.pop("mounts", ())]
    with lease(resources.cache("containers")) as lease_folder, _cleanup_if_killed():
        name = container_name(lease_folder)
        try:
            # Docker creates the container even if Ctrl-C cuts the request off. The removal below
            # could then arrive first, and find nothing to remove.
            with deferring_interrupt():
                container = client.containers.create(
                    image,
                    name=name,
                    labels={OWNER_LABEL: container_owner(), LEASE_LABEL: str(lease_folder)},
                    network_mode="none",
                    stop_signal="SIGCONT",  # `set_deadline` relies on this having no effect.
                    # The client would otherwise copy in the user's proxy settings and passwords.
                    use_config_proxy=False,
                    **options,
                )
            container.start()
            yield container
        finally:
            with deferring_interrupt():
                remove_container(client, name)


def set_deadline(container: Container, seconds: float) -> None:
    """Have Docker itself kill a container from `running_container` after this many seconds.

    This works by asking Docker to stop the container: it sends the harmless stop signal, waits, and
    then kills. Docker completes the request even if no process of the harness is left.
    """

    def request_stop() -> None:
        with suppress(DockerException, RequestException):  # The container or the engine is gone.
            container.stop(timeout=math.ceil(seconds))

    threading.Thread(target=request_stop, daemon=True).start()


def _relabelling_bind(mount: Mount) -> str:
    """Return a bind mount in Docker's older notation, which alone can set SELinux labels.

    Several containers may read a folder at once (`z`), but only one ever writes to it (`Z`).
    """
    if ":" in mount["Source"]:
        raise HarnessError(
            f"Under SELinux, Docker cannot mount {mount['Source']}, because its path has a colon. "
            "Use a workspace and a HARNESS_CACHE whose paths have none."
        )
    mode = "ro,z" if mount["ReadOnly"] else "rw,Z"
    return f"{mount['Source']}:{mount['Target']}:{mode}"


@contextmanager
def _cleanup_if_killed() -> Iterator[None]:
    """Keep a shell waiting that removes our containers if this process is killed.

    On a normal exit the shell is sent a line, and ends. If its input closes without one, this
    process has died, and the shell runs the module that removes orphaned containers.
    """
    script = 'read line || exec "$0" -P -m harness.models.orphans'
    shell = subprocess.Popen(
        ["sh", "-c", script, sys.executable],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield
    finally:
        shell.communicate(b"\n")
