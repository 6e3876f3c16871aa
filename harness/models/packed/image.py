"""This module reads and checks a packed image: a `config.json`, and a tar file for each layer.

That is all that is kept of what `docker save` writes. Its tags are in other files, so a packed
image has no way to ask for one.
"""

import io
import re
import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, JsonValue, ValidationError

from harness.models.packed.listing import PACK_AGAIN
from harness.support.digests import file_digest
from harness.support.errors import HarnessError
from harness.support.read_limit import LimitedReader

STORED_IMAGE = ".image"
"""The folder, in the workspace's copy of a team's model, that keeps its packed image."""
CONFIG = "config.json"
MAX_CONFIG_BYTES = 2**20
MAX_HEADER_BYTES = 2**16
MAX_LAYERS = 125  # Docker takes no more.
MAX_IMAGE_FILES = 1_000_000
# These are the first bytes of gzip, bzip2, xz and zstd files, all of which Docker would unpack.
COMPRESSED = re.compile(rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")


class RootFileSystem(BaseModel):
    """The digests of an image's layers, from the lowest to the highest."""

    type: Literal["layers"]
    diff_ids: list[Annotated[str, Field(pattern=r"^sha256:[0-9a-f]{64}$")]] = Field(
        min_length=1, max_length=MAX_LAYERS
    )


class ImageConfig(BaseModel):
    """What it takes to run an image.

    The history of its build is dropped, since that can hold the passwords of the author's proxy.
    """

    architecture: str = Field(pattern=r"^\w{1,20}$")
    os: Literal["linux"]
    config: dict[str, JsonValue]
    rootfs: RootFileSystem

    @property
    def layer_files(self) -> list[str]:
        """The names of the layers' files, from the lowest to the highest."""
        return [f"{number}.tar" for number in range(len(self.rootfs.diff_ids))]


def read_config(folder: Path) -> ImageConfig:
    """Return the configuration of the packed image in this folder."""
    with (folder / CONFIG).open("rb") as file:
        return ImageConfig.model_validate_json(file.read(MAX_CONFIG_BYTES))


def check_image(folder: Path, max_bytes: int) -> None:
    """Raise unless the folder holds a whole image whose files take at most `max_bytes`.

    Its configuration is written again, with only the keys that `ImageConfig` knows.
    """
    try:
        config = read_config(folder)
    except (FileNotFoundError, IsADirectoryError, ValidationError):
        raise HarnessError(f"The image has no valid {CONFIG} for Linux. {PACK_AGAIN}") from None
    (folder / CONFIG).write_text(config.model_dump_json(), "utf-8")
    found = {path.relative_to(folder).as_posix() for path in folder.rglob("*")}
    layers = [folder / name for name in config.layer_files]
    if found != {CONFIG, *config.layer_files} or not all(map(Path.is_file, layers)):
        raise HarnessError(f"The image's files are not those that it lists. {PACK_AGAIN}")
    files = total_bytes = 0
    for layer, expected in zip(layers, config.rootfs.diff_ids, strict=True):
        # Docker does not read a layer that it has already, so a digest alone would give a team
        # the files of someone else's image.
        if f"sha256:{file_digest(layer)}" != expected:
            raise HarnessError(f"The layer {layer.name} does not match its digest. {PACK_AGAIN}")
        for size in _file_sizes(layer):
            files += 1
            total_bytes += size
            if files > MAX_IMAGE_FILES or total_bytes > max_bytes:
                raise HarnessError(
                    f"The image has over {MAX_IMAGE_FILES:,} files or {max_bytes / 2**30:g} GB. "
                    "Make it smaller."
                )


def _file_sizes(layer: Path) -> Iterator[int]:
    """Yield the size that each of a layer's files has on a disk, with any holes filled in."""
    message = f"The layer {layer.name} is not a plain tar file. {PACK_AGAIN}"
    with LimitedReader(io.FileIO(layer), MAX_HEADER_BYTES, message) as file:
        if COMPRESSED.match(file.peek()):
            raise HarnessError(message)
        try:
            with tarfile.TarFile(fileobj=file) as archive:
                while member := archive.next():
                    if member.size < 0 or archive.pax_headers:
                        raise HarnessError(message)
                    # The archive would otherwise keep every header in memory.
                    archive.members.clear()  # type: ignore[attr-defined]
                    file.allowance = MAX_HEADER_BYTES
                    yield member.size
        except (tarfile.TarError, ValueError, OverflowError, RecursionError):
            raise HarnessError(message) from None
