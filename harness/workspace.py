"""Where things lie on disk."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harness.digests import short

if TYPE_CHECKING:
    from filelock import FileLock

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
        workspace.private.mkdir(exist_ok=True)
        workspace.private.chmod(0o700)
        (workspace.home / MARKER).touch()
        return workspace

    @property
    def database(self) -> Path:
        # WAL mode needs a local disk, so a workspace on a network share keeps it elsewhere.
        return Path(os.environ.get("HARNESS_DATABASE") or self.home / "results.sqlite")

    @property
    def private(self) -> Path:
        return self.home / "private"

    @property
    def scratch(self) -> Path:
        """For leased folders of unfinished work, from which a rename finishes it."""
        return self.private / "scratch"

    @property
    def registered(self) -> Path:
        """The maintainer's copies of teams' submissions."""
        return self.home / "submissions"

    @property
    def settings(self) -> Path:
        return self.home / "benchmark.toml"

    def stimuli(self, stimuli_digest: str) -> Path:
        return self.home / "stimuli" / short(stimuli_digest)

    def fixations(self, fixations_digest: str) -> Path:
        return self.private / f"{short(fixations_digest)}.npz"

    def landmarks(self, landmarks_digest: str) -> Path:
        return self.private / f"{short(landmarks_digest)}.json"

    def run(self, prediction_id: int) -> Path:
        return self.home / "runs" / str(prediction_id)

    def maps(self, prediction_id: int) -> Path:
        return self.run(prediction_id) / "maps"

    def log(self, prediction_id: int) -> Path:
        return self.run(prediction_id) / "log.txt"

    def lock(self, name: str) -> "FileLock":
        """A lock between processes, which the system frees when its holder dies."""
        from filelock import FileLock  # Slow to import, and readers need none.

        return FileLock(self.home / "locks" / name)


def is_workspace(folder: Path) -> bool:
    return (folder / MARKER).exists()


def share_with_containers(folder: Path) -> None:
    """Make a tree readable by the container's user, whatever our umask is."""
    for path in (folder, *folder.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)


def move_into_place(finished: Path, target: Path) -> None:
    """Publish a file or folder under a name that stands for its content: one there is as good."""
    for path in (*finished.rglob("*"), finished):
        _flush(path)
    try:
        finished.rename(target)
    except OSError:
        if not target.is_dir():
            raise
        shutil.rmtree(finished)
    _flush(target.parent)


def _flush(path: Path) -> None:
    """To the disk, or a power cut could leave the database naming files that are empty."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
