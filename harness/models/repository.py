"""This module gets the code that a manifest names as a git repository at a commit."""

import shutil
from pathlib import Path, PurePosixPath

from harness.models.manifest import MANIFEST, Manifest
from harness.support import resources
from harness.support.digests import digest, short_digest
from harness.support.errors import HarnessError
from harness.support.files import move_into_place
from harness.support.leases import lease

STORED_REPOSITORY = ".repository"
"""The folder, in the workspace's copy of a team's model, that keeps the files of its commit."""


def fetch_repository(manifest: Manifest) -> Path:
    """Return a cached folder with the commit's files that the manifest's paths and assets name."""
    code = manifest.code
    assert code
    assets = {asset.file for asset in manifest.assets if asset.address is None}
    # The address is in the key, so that knowing a commit's id does not give a team another's code.
    key = short_digest(digest(code.model_dump(), sorted(assets)))
    folder = resources.cache("repositories") / key
    if folder.is_dir():
        return folder

    # These are slow to import, and most commands download nothing.
    from filelock import FileLock

    from harness.support.git_files import fetch_files
    from harness.support.retrying import TransferError

    def is_wanted(path: str) -> bool:
        is_chosen = not code.paths or any(map(PurePosixPath(path).is_relative_to, code.paths))
        return is_chosen or path in assets

    # Downloads outlive a command that fails, so that the next one can continue them.
    downloads = resources.cache("downloads") / key
    lock = FileLock(resources.cache("locks") / f"repository-{key}")
    with lock, lease(resources.cache("scratch")) as scratch:
        if folder.is_dir():
            return folder
        draft = scratch / "files"
        try:
            # A redirect could lead from a host that the maintainer allows to any other.
            fetch_files(code.git, code.commit, is_wanted, downloads, draft, follow_redirects=False)
        except TransferError as error:
            advice = "Try again later." if error.is_temporary else f"Check [code] in {MANIFEST}."
            raise HarnessError(
                f"Cannot get {code.git} at {code.commit[:10]} ({error}). {advice}"
            ) from error
        shutil.rmtree(downloads)
        for path in code.paths:
            if not (draft / path).exists():
                raise HarnessError(
                    f"{code.git} has no {path} at {code.commit[:10]}. "
                    f"Correct `paths` in {MANIFEST}."
                )
        move_into_place(draft, folder)
    return folder
