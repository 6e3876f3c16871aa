"""Decodes one map file into a 2-D array, after checking the size that the file declares."""

import io
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import imagecodecs
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from harness.core.choices import Rotation
from harness.core.images import MAX_PIXELS, check_size
from harness.core.rotation import (
    ORIENTATION_TAG,
    UPRIGHT,
    rotated,
    seen_orientation,
    tagged_orientation,
)
from harness.readers.maps.matlab import full_matrix, list_variables, load_matrix
from harness.readers.maps.planes import as_plane
from harness.support.errors import HarnessError, some_of

MAX_FILE_BYTES = 8 * MAX_PIXELS + 2**20


class Decoded(NamedTuple):
    """The array in a file as it is stored, and the file's EXIF orientation."""

    values: NDArray[Any]
    orientation: int = UPRIGHT


def read_map(path: Path, rotation: Rotation | None = None) -> NDArray[Any]:
    """Return the 2-D array in a map file. `rotation` says what to do with an EXIF rotation tag.

    An error's message calls the file "it", so the caller has to say which map is meant.
    """
    if path.stat().st_size > MAX_FILE_BYTES:
        raise HarnessError(f"it is larger than {MAX_FILE_BYTES >> 20} MB")
    try:
        values, orientation = DECODERS[path.suffix.lower()](path)
    except HarnessError:
        raise
    except Exception as error:  # Each decoder has errors of its own for a damaged file.
        reason = str(error).replace(str(path), path.name)
        reason = reason.partition(" <_io")[0]  # Pillow appends the repr of its buffer.
        raise HarnessError(f"it is not a readable {path.suffix} file ({reason})") from error
    return rotated(as_plane(values), seen_orientation(orientation, rotation))


def check_shape(shape: Sequence[int]) -> None:
    """Raise if an array of this shape has too many pixels.

    The shortest axis of an array with more than two may hold up to four channels per pixel.
    """
    channels = min(*shape, 4) if len(shape) > 2 else 1
    check_size(math.prod(shape) // max(channels, 1))


def _decode_picture(path: Path) -> Decoded:
    # This imports numba, which commands that read no map do without.
    from harness.readers.maps.grey_png import decode_grey_png

    data = path.read_bytes()
    if (grey := decode_grey_png(data)) is not None:
        return Decoded(grey)
    with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "BMP", "PPM", "WEBP"]) as image:
        check_size(image.width * image.height)
        if image.format == "PNG":
            # This is twice as fast as Pillow, which also drops the low byte of 16-bit colour.
            values = imagecodecs.png_decode(data)
        else:
            values = np.asarray(image.convert("RGB") if image.mode in ("P", "CMYK") else image)
        return Decoded(values, tagged_orientation(image))


def _decode_tiff(path: Path) -> Decoded:
    import tifffile

    with tifffile.TiffFile(path) as tiff:
        page = tiff.pages.first
        check_shape(page.shape)
        values = page.asarray()
        if page.photometric == tifffile.PHOTOMETRIC.PALETTE and page.colormap is not None:
            values = (page.colormap.T >> 8).astype(np.uint8)[values]
        elif page.photometric == tifffile.PHOTOMETRIC.MINISWHITE and values.dtype.kind in "bu":
            values = ~values
        elif page.axes == "SYX":  # The channels are stored one after another.
            values = np.moveaxis(values, 0, 2)
        return Decoded(values, int(page.tags.valueof(ORIENTATION_TAG) or UPRIGHT))


def _decode_npy(path: Path) -> Decoded:
    # Mapping the file fails for a pickle, and for a header that declares more than there is.
    values = np.lib.format.open_memmap(path, mode="r")
    check_shape(values.shape)
    return Decoded(np.asarray(values))


def _decode_mat(path: Path) -> Decoded:
    import h5py

    if h5py.is_hdf5(path):  # MATLAB's -v7.3 format is HDF5.
        with h5py.File(path) as file:
            return Decoded(_hdf5_matrix(file))
    variables = list_variables(path)
    no_full_matrix = ("cell", "struct", "char", "sparse", "object")
    full = {name: shape for name, shape, kind in variables if kind not in no_full_matrix}
    sparse = {name: shape for name, shape, kind in variables if kind == "sparse"}
    name = _only_matrix(_matrices(full) or _matrices(sparse), variables)
    return Decoded(load_matrix(path, name))


def _hdf5_matrix(file: Any) -> NDArray[Any]:
    """Return the one matrix of an open MATLAB file of version 7.3."""
    arrays = hdf5_arrays(file)
    full = {name: array.shape for name, array in arrays.items()}
    # A sparse matrix is a group of its values (data), their rows (ir) and the column starts (jc).
    sparse: dict[str, tuple[int, ...]] = {}
    for name, array in arrays.items():
        if name.endswith("/jc") and "MATLAB_sparse" in array.parent.attrs:
            height = int(array.parent.attrs["MATLAB_sparse"])
            sparse[name.removesuffix("/jc")] = (height, array.size - 1)
    name = _only_matrix(_matrices(full) or _matrices(sparse), list(file))
    if name in full:
        return np.asarray(arrays[name]).T  # Full matrices are stored transposed.
    column_starts = arrays[f"{name}/jc"][()]
    count = int(column_starts[-1])
    if count == 0:  # A matrix of zeros has neither rows nor values.
        return np.zeros(sparse[name])
    check_size(count)
    rows = arrays[f"{name}/ir"][:count]
    values = arrays[f"{name}/data"][:count]
    return full_matrix(sparse[name][0], column_starts, rows, values)


def hdf5_arrays(file: Any) -> dict[str, Any]:
    """Return the arrays of an open HDF5 file by name, without reading their values.

    Arrays whose data lies elsewhere are left out, because they could point to any private file.
    """
    import h5py

    found = {}

    def visit(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not item.external and not item.is_virtual:
            found[name] = item

    file.visititems(visit)
    return found


def _matrices(shapes: dict[str, tuple[int, ...]]) -> dict[str, tuple[int, ...]]:
    """Return the shapes of the variables that are neither single numbers nor vectors."""
    return {name: shape for name, shape in shapes.items() if len(shape) > 1 and min(shape[:2]) > 1}


def _only_matrix(matrices: dict[str, tuple[int, ...]], variables: Sequence[object]) -> str:
    """Return the name of the one matrix among a file's variables, and raise if there is not one."""
    if not matrices:
        raise HarnessError(
            f"it must hold one matrix, and has none. Its variables: {some_of(variables) or 'none'}"
        )
    if len(matrices) > 1:
        raise HarnessError(f"it must hold one matrix, and has: {some_of(matrices)}")
    ((name, shape),) = matrices.items()
    check_shape(shape)
    return name


DECODERS: dict[str, Callable[[Path], Decoded]] = {
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".webp"), _decode_picture),
    **dict.fromkeys((".tif", ".tiff"), _decode_tiff),
    ".npy": _decode_npy,
    ".mat": _decode_mat,
}
"""The decoder for each extension that a map file may have."""
