"""Gets chosen files of one commit of a git repository, without its history or its other files.

Nothing is checked out. This module writes each file's stored bytes itself, so no hook, filter,
submodule or link of the repository can have any effect. Git verifies every object against its id,
and so the commit's id pins the content.
"""

import os
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from harness.support import git_store
from harness.support.errors import some_of
from harness.support.git_store import GitStore
from harness.support.progress import format_bytes, note, step
from harness.support.retrying import TransferError

MAX_FILES = 20_000
MAX_LISTING_BYTES = 50 * 10**6
FILES_PER_REQUEST = 100
"""Git cannot continue a request that broke off, so this many files at most are fetched twice."""
CHUNK_BYTES = 2**20


@dataclass(frozen=True)
class _Entry:
    """A file, a link or a submodule in a commit."""

    path: str
    mode: str
    object_id: str

    @property
    def is_file(self) -> bool:
        return self.mode.startswith("100")


def fetch_files(
    url: str,
    commit: str,
    is_wanted: Callable[[str], bool],
    downloads: Path,
    target: Path,
    *,
    follow_redirects: bool = True,
) -> None:
    """Write the commit's wanted files into `target`, or raise a `TransferError`.

    Links, submodules and hidden files are left out.

    Args:
        is_wanted: Is given each file's path in the repository.
        downloads: The folder that keeps what has arrived, so that nothing is fetched twice.
        follow_redirects: Whether the server may send git on to another address.
    """
    downloads.mkdir(parents=True, exist_ok=True)
    with FileLock(downloads / ".lock"):
        store = GitStore(url, downloads / f"{commit}.git", follow_redirects)
        if commit not in store.sizes():
            with step(f"Listing the files of {url} at {commit[:10]}"):
                store.fetch("--depth=1", "origin", commit)
        entries = [entry for entry in _list_entries(store, commit) if is_wanted(entry.path)]
        files = [entry for entry in entries if entry.is_file]
        if len(files) > MAX_FILES:
            raise TransferError(f"it has over {MAX_FILES:,} files")
        if others := [entry.path for entry in entries if not entry.is_file]:
            note(f"Leaving out the links and submodules of {url}: {some_of(others)}.")
        _fetch_content(store, files, url)
        _write(store, files, target)


def _list_entries(store: GitStore, commit: str) -> list[_Entry]:
    """Return all that the commit holds, except for what is hidden or would lie outside a folder."""
    # With -t, the limit also stops a tree that holds only a vast number of folders.
    with store.output_of("ls-tree", "-r", "-t", "-z", f"{commit}^{{commit}}") as output:
        listing = output.read(MAX_LISTING_BYTES + 1)
        if len(listing) > MAX_LISTING_BYTES:
            raise TransferError(f"its list of files is over {format_bytes(MAX_LISTING_BYTES)}")
    entries = []
    for line in os.fsdecode(listing).split("\0")[:-1]:
        description, _, path = line.partition("\t")
        mode, kind, object_id = description.split()
        # This also leaves out `..`, `.git` and absolute paths, which a forged commit can hold.
        is_visible = all(part and not part.startswith(".") for part in path.split("/"))
        if kind != "tree" and is_visible:
            entries.append(_Entry(path, mode, object_id))
    return entries


def _fetch_content(store: GitStore, files: Sequence[_Entry], url: str) -> None:
    """Fetch the files that the store lacks. Some servers have sent them all with the commit."""
    missing = sorted({file.object_id for file in files} - store.sizes().keys())
    if not missing:
        return
    with step(f"Downloading {len(missing):,} files from {url}", len(missing)) as report:
        for start in range(0, len(missing), FILES_PER_REQUEST):
            batch = missing[start : start + FILES_PER_REQUEST]
            store.fetch("origin", *batch)
            report(start + len(batch))
    note(f"  Received {format_bytes(store.received)}.")


def _write(store: GitStore, files: Sequence[_Entry], target: Path) -> None:
    sizes = store.sizes()
    if any(file.object_id not in sizes for file in files):
        raise TransferError("the server did not send all of its files")
    if sum(sizes[file.object_id] for file in files) > git_store.MAX_BYTES:
        raise TransferError(f"it is over the limit of {format_bytes(git_store.MAX_BYTES)}")
    target.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile() as object_ids:
        object_ids.writelines(f"{file.object_id}\n".encode() for file in files)
        object_ids.seek(0)
        with store.output_of("cat-file", "--batch", stdin=object_ids) as output:
            # Each object comes as a line that describes it, its bytes and a line break.
            for file in files:
                output.readline()
                path, size = target / file.path, sizes[file.object_id]
                try:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    with path.open("wb") as copy:
                        for start in range(0, size, CHUNK_BYTES):
                            copy.write(output.read(min(CHUNK_BYTES, size - start)))
                except OSError as error:
                    raise TransferError(f"cannot write {file.path}: {error.strerror}") from error
                path.chmod(0o755 if file.mode == "100755" else 0o644)
                output.read(1)
