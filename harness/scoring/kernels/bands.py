"""Linear filters along one axis of an image, applied as small products of dense matrices."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from harness.core.arrays import Floats
from harness.support.compiling import kernel

LEAST_BLOCK_ROWS = 16
MOST_BLOCK_ROWS = 64


class BandMatrix:
    """A matrix in which each new pixel is a weighted sum of a run of neighbouring old pixels.

    It is cut into blocks of a few rows, each without the columns that hold only zeros. BLAS then
    does the work, at a cost for each pixel that does not grow with the image.
    """

    def __init__(
        self, starts: NDArray[np.intp], weights: Floats, old_length: int, precision: DTypeLike
    ) -> None:
        """Take each new pixel's first old pixel, in rising order, and its row of weights.

        A single row of weights serves all new pixels. A run may reach beyond the image's borders,
        where the image is reflected.
        """
        self._new_length = len(starts)
        run = weights.shape[1]
        # Blocks that span about twice a run waste half of their work, but smaller ones are slower.
        pixels_per_row = (starts[-1] - starts[0] + 1) / len(starts)
        height = int(np.clip(run / pixels_per_row // 8 * 8, LEAST_BLOCK_ROWS, MOST_BLOCK_ROWS))
        weights = np.broadcast_to(weights, (len(starts), run))
        self._blocks = []
        for top in range(0, len(starts), height):
            rows = slice(top, top + height)
            left, block = _dense_block(starts[rows], weights[rows], old_length)
            columns = slice(left, left + block.shape[1])
            self._blocks.append((rows, columns, block.astype(precision, copy=False)))

    def down(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the image with each of its columns filtered."""
        out = np.empty((self._new_length, values.shape[1]), values.dtype)
        for new, old, block in self._blocks:
            np.matmul(block, values[old], out=out[new])
        return out

    def across(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the image with each of its rows filtered."""
        out = np.empty((len(values), self._new_length), values.dtype)
        for new, old, block in self._blocks:
            np.matmul(values[:, old], block.T, out=out[:, new])
        return out


@kernel
def _dense_block(starts: NDArray[np.intp], weights: Floats, length: int) -> tuple[int, Floats]:
    """Return the first old pixel that some rows reach, and their weights from that pixel on."""
    run = weights.shape[1]
    pixels = np.arange(starts[0], starts[-1] + run)
    # An image that is reflected at both borders repeats after twice its length.
    for i in range(len(pixels)):
        pixels[i] = min(pixels[i] % (2 * length), (-1 - pixels[i]) % (2 * length))
    left = right = pixels[0]
    for pixel in pixels:
        left, right = min(left, pixel), max(right, pixel)
    block = np.zeros((len(starts), right - left + 1))
    for row in range(len(starts)):
        for i in range(run):
            block[row, pixels[starts[row] - starts[0] + i] - left] += weights[row, i]
    return left, block
