"""Where things lie on disk."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from harness.digests import short

MARKER = ".harness-workspace"


@dataclass(frozen=True)
class Workspace:
    home: Path

    @classmethod
    def create(cls, home: Path) -> "Workspace":
        """Open the workspace at `home`, making what is missing."""
        workspace = cls(home.resolve())
        for folder in ("stimuli", "runs", "locks"):
            (workspace.home / folder).mkdir(parents=True, exist_ok=True)
        workspace.private.mkdir(mode=0o700, exist_ok=True)
        (workspace.home / MARKER).touch()
        return workspace

    @property
    def database(self) -> Path:
        # WAL mode needs a local disk, so a workspace on a network share keeps it elsewhere.
        return Path(os.environ.get("HARNESS_DATABASE") or self.home / "results.sqlite")

    @property
    def private(self) -> Path:
        return self.home / "private"

    def stimuli(self, stimuli_digest: str) -> Path:
        return self.home / "stimuli" / short(stimuli_digest)

    def fixations(self, fixations_digest: str) -> Path:
        return self.private / f"{short(fixations_digest)}.npz"

    def run(self, prediction_id: int) -> Path:
        return self.home / "runs" / str(prediction_id)

    def lock(self, name: str) -> FileLock:
        """A lock between processes, which the system frees when its holder dies."""
        return FileLock(self.home / "locks" / name)

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """A private folder for unfinished work, from which a rename finishes it."""
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=self.private) as folder:
            yield Path(folder)


def is_workspace(folder: Path) -> bool:
    return (folder / MARKER).exists()


def share_with_containers(folder: Path) -> None:
    """Make a tree readable by the container's user, whatever our umask is."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def move_into_place(finished: Path, target: Path) -> None:
    """Publish a folder under a name that is its digest, so an existing one is as good."""
    try:
        finished.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        shutil.rmtree(finished)
