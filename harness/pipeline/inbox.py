"""This module takes in the zips that teams have put into the workspace's `inbox/<team>/`.

A team can change anything in its own folder at any moment. So no link there is followed, and what
the harness has to remember of an entry is kept among the workspace's private files.
"""

import io
import os
import re
import stat
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from pydantic import BaseModel

from harness.models.packed.listing import IncompleteZipError
from harness.pipeline.redacting import redacted
from harness.pipeline.registry import register_zip
from harness.pipeline.scheduling import Outcome
from harness.store.workspace import Workspace
from harness.store.writing import Store
from harness.support.errors import HarnessError
from harness.support.files import write_privately
from harness.support.interrupts import raise_if_interrupted

UPLOAD_PAUSE_S = 3600
"""How long an incomplete zip must have been left alone before its upload counts as broken off."""
ENTRIES_PER_NIGHTLY = 20
"""How many of one team's zips a nightly takes. The others wait for the next."""


class InboxEntry(BaseModel):
    """A zip that has been taken in, and whose team has not had its last reply yet."""

    id: str
    team: str
    zip_name: str
    refusal: str = ""
    """Why it was not registered, in words that are safe to send."""
    model: str = ""
    copy_name: str = ""
    """The name of the folder that holds its registered copy."""
    answered: str = ""
    """A digest of the news in its latest reply."""

    def __str__(self) -> str:
        return f"{self.team}/{self.zip_name}"

    def kept_zip(self, workspace: Workspace) -> Path:
        """Return the path to which its zip has been renamed."""
        return workspace.inbox / self.team / f"{self.id}.kept"

    def reply(self, workspace: Workspace) -> Path:
        """Return the path of its reply."""
        return workspace.inbox / self.team / f"{self.id}.reply.txt"

    def record(self, workspace: Workspace) -> Path:
        """Return the path of the private file that holds these fields."""
        return workspace.inbox_entries / f"{self.id}.json"

    def save(self, workspace: Workspace) -> None:
        """Write its record."""
        workspace.inbox_entries.mkdir(exist_ok=True)
        write_privately(self.record(workspace), self.model_dump_json(indent=2))


def take_in(store: Store, outcome: Outcome) -> None:
    """Register or refuse every zip that has arrived, and record an entry for each."""
    inbox = store.workspace.inbox
    if not inbox.exists():
        return
    with reporting_failure("the inbox", outcome):
        _check_not_open_to_all(inbox)
        for folder in sorted(inbox.iterdir()):
            if folder.name.startswith(".") or folder.name == "lost+found" or folder.is_file():
                continue
            with reporting_failure(f"{inbox.name}/{folder.name}", outcome):
                for path in _arrivals(folder)[:ENTRIES_PER_NIGHTLY]:
                    with reporting_failure(f"{folder.name}/{path.name}", outcome):
                        _take(store, path, outcome)


@contextmanager
def reporting_failure(what: str, outcome: Outcome) -> Iterator[None]:
    """Add any error to the nightly's failures, so that one team's files never stop the others."""
    try:
        yield
    except Exception as error:
        raise_if_interrupted()
        outcome.failures.append((what, str(error) or repr(error)))


def _arrivals(folder: Path) -> list[Path]:
    """Return the zips in a team's folder, in the order of their arrival."""
    if folder.is_symlink():
        raise HarnessError(f"{folder} is a link. Put a folder in its place, or mount one there.")
    _check_not_open_to_all(folder)
    # Upload programs give an unfinished file a name with a dot in front, or with another ending.
    paths = [path for path in folder.iterdir() if re.fullmatch(r"(?is)[^.].*\.zip", path.name)]
    return sorted(paths, key=lambda path: (path.lstat().st_ctime_ns, path.name))


def _check_not_open_to_all(folder: Path) -> None:
    if folder.stat().st_mode & stat.S_IWOTH:
        raise HarnessError(
            f"Any user can write to {folder}, and so could pose as a team. Close it with "
            "`chmod o-w`."
        )


def _take(store: Store, path: Path, outcome: Outcome) -> None:
    """Register or refuse one zip, unless it is still being uploaded.

    A whole zip is taken at once, since its checksums show that all of it has arrived.
    """
    workspace = store.workspace
    before = path.lstat()
    zip_name = re.sub(r"[^A-Za-z0-9._-]", "_", path.name)[-100:]
    entry = InboxEntry(
        id=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}-{zip_name}",
        team=path.parent.name,
        zip_name=zip_name,
    )
    try:
        with _open_upload(path) as file:
            submission = register_zip(store, file, entry.team, unattended=True)
        entry.model, entry.copy_name = submission.name, submission.folder.name
    except HarnessError as error:
        raise_if_interrupted()
        is_recent = time.time() - path.lstat().st_ctime < UPLOAD_PAUSE_S
        if isinstance(error, IncompleteZipError) and is_recent:
            outcome.inbox.append(("incomplete", str(entry), "It may still be being uploaded."))
            return
        entry.refusal = redacted(str(error), workspace)
    entry.save(workspace)
    if entry.model:
        outcome.inbox.append(("registered", str(entry), entry.model))
    # If the team has sent another zip of this name meanwhile, that stays for the next nightly.
    if _identity(path.lstat()) == _identity(before):
        path.rename(entry.kept_zip(workspace))


def _identity(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns


def _open_upload(path: Path) -> io.FileIO:
    """Open a team's file. A link is refused, since it could lead to a file of another's."""
    _check_is_plain(path.lstat())
    try:
        # The team could have put a link or a pipe there since the line above.
        file = io.FileIO(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK))
    except PermissionError:
        raise HarnessError(
            "The benchmark's account may not read the zip. Run `chmod a+r` on it, and upload it "
            "again."
        ) from None
    _check_is_plain(os.fstat(file.fileno()))
    return file


def _check_is_plain(status: os.stat_result) -> None:
    if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1:
        raise HarnessError("It is a link, a folder or a special file. Upload the zip itself.")
