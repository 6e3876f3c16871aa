"""This module defines what a model's zip may hold, and checks its list of files against that.

The folder `model/` has the model's own files. If it has an image of its own, `image/` has that.
"""

import stat
import zipfile
from collections import Counter
from collections.abc import Sequence

from harness.models.manifest import MANIFEST
from harness.models.model_files import MAX_FILES, folders_of
from harness.support.errors import HarnessError

MODEL_FOLDER = "model"
IMAGE_FOLDER = "image"
MAX_LISTING_BYTES = 16 * 2**20
MAX_NAME_BYTES = 255
MAX_PATH_BYTES = 1000
MAX_DEPTH = 32
MAX_COMPRESSION = 100
"""How many times its own size a zip may unpack to, once that is over `SMALL_BYTES`."""
SMALL_BYTES = 256 * 2**20
# Python unpacks the other methods without a limit on memory.
METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
ENCRYPTED_FLAG = 1
PACK_AGAIN = "Make the zip with `harness pack`."


class IncompleteZipError(HarnessError):
    """The file is not a whole zip of a model. One that is still being uploaded looks like this."""


def checked_files(archive: zipfile.ZipFile, zip_bytes: int) -> list[zipfile.ZipInfo]:
    """Return the zip's files, or raise if one of them is unsafe to unpack.

    This reads none of their content. `zipfile` never unpacks more than a file's listed size.
    """
    files = [entry for entry in archive.infolist() if not entry.filename.endswith("/")]
    names = [file.filename for file in files]
    if f"{MODEL_FOLDER}/{MANIFEST}" not in names:
        raise IncompleteZipError(f"The zip has no {MODEL_FOLDER}/{MANIFEST}. {PACK_AGAIN}")
    if len(files) > MAX_FILES:
        raise HarnessError(f"The zip has over {MAX_FILES:,} files. Leave the data out of it.")
    for file in files:
        _check_path(file.filename)
        _check_kind(file)
    repeated = {name for name, count in Counter(names).items() if count > 1}
    if clashes := repeated | folders_of(names).intersection(names):
        raise HarnessError(f"The zip has {min(clashes)} twice. {PACK_AGAIN}")
    if unpacked_bytes(files) > max(MAX_COMPRESSION * zip_bytes, SMALL_BYTES):
        largest = max(files, key=lambda file: file.file_size)
        raise HarnessError(
            f"The zip unpacks to over {MAX_COMPRESSION} times its size. Leave out or compress its "
            f"largest file, {largest.filename}."
        )
    return files


def unpacked_bytes(files: Sequence[zipfile.ZipInfo]) -> int:
    """Return the size of these files together, once they are unpacked."""
    return sum(file.file_size for file in files)


def _check_path(path: str) -> None:
    folder, *names = path.split("/")
    if folder not in (MODEL_FOLDER, IMAGE_FOLDER) or not names:
        raise HarnessError(
            f"The zip has {path[:200]!r}, which is outside {MODEL_FOLDER}/. {PACK_AGAIN}"
        )
    if not path.isprintable() or "\\" in path or any(name[:1] in ("", ".") for name in names):
        raise HarnessError(
            f"The zip has {path[:200]!r}. No name may be empty, start with a dot, or hold a "
            "backslash or a control character. Rename it or leave it out."
        )
    longest = max(len(name.encode()) for name in names)
    if longest > MAX_NAME_BYTES or len(path.encode()) > MAX_PATH_BYTES or len(names) > MAX_DEPTH:
        raise HarnessError(
            f"The path {path[:200]!r} is too long. Keep it within {MAX_DEPTH} levels and "
            f"{MAX_PATH_BYTES:,} bytes, with {MAX_NAME_BYTES} bytes to a name."
        )


def _check_kind(file: zipfile.ZipInfo) -> None:
    # Zips from Windows give no kind.
    if stat.S_IFMT(file.external_attr >> 16) not in (0, stat.S_IFREG):
        raise HarnessError(f"{file.filename} is a link or a special file. {PACK_AGAIN}")
    if file.flag_bits & ENCRYPTED_FLAG or file.compress_type not in METHODS:
        raise HarnessError(
            f"{file.filename} is encrypted, or compressed by a method other than Deflate. "
            f"{PACK_AGAIN}"
        )
