"""This module knows where a workspace keeps each of its files.

A workspace is the folder that holds one benchmark: its data sets, its runs and, by default, its
database of results.
"""

import glob
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from harness.core.naming import WORKSPACE_MARKER, is_workspace
from harness.support.digests import short_digest
from harness.support.errors import HarnessError
from harness.support.files import close_to_others, write_privately

if TYPE_CHECKING:
    from filelock import FileLock

FOLDERS = ("private", "stimuli", "runs", "submissions", "locks")


@dataclass(frozen=True)
class Marker:
    """The contents of the file that marks a folder as a workspace, and ties it to its database.

    The marker of a new workspace has the defaults.
    """

    id: str | None = None
    """The workspace's id, which the database holds too."""
    progress: int = 0
    """The highest count of records seen in the database. A database with fewer is an older copy."""
    database: str | None = None
    """The path of the database, if it lies outside the workspace."""
    home: str | None = None
    """The path that the workspace itself had when `database` was noted."""


@dataclass(frozen=True)
class Workspace:
    """The paths in the workspace at `home`, which need not exist yet."""

    home: Path

    @classmethod
    def create(cls, home: Path) -> "Workspace":
        """Return the workspace at `home`, after making any of its folders that are missing."""
        workspace = cls(home.resolve())
        for folder in FOLDERS:
            (workspace.home / folder).mkdir(0o700, parents=True, exist_ok=True)
        if not is_workspace(workspace.home):
            (workspace.home / WORKSPACE_MARKER).touch(0o600)
        return workspace

    def close_to_others(self) -> None:
        """Make the workspace and its database unreadable to other users, except for the site."""
        database = self.database
        paths = [self.home / folder for folder in FOLDERS]
        paths += [self.home / WORKSPACE_MARKER, self.settings]
        paths += self.home.glob("results.sqlite*")
        # The database may lie elsewhere, with SQLite's own files and the backups of migrations.
        paths += [database, Path(f"{database}-wal"), Path(f"{database}-shm")]
        paths += database.parent.glob(f"{glob.escape(database.stem)}.[0-9]*.backup")
        for path in paths:
            close_to_others(path)

    def read_marker(self) -> Marker:
        """Return the workspace's marker, which has the defaults if its file is missing or empty."""
        path = self.home / WORKSPACE_MARKER
        try:
            return Marker(**json.loads(path.read_bytes() or "{}"))
        except (FileNotFoundError, NotADirectoryError):
            return Marker()
        except (ValueError, TypeError):
            raise HarnessError(
                f"{path} is damaged. Delete it, and the next command will write it again."
            ) from None

    def write_marker(self, marker: Marker) -> None:
        """Replace the workspace's marker file in one step."""
        write_privately(self.home / WORKSPACE_MARKER, json.dumps(asdict(marker), indent=2) + "\n")

    @property
    def default_database(self) -> Path:
        """The default path of the database, which is inside the workspace."""
        return self.home / "results.sqlite"

    @property
    def remembered_database(self) -> Path:
        """The path that the database had when it was last used."""
        marker = self.read_marker()
        if not marker.database:
            return self.default_database
        # A copied workspace that was given its own database must not go back to the original's.
        is_moved_or_copied = marker.home != str(self.home.resolve())
        if is_moved_or_copied and self.default_database.exists():
            return self.default_database
        return Path(marker.database)

    @property
    def database(self) -> Path:
        """The path of the database to open: `HARNESS_DATABASE`, or else the remembered one.

        SQLite's WAL mode needs a local disk, so a workspace on a network share keeps it elsewhere.
        """
        return Path(os.environ.get("HARNESS_DATABASE") or self.remembered_database)

    def holds_data(self) -> bool:
        """Return whether there are fixations, runs or teams' models, which all need a database."""
        patterns = ("private/*.npz", "runs/*/*", "submissions/*/*")
        return any(any(self.home.glob(pattern)) for pattern in patterns)

    def last_run_number(self) -> int:
        """Return the highest number of any run's folder, whether or not the database knows it."""
        names = [path.name for path in self.home.glob("runs/*")]
        return max((int(name) for name in names if name.isdecimal()), default=0)

    @property
    def private(self) -> Path:
        """The folder of the fixations, the landmarks and all else that no model may see."""
        return self.home / "private"

    @property
    def scratch(self) -> Path:
        """The folder in which each running command has a temporary folder for unfinished work.

        It is inside the workspace so that finished work can be moved into place by a rename.
        """
        return self.private / "scratch"

    @property
    def history(self) -> Path:
        """The folder that records all that was ever added or published. It is only added to."""
        return self.private / "history"

    @property
    def registered(self) -> Path:
        """The folder of the maintainer's copies of the teams' submissions."""
        return self.home / "submissions"

    @property
    def inbox(self) -> Path:
        """The folder, which is optional, that has a folder for each team's uploads and replies."""
        return self.home / "inbox"

    @property
    def inbox_entries(self) -> Path:
        """The folder with a record of each upload that has not had its last reply yet."""
        return self.private / "inbox"

    @property
    def settings(self) -> Path:
        """The file of the maintainer's settings, which is optional."""
        return self.home / "benchmark.toml"

    def stimuli(self, stimuli_digest: str) -> Path:
        """Return the folder of the images that have this digest."""
        return self.home / "stimuli" / short_digest(stimuli_digest)

    def fixations(self, fixations_digest: str) -> Path:
        """Return the file of the fixations that have this digest."""
        return self.private / f"{short_digest(fixations_digest)}.npz"

    def details(self, fixations_digest: str, details_digest: str) -> Path:
        """Return the file of the details that have this digest, for the fixations with that one."""
        return self.private / f"{short_digest(fixations_digest)}.{short_digest(details_digest)}.npz"

    def all_details(self, fixations_digest: str) -> list[Path]:
        """Return every file of details that these fixations have had, including replaced ones."""
        return sorted(self.private.glob(self.details(fixations_digest, "*").name))

    def landmarks(self, landmarks_digest: str) -> Path:
        """Return the file of the landmarks that have this digest."""
        return self.private / f"{short_digest(landmarks_digest)}.json"

    def run(self, prediction_id: int) -> Path:
        """Return the folder of the run with this number, which holds its maps and its log."""
        return self.home / "runs" / str(prediction_id)

    def maps(self, prediction_id: int) -> Path:
        """Return the folder of a run's maps."""
        return self.run(prediction_id) / "maps"

    def log(self, prediction_id: int) -> Path:
        """Return the file that holds what the model printed during a run."""
        return self.run(prediction_id) / "log.txt"

    def files_lock(self) -> "FileLock":
        """Return the lock to hold while adding data sets or history, or deleting or copying."""
        return self.lock("datasets")

    def lock(self, name: str) -> "FileLock":
        """Return a named lock between processes, which the system frees if its holder dies."""
        # It is slow to import, and most commands that only read need no lock.
        from filelock import FileLock

        return FileLock(self.home / "locks" / name)
