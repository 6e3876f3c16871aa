"""This module moves an image out of Docker into a model's zip, and back into Docker."""

import gzip
import io
import json
import shutil
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

import docker

from harness.models.packed.image import COMPRESSED, CONFIG, ImageConfig, read_config
from harness.models.packed.listing import IMAGE_FOLDER
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease

CHUNK_BYTES = 2**20
GZIP_START = b"\x1f\x8b"


def pack_image(client: docker.DockerClient, image_id: str, archive: zipfile.ZipFile) -> None:
    """Add an image's configuration and its layers to the zip."""
    with lease(resources.cache("scratch")) as scratch:
        with (scratch / "image.tar").open("wb") as file:
            file.writelines(client.api.get_image(image_id))
        with tarfile.open(scratch / "image.tar") as saved:
            manifest = json.load(_open(saved, "manifest.json"))[0]
            config = ImageConfig.model_validate_json(_open(saved, manifest["Config"]).read())
            archive.writestr(f"{IMAGE_FOLDER}/{CONFIG}", config.model_dump_json())
            for name, saved_name in zip(config.layer_files, manifest["Layers"], strict=True):
                with archive.open(f"{IMAGE_FOLDER}/{name}", "w", force_zip64=True) as layer:
                    _copy_uncompressed(_open(saved, saved_name), layer)


def load_image(client: docker.DockerClient, folder: Path, tag: str) -> None:
    """Load a packed image into Docker, where it gets this tag and no other."""
    config = read_config(folder)
    architecture = client.version()["Arch"]
    if config.architecture != architecture:
        raise HarnessError(
            f"The image is for {config.architecture}, and this machine is {architecture}. Build "
            f"and pack it for linux/{architecture}."
        )
    manifest = [{"Config": CONFIG, "RepoTags": [tag], "Layers": config.layer_files}]
    paths = [folder / name for name in (CONFIG, *config.layer_files)]
    # The client streams an iterator too, although its annotations do not say so.
    client.images.load(_tar_stream(json.dumps(manifest).encode(), paths))  # type: ignore[arg-type]


def _open(saved: tarfile.TarFile, name: str) -> IO[bytes]:
    file = saved.extractfile(name)
    assert file is not None
    return file


def _copy_uncompressed(layer: IO[bytes], target: IO[bytes]) -> None:
    """Copy a layer as a plain tar file. Engines on containerd save a layer as they pulled it."""
    start = layer.read(8)
    layer.seek(0)
    if start.startswith(GZIP_START):
        shutil.copyfileobj(gzip.GzipFile(fileobj=layer), target)
    elif COMPRESSED.match(start):
        raise HarnessError(
            "The image has a layer that is compressed by a method other than gzip. Start from "
            "another base image."
        )
    else:
        shutil.copyfileobj(layer, target)


def _tar_stream(manifest: bytes, paths: list[Path]) -> Iterator[bytes]:
    """Yield the pieces of a tar archive for `docker load`, which is too large to hold at once."""
    yield from _tar_member("manifest.json", len(manifest), io.BytesIO(manifest))
    for path in paths:
        with path.open("rb") as file:
            yield from _tar_member(path.name, path.stat().st_size, file)
    yield bytes(2 * tarfile.BLOCKSIZE)


def _tar_member(name: str, size: int, content: IO[bytes]) -> Iterator[bytes]:
    header = tarfile.TarInfo(name)
    header.size = size
    yield header.tobuf()
    yield from iter(partial(content.read, CHUNK_BYTES), b"")
    if padding := -size % tarfile.BLOCKSIZE:
        yield bytes(padding)
