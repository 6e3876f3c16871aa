"""Decodes the usual kind of map file, a PNG of 8-bit grey, more quickly than libpng does.

With libpng, decoding takes as long as seven metrics do. Here libdeflate unpacks the data, and a
compiled loop undoes the filters with which PNG predicts each pixel from its neighbours.
"""

import re

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from harness.core.images import check_size
from harness.support.compiling import kernel

# The signature, and the header of an 8-bit grey picture that is not interlaced. The pixels must
# follow at once, so that no tag can rotate them or make some of them transparent.
_START = re.compile(
    rb"\x89PNG\r\n\x1a\n\0\0\0\rIHDR(?P<width>.{4})(?P<height>.{4})\x08\0\0\0\0.{4}(?=.{4}IDAT)",
    re.DOTALL,
)
MAX_CHUNKS = 10_000
BAND_ROWS = 64
LANES = BAND_ROWS + 1
NO_FILTER, SUB, UP, AVERAGE, PAETH = range(5)

Bytes = NDArray[np.uint8]


def decode_grey_png(data: bytes) -> Bytes | None:
    """Return the pixels of a whole, plain 8-bit grey PNG, or None for any other file.

    Raises a `HarnessError` that calls the picture "it" if it has too many pixels.
    """
    header = _START.match(data)
    if header is None:
        return None
    height, width = int.from_bytes(header["height"]), int.from_bytes(header["width"])
    check_size(height * width)
    # The bands of a thin picture would be mostly empty, and could take far more memory than it.
    if min(height, width) < BAND_ROWS:
        return None
    # Each row starts with the number of its filter.
    filtered = np.empty((height, 1 + width), np.uint8)
    try:
        unpacked = imagecodecs.deflate_decode(
            _packed(data, header.end()), out=filtered.ravel().data
        )
    except imagecodecs.DeflateError:  # It also checks the data against their checksum.
        return None
    pixels = np.empty((height, width), np.uint8)
    return pixels if len(unpacked) == filtered.size and _unfilter(filtered, pixels) else None


def _packed(data: bytes, start: int) -> bytes:
    """Return the joined contents of the run of IDAT chunks that begins at `start`."""
    contents: list[bytes] = []
    # A chunk has its length, its name, its content and a checksum.
    while data[start + 4 : start + 8] == b"IDAT" and len(contents) < MAX_CHUNKS:
        end = start + 8 + int.from_bytes(data[start : start + 4])
        contents.append(data[start + 8 : end])
        start = end + 4
    return b"".join(contents)


@kernel
def _unfilter(filtered: Bytes, pixels: Bytes) -> bool:
    """Fill in `pixels`, and return whether every row had a known filter.

    A pixel depends on those to its left, above it and above left, so a row cannot be vectorised.
    The pixels of a rising diagonal are independent, though. So each band of rows is copied to an
    array that has a row for each diagonal, and a column, or lane, for each of the band's rows.
    """
    height, width = pixels.shape
    # Lane 0 has the row above the band. Pixel x of lane i is on diagonal x + i + 1.
    diagonals = np.zeros((width + LANES, LANES), np.uint8)
    filters = np.zeros(BAND_ROWS, np.uint8)
    for top in range(0, height, BAND_ROWS):
        rows = min(BAND_ROWS, height - top)
        if top > 0:
            _fill_lane(diagonals, 0, pixels[top - 1])
        for row in range(rows):
            filters[row] = filtered[top + row, 0]
            if filters[row] > PAETH:
                return False
            _fill_lane(diagonals, row + 1, filtered[top + row, 1:])
        _add_predictions(diagonals, filters)
        for row in range(rows):
            _read_lane(diagonals, row + 1, pixels[top + row])
    return True


@kernel
def _fill_lane(diagonals: Bytes, lane: int, row: Bytes) -> None:
    # With a constant step through a flat array, the compiler can unroll the loop.
    flat = diagonals.ravel()[(lane + 1) * LANES + lane :]
    for x in range(len(row)):
        flat[np.uint64(x * LANES)] = row[x]


@kernel
def _read_lane(diagonals: Bytes, lane: int, row: Bytes) -> None:
    flat = diagonals.ravel()[(lane + 1) * LANES + lane :]
    for x in range(len(row)):
        row[x] = flat[np.uint64(x * LANES)]


@kernel
def _add_predictions(diagonals: Bytes, filters: Bytes) -> None:
    """Add to each pixel what its row's filter predicts from the two diagonals before its own.

    What lies left of the picture stays 0, because it is predicted from zeros.
    """
    predictions = np.empty(len(filters), np.uint8)
    for at in range(len(diagonals) - 2):
        for row in range(len(filters)):
            left, above = diagonals[at + 1, row + 1], diagonals[at + 1, row]
            corner, kind = diagonals[at, row], filters[row]
            # All stays in bytes and nothing branches, so that one vector serves many lanes.
            to_left, to_above = _distance(above, corner), _distance(left, corner)
            # Paeth's filter takes the neighbour that is nearest to left + above - corner. That is
            # never the corner if the other two lie on the same side of it.
            is_same_side = (above > corner) == (left > corner)
            to_corner = _either(is_same_side, np.uint8(255), _distance(to_left, to_above))
            value = _either(to_above <= to_corner, above, corner)
            value = _either(to_left <= min(to_above, to_corner), left, value)
            mean = np.uint8((left & above) + ((left ^ above) >> 1))
            value = _either(kind == AVERAGE, mean, value)
            value = _either(kind == UP, above, value)
            value = _either(kind == SUB, left, value)
            predictions[row] = _either(kind == NO_FILTER, np.uint8(0), value)
        for row in range(len(filters)):
            diagonals[at + 2, row + 1] += predictions[row]


@kernel
def _distance(first: np.uint8, second: np.uint8) -> np.uint8:
    return np.uint8(max(first, second) - min(first, second))


@kernel
def _either(condition: np.bool_, first: np.uint8, second: np.uint8) -> np.uint8:
    """Choose between two values that have both been computed, which needs no branch."""
    return first if condition else second
