"""This module starts a local program, and makes sure that it ends even if the harness is killed."""

import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def running_process_group(
    command: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    log: IO[bytes],
    stdin: IO[bytes] | None = None,
) -> Iterator[subprocess.Popen[bytes]]:
    """Start a command in `folder`, yield its process, and then kill its group and session."""
    process = subprocess.Popen(
        command,
        cwd=folder,
        env=environment,
        stdin=stdin or subprocess.DEVNULL,
        stdout=log,
        stderr=subprocess.STDOUT,
        start_new_session=True,
    )
    # This shell kills the group as soon as its standard input closes. That happens however the
    # harness ends, even by `kill -9`. It then kills the other groups of the same session, such as
    # that of the program with which Apptainer mounts an image.
    cleanup = subprocess.Popen(
        ["sh", "-c", 'read line; kill -s KILL -- "-$0"; pkill -KILL -s "$0"', str(process.pid)],
        stdin=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        yield process
    finally:
        cleanup.communicate()
        process.wait()
