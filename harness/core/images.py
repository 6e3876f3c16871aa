"""Finds stimulus images in a folder, reads them as viewers saw them, and stages them for models.

To stage an image is to write a copy as upright 8-bit RGB, which every decoder reads alike.
"""

import hashlib
import shutil
import unicodedata
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from harness.core.choices import Rotation
from harness.core.fixations import Shape
from harness.core.rotation import (
    SIDEWAYS,
    UPRIGHT,
    inverse,
    rotated,
    seen_orientation,
    tagged_orientation,
)
from harness.support.digests import short_digest
from harness.support.errors import HarnessError
from harness.support.parallel import map_in_threads

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
PILLOW_FORMATS = ["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]
MAX_PIXELS = 64_000_000
MAX_SIDE = 40_000

# Pillow's warning about huge images is not needed, because `check_size` refuses smaller ones.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


class StagedImage(NamedTuple):
    """The copy of an image that models are given."""

    path: Path
    picture: str
    """The digest of the image's pixels, from `picture_digest`."""


def check_size(pixels: int) -> None:
    """Raise if an image or a map has too many pixels. The message calls it "it"."""
    if pixels > MAX_PIXELS:
        raise HarnessError(f"it has {pixels:,} pixels, and the limit is {MAX_PIXELS:,}")


def check_sides(shape: Shape) -> None:
    """Raise if an image is too wide or too high. The message calls it "it"."""
    if max(shape) > MAX_SIDE:
        raise HarnessError(f"it has a side of {max(shape):,} pixels, and the limit is {MAX_SIDE:,}")


def normalised_name(name: str) -> str:
    """Return a file name or path with composed accents and forward slashes.

    This makes names comparable, because macOS decomposes accents and Windows uses backslashes.
    """
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def without_image_suffix(name: str) -> str:
    """Return a name without its extension if that is an image's, and otherwise unchanged."""
    stem, _, suffix = name.rpartition(".")
    return stem if stem and f".{suffix.lower()}" in SUFFIXES else name


def is_clutter(name: str) -> bool:
    """Return whether a path is hidden or in `__MACOSX`, like the files that archivers add."""
    parts = PurePosixPath(normalised_name(name)).parts
    return any(part == "__MACOSX" or part.startswith(".") for part in parts)


def has_images(folder: Path) -> bool:
    """Return whether the path is a folder with at least one image directly in it."""
    return folder.is_dir() and any(map(_is_image, folder.iterdir()))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not is_clutter(path.name)


def find_images(folder: Path) -> dict[str, Path]:
    """Return the image files in a folder, sorted and keyed by their names without extension.

    One image file stands for a folder that has only that.
    """
    is_one_image = folder.is_file() and _is_image(folder)
    if not is_one_image and not folder.is_dir():
        raise HarnessError(f"{folder} is not a folder.")
    images: dict[str, Path] = {}
    for path in [folder] if is_one_image else sorted(folder.iterdir()):
        if _is_image(path):
            name = normalised_name(path.stem).replace("/", "_")
            if name in images:
                raise HarnessError(f"{images[name]} and {path.name} have the same name. Keep one.")
            images[name] = path
    if not images:
        raise HarnessError(f"{folder} has no images ({', '.join(SUFFIXES)}).")
    return dict(sorted(images.items()))


def image_shape(path: Path, rotation: Rotation | None = None) -> Shape:
    """Return the height and width of an image as viewers saw it."""
    with _opened(path) as image:
        is_sideways = _turn_needed(image, rotation) in SIDEWAYS
        return (image.width, image.height) if is_sideways else (image.height, image.width)


def read_rgb(path: Path, rotation: Rotation | None = None) -> Image.Image:
    """Return an image as viewers saw it, in 8-bit RGB and without any tag or colour profile."""
    with _opened(path) as image:
        orientation = _turn_needed(image, rotation)
        return Image.fromarray(rotated(np.asarray(as_rgb(image)), orientation))


def picture_digest(image: Image.Image) -> str:
    """Return a digest of an RGB image's pixels, which identifies it under any name or format."""
    content = hashlib.sha256(f"{image.width}x{image.height}".encode())
    content.update(image.tobytes())
    return short_digest(content.hexdigest())


def stage_images(
    images: Mapping[str, Path], folder: Path, rotation: Rotation | None = None
) -> Iterator[StagedImage]:
    """Create `folder` and return an iterator that stages each image in it, in the given order."""
    folder.mkdir()
    return map_in_threads(lambda name: _stage(images[name], folder, name, rotation), images)


def _stage(path: Path, folder: Path, name: str, rotation: Rotation | None) -> StagedImage:
    """Copy a JPEG or PNG file that is upright 8-bit RGB already, and convert any other to PNG."""
    with _opened(path) as image:
        suffix = {"JPEG": ".jpg", "PNG": ".png"}.get(str(image.format))
        # Pillow reduces 16-bit colour to 8-bit RGB, which other decoders would not do.
        stored_as_rgb = image.mode == "RGB" and ";16" not in str(image.tile)
        image.load()
        is_upright = tagged_orientation(image) == UPRIGHT
        if suffix and stored_as_rgb and is_upright and not image.has_transparency_data:
            copy = Path(shutil.copyfile(path, folder / f"{name}{suffix}"))
            return StagedImage(copy, picture_digest(image))
    converted = read_rgb(path, rotation)
    copy = folder / f"{name}.png"
    converted.save(copy, compress_level=3)
    return StagedImage(copy, picture_digest(converted))


def _turn_needed(image: ImageFile, rotation: Rotation | None) -> int:
    """Return the EXIF orientation that turns Pillow's pixels into those that viewers saw."""
    tagged = tagged_orientation(image)
    seen = seen_orientation(tagged, rotation)
    if image.format != "TIFF":
        return seen
    # Pillow applies a TIFF's tag by itself, and no other format's.
    return UPRIGHT if seen == tagged else inverse(tagged)


def as_rgb(image: Image.Image) -> Image.Image:
    """Return an image in 8-bit RGB, on white wherever it is transparent."""
    if image.mode.startswith("I"):  # `convert` would clip 16-bit values instead of scaling them.
        scaled = np.rint(np.asarray(image) / 257)
        image = Image.fromarray(scaled.clip(0, 255).astype(np.uint8))
    if image.mode == "F":
        raise HarnessError("its floating-point values have no known range. Save it as PNG")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile]:
    """Open an image and check its size. Any error in reading it gets a message with its path."""
    try:
        with Image.open(path, formats=PILLOW_FORMATS) as image:
            check_size(image.width * image.height)
            check_sides((image.height, image.width))
            yield image
    except (HarnessError, OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise HarnessError(f"Cannot use the image {path}: {error}.") from error
