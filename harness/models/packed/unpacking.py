"""This module unpacks a model's zip, which may come from anyone."""

import errno
import io
import os
import shutil
import stat
import sys
import zipfile
import zlib
from pathlib import Path

from harness.models.packed.image import check_image
from harness.models.packed.listing import (
    IMAGE_FOLDER,
    MAX_LISTING_BYTES,
    PACK_AGAIN,
    IncompleteZipError,
    checked_files,
    unpacked_bytes,
)
from harness.support.errors import HarnessError
from harness.support.read_limit import LimitedReader

DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)
DAMAGED = f"The file is not a zip, or is cut short or damaged. {PACK_AGAIN}"


def unpack(source: io.FileIO, folder: Path, max_gb: float) -> None:
    """Unpack an open zip into an empty folder, and close it.

    Raises:
        IncompleteZipError: If the zip is cut short or damaged, or has no model.
        HarnessError: If it passes a limit, or holds anything but a model and its image.
    """
    max_bytes = int(max_gb * 2**30)
    too_large = f"The zip holds over {max_gb:g} GB, this benchmark's max_zip_gb. Make it smaller."
    too_many = "The zip lists too many files. Leave the data out of it."
    with LimitedReader(source, MAX_LISTING_BYTES, too_many) as file:
        zip_bytes = os.fstat(file.fileno()).st_size
        if zip_bytes > max_bytes:
            raise HarnessError(too_large)
        try:
            with zipfile.ZipFile(file) as archive:
                file.allowance = sys.maxsize - 1
                entries = checked_files(archive, zip_bytes)
                if unpacked_bytes(entries) > max_bytes:
                    raise HarnessError(too_large)
                # Registering copies the model's files once more.
                if 2 * unpacked_bytes(entries) > shutil.disk_usage(folder).free:
                    raise OSError(errno.ENOSPC, "There is no room to unpack the zip", str(folder))
                for entry in entries:
                    if not 0 <= entry.header_offset < zip_bytes:
                        raise IncompleteZipError(DAMAGED)
                    _extract(archive, entry, folder / entry.filename)
        except DAMAGE as error:
            raise IncompleteZipError(DAMAGED) from error
    if (folder / IMAGE_FOLDER).exists():
        check_image(folder / IMAGE_FOLDER, max_bytes)


def _extract(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with archive.open(entry) as source, target.open("xb") as file:
        shutil.copyfileobj(source, file)
    is_executable = entry.external_attr >> 16 & stat.S_IXUSR
    target.chmod(0o755 if is_executable else 0o644)
