"""Stimuli: finding them in a folder, and staging them as viewers saw them."""

import shutil
import unicodedata
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
from PIL import Image
from PIL.ImageFile import ImageFile

from harness.errors import HarnessError
from harness.fixations import Shape
from harness.parallel import map_in_threads

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
MAX_PIXELS = 64_000_000
EXIF_ORIENTATION = 0x0112

# Our own limit is lower, and is an error.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)


def check_size(pixels: int) -> None:
    if pixels > MAX_PIXELS:
        raise HarnessError(f"it has {pixels:,} pixels, and the limit is {MAX_PIXELS:,}")


def plain_name(name: str) -> str:
    """The same on every system: macOS decomposes accents, and Windows turns the slashes."""
    return unicodedata.normalize("NFC", name).replace("\\", "/")


def without_image_suffix(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if stem and f".{suffix.lower()}" in SUFFIXES else name


def is_clutter(name: str) -> bool:
    """What archivers and file managers leave beside the real files."""
    parts = PurePosixPath(plain_name(name)).parts
    return any(part == "__MACOSX" or part.startswith(".") for part in parts)


def has_images(folder: Path) -> bool:
    return folder.is_dir() and any(map(_is_image, folder.iterdir()))


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not is_clutter(path.name)


def find_images(folder: Path) -> dict[str, Path]:
    """The folder's images by name, which is the file's name without its extension."""
    if not folder.is_dir():
        raise HarnessError(f"{folder} is not a folder.")
    images: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if _is_image(path):
            name = plain_name(path.stem).replace("/", "_")
            if (twin := images.setdefault(name, path)) != path:
                raise HarnessError(f"{twin} and {path.name} have the same name. Keep one.")
    if not images:
        raise HarnessError(f"{folder} has no images ({', '.join(SUFFIXES)}).")
    return dict(sorted(images.items()))


def image_shape(path: Path) -> Shape:
    with _opened(path) as image:
        return image.height, image.width


def read_rgb(path: Path) -> Image.Image:
    with _opened(path) as image:
        return _as_rgb(image)


def stage_images(images: Mapping[str, Path], folder: Path) -> Iterator[Path]:
    """Write each as 8-bit RGB that every decoder reads alike, and yield the new files."""
    folder.mkdir()
    return map_in_threads(lambda name: _stage(images[name], folder, name), images)


def _stage(path: Path, folder: Path, name: str) -> Path:
    with _opened(path) as image:
        # Pillow shows 16-bit colour as RGB, and other decoders would not.
        stored_as_rgb = image.mode == "RGB" and ";16" not in str(image.tile)
        image.load()
        upright = image.getexif().get(EXIF_ORIENTATION, 1) == 1
        suffix = {"JPEG": ".jpg", "PNG": ".png"}.get(str(image.format))
        if suffix and stored_as_rgb and upright and not image.has_transparency_data:
            return Path(shutil.copyfile(path, folder / f"{name}{suffix}"))
        # A new image, so that no rotation tag or colour profile comes along.
        pixels = Image.fromarray(np.asarray(_as_rgb(image)))
    pixels.save(folder / f"{name}.png", compress_level=3)
    return folder / f"{name}.png"


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # `convert` would clip 16 bits, not scale them.
        image = Image.fromarray(np.rint(np.asarray(image) / 257).clip(0, 255).astype(np.uint8))
    if image.mode == "F":
        raise HarnessError("its floating-point values have no known range. Save it as PNG")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")


@contextmanager
def _opened(path: Path) -> Iterator[ImageFile]:
    try:
        with Image.open(
            path, formats=["PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM"]
        ) as image:
            check_size(image.width * image.height)
            # Pillow applies a TIFF's tag and no other format's, and so may the lab's software.
            if image.format == "TIFF" and image.getexif().get(EXIF_ORIENTATION, 1) != 1:
                raise HarnessError("it has a rotation tag. Save it as PNG, as viewers saw it")
            yield image
    except (HarnessError, OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise HarnessError(f"Cannot use the image {path}: {error}.") from error
