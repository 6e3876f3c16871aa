"""Runs git on a bare repository of our own, into which a stranger's commit is fetched.

Git gets none of the user's settings, so it has no credentials, hooks, filters or rewritten
addresses. It may speak only HTTP and HTTPS, so it cannot read this machine's repositories.
"""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from harness.support import retrying
from harness.support.progress import format_bytes
from harness.support.retrying import TransferError, status_error, with_retries

MAX_BYTES = 2 * 10**9
"""The most that is received for one commit, and the most that its chosen files may add up to."""
MAX_FETCH_S = 3600
INHERITED_VARIABLES = re.compile(
    r"PATH|LD_LIBRARY_PATH|GIT_EXEC_PATH|GIT_SSL_CA(INFO|PATH)|SSL_CERT_(FILE|DIR)"
    r"|(?i:(https?|all|no)_proxy)"
)
SETTINGS = (
    "gc.auto=0",
    "maintenance.auto=false",
    "protocol.version=2",
    "fetch.unpackLimit=1",  # What arrives stays in one pack, whose size is watched.
    "fetch.negotiationAlgorithm=noop",  # Or else the server takes it that we have the files.
    "http.lowSpeedLimit=100",
)
FETCH = ("fetch", "--quiet", "--no-tags", "--recurse-submodules=no", "--filter=blob:none")
LASTING_FAILURES = {
    r"not our ref|unadvertised object|couldn't find remote ref": (
        "the server does not offer that commit"
    ),
    r"repository '.*' not found": "HTTP 404 Not Found",
    r"could not read Username|Authentication failed": (
        "HTTP 401 Unauthorized: the repository is private or does not exist"
    ),
    r"returned error: 30\d": (
        "the server redirects: the repository has moved, or its address needs .git at the end"
    ),
    r"dumb http transport|is this a git repository": "no git server answers at that address",
}
"""Patterns in git's messages, each with the reason that the user is given."""
BROKEN_CONNECTION = re.compile(r"unable to access|RPC failed|early EOF|disconnect|hung up")


class GitStore:
    """A bare repository that holds what has been fetched from one URL. The caller must lock it."""

    def __init__(self, url: str, folder: Path, follow_redirects: bool) -> None:
        if not shutil.which("git"):
            raise TransferError("git is not installed")
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        # A git that was killed leaves these behind, and the locks would stop the next one.
        for leftover in (*self.folder.glob("*.lock"), *self.folder.glob("objects/pack/tmp_*")):
            leftover.unlink()
        self._run("init", "--quiet", "--bare", "--template=")
        self._run("config", "remote.origin.url", url)
        self._run("config", "http.followRedirects", "initial" if follow_redirects else "false")

    @property
    def received(self) -> int:
        """Return the number of bytes that have arrived from the server."""
        total = 0
        for path in (*self.folder.glob("objects/pack/*"), self._log):
            with suppress(FileNotFoundError):  # Git renames a pack when it is whole.
                total += path.stat().st_size
        return total

    def sizes(self) -> dict[str, int]:
        """Return the size in bytes of each object that has been fetched, by its id."""
        listing = ("cat-file", "--batch-all-objects", "--batch-check=%(objectname) %(objectsize)")
        with self.output_of(*listing) as lines:
            return {name.decode(): int(size) for name, size in map(bytes.split, lines)}

    def fetch(self, *arguments: str) -> None:
        """Fetch objects by their ids. A commit comes without the content of its files."""
        with_retries(lambda: self._run(*FETCH, *arguments, online=True))

    @contextmanager
    def output_of(self, *arguments: str, stdin: IO[bytes] | None = None) -> Iterator[IO[bytes]]:
        """Yield the output of a git command that has no network. The block must read all of it."""
        with self._started(arguments, stdin, online=False) as process:
            assert process.stdout
            yield process.stdout
            if process.wait() != 0:
                raise self._failure()

    @property
    def _log(self) -> Path:
        return self.folder / "log.txt"

    def _run(self, *arguments: str, online: bool = False) -> None:
        """Run a git command to its end, or stop it when it takes too much space or time."""
        deadline = time.monotonic() + MAX_FETCH_S
        with self._started(arguments, None, online) as process:
            while process.returncode is None:
                with suppress(subprocess.TimeoutExpired):
                    process.communicate(timeout=0.1)
                if self.received > MAX_BYTES:
                    shutil.rmtree(self.folder, ignore_errors=True)
                    raise TransferError(f"it is over the limit of {format_bytes(MAX_BYTES)}")
                if time.monotonic() > deadline:
                    raise TransferError(f"it took over {MAX_FETCH_S:,} s")
        if process.returncode != 0:
            raise self._failure()

    @contextmanager
    def _started(
        self, arguments: tuple[str, ...], stdin: IO[bytes] | None, online: bool
    ) -> Iterator["subprocess.Popen[bytes]"]:
        """Yield a running git, and kill it and its helpers if the block ends before it does."""
        settings = (*SETTINGS, f"http.lowSpeedTime={retrying.STALL_S:.0f}")
        options = [word for setting in settings for word in ("-c", setting)]
        with (
            self._log.open("wb") as log,
            subprocess.Popen(
                ["git", *options, *arguments],
                cwd=self.folder,
                env=self._environment(online),
                stdin=stdin or subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                start_new_session=True,
            ) as process,
        ):
            try:
                yield process
            finally:
                if process.returncode is None:
                    with suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)

    def _environment(self, online: bool) -> dict[str, str]:
        inherited = filter(INHERITED_VARIABLES.fullmatch, os.environ)
        return {name: os.environ[name] for name in inherited} | {
            "GIT_DIR": str(self.folder),
            "HOME": str(self.folder),  # It has neither a .gitconfig nor a .netrc.
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "http:https" if online else "none",
            "GIT_TERMINAL_PROMPT": "0",
            "GIT_ALLOC_LIMIT": str(MAX_BYTES),  # A small pack can hold a huge object.
            "LC_ALL": "C",
        }

    def _failure(self) -> TransferError:
        """Return the error that the messages of the last command describe."""
        with self._log.open(errors="replace") as log:
            messages = log.read(10_000).strip()
        for pattern, reason in LASTING_FAILURES.items():
            if re.search(pattern, messages):
                return TransferError(reason)
        if status := re.search(r"returned error: (\d{3})", messages):
            return status_error(int(status[1]))
        errors = re.findall(r"^(?:fatal|error): (?:unable to access '.*': )?(.*)", messages, re.M)
        is_temporary = bool(BROKEN_CONNECTION.search(messages)) and "certificate" not in messages
        return TransferError((errors or [messages])[0][:300], is_temporary=is_temporary)
