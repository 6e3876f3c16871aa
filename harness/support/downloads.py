"""Downloads the files of models and data sets, or takes them from a local mirror."""

import hashlib
import os
from pathlib import Path

from harness.support.errors import HarnessError
from harness.support.files import move_into_place
from harness.support.progress import format_bytes


def hub_address(repository: str, file: str) -> str:
    """Return the URL of a file in a Hugging Face repository.

    `repository` is `owner/name` for the main branch, or `owner/name@revision` for another revision.
    """
    name, _, revision = repository.partition("@")
    hub = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return f"{hub}/{name}/resolve/{revision or 'main'}/{file}"


def mirrored(owner: str, name: str) -> Path | None:
    """Return the path of `$HARNESS_MIRROR/<owner>/<name>`, or None if there is no such file."""
    mirror = os.environ.get("HARNESS_MIRROR")
    return Path(mirror, owner, name) if mirror and Path(mirror, owner, name).is_file() else None


def mirror_advice(owner: str, name: str) -> str:
    """Return the end of a sentence that says where a file from elsewhere must be put."""
    return f"save it as DIR/{owner}/{name} and set HARNESS_MIRROR=DIR."


def fetch(url: str, checksum: str | None, owner: str, name: str, folder: Path) -> Path:
    """Return the path of `$HARNESS_MIRROR/<owner>/<name>` if it exists, or else of a download.

    Args:
        checksum: What the file must match, as `sha256:...` or `md5:...`. None skips the check.
        owner: The name of the model or data set that the file belongs to.
        folder: Where to download to. A matching file that is there already is used again, and an
            unfinished one is continued.
    """
    if copy := mirrored(owner, name):
        if not _matches(copy, checksum):
            raise HarnessError(f"{copy} does not have the pinned checksum {checksum}. Replace it.")
        return copy

    # These are slow to import, and most commands download nothing.
    from filelock import FileLock

    from harness.support.http_transfer import Transfer
    from harness.support.retrying import TransferError

    folder.mkdir(parents=True, exist_ok=True)
    target = folder / Path(name).name
    with FileLock(folder / ".lock"):
        if target.is_file() and _matches(target, checksum):
            return target
        transfer = Transfer(url, folder, is_pinned=checksum is not None)
        try:
            transfer.complete()
            is_right = _matches(transfer.path, checksum)
            if not is_right and transfer.was_resumed:
                # The first bytes may be those of an earlier file at this address.
                transfer.discard()
                transfer.complete()
                is_right = _matches(transfer.path, checksum)
        except TransferError as error:
            kept = f"The {format_bytes(transfer.received)} that have arrived are kept. "
            raise HarnessError(
                f"Cannot download {url} ({error}). {kept if transfer.received else ''}"
                f"{'Try again later' if error.is_temporary else 'Check the address'}, or fetch it "
                f"by other means, {mirror_advice(owner, name)}"
            ) from error
        if is_right:
            move_into_place(transfer.path, target)
        transfer.discard()
    if not is_right:
        raise HarnessError(
            f"{url} does not have the pinned checksum {checksum}. Check that the address gives the "
            "file itself, not a page about it, and that the file has not changed."
        )
    return target


def _matches(path: Path, checksum: str | None) -> bool:
    if checksum is None:
        return True
    algorithm, _, expected = checksum.partition(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == expected
