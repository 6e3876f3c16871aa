"""This module runs Docker's legacy builder, within limits on network, time and memory."""

import io
import stat
import tarfile
import threading
from collections import deque
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import docker
from docker.types import CancellableStream

from harness.models.engine import CALL_TIMEOUT_S
from harness.models.submission import BuildRules
from harness.support.errors import HarnessError

LOG_CHARACTERS_SHOWN = 1500
NO_NETWORK_HINT = (
    "A team's Dockerfile is built without a network, unless the model is listed under "
    "build_network in the workspace's benchmark.toml."
)


def build_image(name: str, tag: str, files: Mapping[str, Path], rules: BuildRules) -> None:
    """Build an image and tag it, or raise a HarnessError that holds the end of the build's log.

    Args:
        name: The model's name, for messages.
        tag: The tag that the new image gets.
        files: The whole build context, including the Dockerfile, by each file's path in it.
        rules: The limits on the build.
    """
    # The build gets a connection of its own, since Docker cancels a build whose client hangs up.
    with closing(docker.from_env(timeout=CALL_TIMEOUT_S)) as client:
        # Hanging up takes the build's HTTP response, which the client only reveals to a hook.
        responses = []
        client.api.hooks["response"].append(lambda response, **_: responses.append(response))
        events = client.api.build(
            fileobj=build_context(files, links={}),
            custom_context=True,
            tag=tag,
            rm=True,
            forcerm=True,
            decode=True,
            **_limit_options(rules),
        )
        stream = CancellableStream(events, responses[-1])
        timed_out = threading.Event()

        def hang_up() -> None:
            timed_out.set()
            stream.close()

        timer = threading.Timer(rules.seconds or threading.TIMEOUT_MAX, hang_up)
        timer.daemon = True
        timer.start()
        try:
            last_events = deque(stream, maxlen=100)
        finally:
            timer.cancel()

    errors = [event["error"] for event in last_events if "error" in event]
    if timed_out.is_set():
        errors = [timeout_reason(rules)]
    if errors:
        log = "".join(event.get("stream", "") for event in last_events)
        raise build_error(name, errors[-1], log, rules)


def timeout_reason(rules: BuildRules) -> str:
    """Return why a build failed that ran out of time, and what to do."""
    return (
        f"it was stopped after {rules.seconds:g} s. If it needs longer, raise "
        "resources.start_up_seconds in its manifest."
    )


def build_error(name: str, reason: str, log: str, rules: BuildRules) -> HarnessError:
    """Return the error for a failed build of this model, with the end of its log."""
    hint = "" if rules.network else f"\n{NO_NETWORK_HINT}"
    log_end = log[-LOG_CHARACTERS_SHOWN:].rstrip()
    return HarnessError(f"Building {name} failed: {reason}\n{log_end}{hint}")


def is_executable(path: Path) -> bool:
    """Return whether the file's owner may execute it."""
    return bool(path.stat().st_mode & stat.S_IXUSR)


def _limit_options(rules: BuildRules) -> dict[str, Any]:
    limits: dict[str, Any] = {}
    if not rules.network:
        # The client would otherwise pass on the user's proxy settings, passwords included.
        limits.update(network_mode="none", use_config_proxy=False)
    if rules.memory_gb:
        memory_bytes = int(rules.memory_gb * 2**30)
        limits.update(container_limits={"memory": memory_bytes, "memswap": memory_bytes})
    return limits


def build_context(files: Mapping[str, Path], links: Mapping[str, str]) -> io.BytesIO:
    """Return a tar archive of the files and links, in which any user can read each of them."""
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, path in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = path.stat().st_size
            entry.mode = 0o755 if is_executable(path) else 0o644
            with path.open("rb") as file:
                archive.addfile(entry, file)
        for name, target in links.items():
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname = tarfile.SYMTYPE, target
            archive.addfile(entry)
    buffer.seek(0)
    return buffer
