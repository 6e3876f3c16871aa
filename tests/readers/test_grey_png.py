"""Our decoder of grey PNGs against libpng."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest

from harness.readers.maps.decoding import read_map
from harness.readers.maps.grey_png import decode_grey_png
from harness.support.errors import HarnessError


def chunk(name, content):
    checksum = zlib.crc32(name + content)
    return struct.pack(">I", len(content)) + name + content + struct.pack(">I", checksum)


def png(rows, shape=None, chunk_bytes=1000):
    """Return a PNG of these filtered rows. Each starts with the number of its filter."""
    height, width = shape or (rows.shape[0], rows.shape[1] - 1)
    packed = zlib.compress(rows.tobytes())
    pieces = [packed[start : start + chunk_bytes] for start in range(0, len(packed), chunk_bytes)]
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0))
    body = b"".join(chunk(b"IDAT", piece) for piece in pieces)
    return b"\x89PNG\r\n\x1a\n" + header + body + chunk(b"IEND", b"")


def random_rows(height, width, filters=range(5), levels=256):
    random = np.random.default_rng(0)
    rows = random.integers(-levels // 2, levels // 2, (height, 1 + width)).astype(np.uint8)
    rows[:, 0] = random.choice(filters, height)
    return rows


@pytest.mark.parametrize("shape", [(64, 64), (65, 301), (128, 67), (257, 90)])
@pytest.mark.parametrize("filters", [[0], [1], [2], [3], [4], [0, 1, 2, 3, 4]])
@pytest.mark.parametrize("levels", [4, 256])  # Few levels give Paeth's filter many ties.
def test_every_filter_gives_the_pixels_of_libpng(shape, filters, levels):
    data = png(random_rows(*shape, filters, levels))
    np.testing.assert_array_equal(decode_grey_png(data), imagecodecs.png_decode(data))


@pytest.mark.parametrize(
    "data",
    [png(random_rows(2, 500)), png(random_rows(120, 120), chunk_bytes=1)],
    ids=["thin", "many chunks"],
)
def test_unusual_files_are_left_to_libpng(tmp_path, data):
    (path := tmp_path / "map.png").write_bytes(data)
    assert decode_grey_png(data) is None
    np.testing.assert_array_equal(read_map(path), imagecodecs.png_decode(data))


WHOLE = png(random_rows(70, 80))
DAMAGED = {
    "cut off": WHOLE[:3000],
    "a changed byte": WHOLE[:500] + bytes([WHOLE[500] ^ 1]) + WHOLE[501:],
    "too few rows": png(random_rows(70, 80), shape=(71, 80)),
    "an unknown filter": png(random_rows(70, 80, filters=[5])),
}


@pytest.mark.parametrize("damage", DAMAGED)
def test_a_damaged_file_is_refused(tmp_path, damage):
    (path := tmp_path / "map.png").write_bytes(DAMAGED[damage])
    with pytest.raises(HarnessError, match=r"not a readable \.png"):
        read_map(path)


def test_a_huge_size_is_refused_before_anything_is_unpacked():
    with pytest.raises(HarnessError, match="the limit is"):
        decode_grey_png(png(random_rows(70, 80), shape=(2**31, 2**31)))
