"""This module downloads and unpacks the archives of a catalog set."""

import shutil
import zipfile
from pathlib import Path

from harness.datasets.catalog import Archive, CatalogSet
from harness.support.downloads import fetch, mirror_advice, mirrored
from harness.support.errors import HarnessError
from harness.support.progress import step


def download_and_unpack(entry: CatalogSet, downloads: Path, scratch: Path) -> Path:
    """Unpack the set's archives into a new folder in `scratch`, and return that folder.

    An archive is downloaded into `downloads`, unless it is there already or in the mirror. One
    that is not a zip file is copied into the folder as it is. Of a git repository, only the
    members are downloaded, unless a zip file of its commit is in either place.
    """
    unpacked = scratch / f"unpacked-{entry.name}"
    unpacked.mkdir(parents=True, exist_ok=True)
    for archive in entry.archives:
        is_at_hand = mirrored(entry.name, archive.file) or (downloads / archive.file).is_file()
        if archive.commit and not is_at_hand:
            _fetch_members(entry.name, archive, downloads, unpacked)
            continue
        path = fetch(archive.url, archive.checksum, entry.name, archive.file, downloads)
        if archive.is_zip:
            _unzip_members(path, archive, unpacked)
        else:
            shutil.copyfile(path, unpacked / archive.file)
    return unpacked


def _fetch_members(dataset: str, archive: Archive, downloads: Path, unpacked: Path) -> None:
    # These are slow to import, and most commands download nothing.
    from harness.support.git_files import fetch_files
    from harness.support.retrying import TransferError

    def is_member(path: str) -> bool:
        # In the commit's zip file all paths lie in one folder, so there they follow a slash too.
        return bool(archive.members.search(f"/{path}"))

    assert archive.commit
    try:
        fetch_files(archive.url, archive.commit, is_member, downloads, unpacked)
    except TransferError as error:
        raise HarnessError(
            f"Cannot download {archive.url} ({error}). Try again, or fetch a zip file of the "
            f"commit by other means, {mirror_advice(dataset, archive.file)}"
        ) from error


def _unzip_members(path: Path, archive: Archive, unpacked: Path) -> None:
    try:
        with step(f"Unpacking {path.name}"), zipfile.ZipFile(path) as file:
            wanted = [member for member in file.namelist() if archive.members.search(member)]
            file.extractall(unpacked, wanted)
    except zipfile.BadZipFile as error:
        raise HarnessError(f"{path} is damaged ({error}). Delete it, and try again.") from error
