"""This module cross-correlates images with a bank of filters, directly or by Fourier transform.

Images have the axes (image, channel, row, column), and a bank has (filter, row, column, channel).
The images are padded with zeros, so the responses have their height and width. On the CPU, both
classes yield the responses a band of rows at a time, so that the next steps find them in the cache.
"""

from collections.abc import Iterator
from math import ceil

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

BAND_ROWS = 48  # This must be a multiple of `TILE_STEP`.
TILE_STEP = 16  # A tile gives this many outputs along each axis that do not wrap around.


class DirectBank:
    """This bank uses `conv2d`, which is the quicker way on a GPU or with few input channels."""

    def __init__(self, filters: NDArray[np.float64], device: str) -> None:
        """Put the filters on `device`."""
        self.weights = _tensor(filters).to(device).permute(0, 3, 1, 2)

    def __call__(self, images: Tensor) -> Iterator[Tensor]:
        """Yield the responses in each band of rows. A GPU takes all rows at once."""
        height, margin = images.shape[2], self.weights.shape[2] // 2
        band_rows = BAND_ROWS if images.is_cpu else height
        padded = functional.pad(images, (0, 0, margin, margin))
        padded = padded.contiguous(memory_format=torch.channels_last)
        for top in range(0, height, band_rows):
            band = padded[:, :, top : top + band_rows + 2 * margin]
            yield functional.conv2d(band, self.weights, padding=(0, margin))


class FourierBank:
    """This bank multiplies the spectra of overlapping tiles by the spectra of the filters.

    Every step is a real matrix product, which a CPU runs much faster than many small FFTs. Two
    things keep those products small:

    - The frequencies lie half a bin off the usual ones, so that n real samples have exactly n/2
      complex coefficients. This negates the outputs that wrap around a tile, which are not used.
    - A complex product takes three real products, by Gauss's method. For a tile's coefficient
      a + bi and a filter's c + di, it is (1 + i) (a + b) c + i a (d - c) - b (c + d).
    """

    def __init__(self, filters: NDArray[np.float64]) -> None:
        """Build the transforms for filters with an odd side, and transform the filters."""
        self.filter_count, self.filter_side = filters.shape[:2]
        self.tile_side = side = TILE_STEP + self.filter_side - 1
        samples = np.arange(side)
        dft = np.exp(-2j * np.pi * np.outer(samples + 0.5, samples) / side)
        # The input is real, so the first axis to be transformed needs only half the frequencies.
        half_dft = dft[: side // 2]

        # The vertical transform gives each frequency's real part, and then its imaginary part.
        parts = np.stack([half_dft.real, half_dft.imag], axis=1)
        self.vertical = _tensor(parts.reshape(side, side))
        # The horizontal one takes those parts, and gives every a and then every b.
        horizontal = np.hstack([dft, 1j * dft])
        self.horizontal = _tensor(np.vstack([horizontal.real, horizontal.imag]))

        # The conjugate turns a convolution into a cross-correlation.
        taps = slice(self.filter_side)
        filter_dft = np.einsum("uy,vx->uvyx", half_dft[:, taps], dft[:, taps]).conj()
        c, d = filter_dft.real, filter_dft.imag
        to_factors = _tensor(np.concatenate([c, d - c, -c - d], axis=1))
        by_tap = _tensor(filters).permute(1, 2, 3, 0)
        self.filter_factors: Tensor = torch.tensordot(to_factors, by_tap, 2)

        # The products have their imaginary parts first. Only the valid outputs are computed.
        inverse = np.kron([1j, 1], dft[:, :TILE_STEP].T.conj())
        self.inverse_horizontal = _tensor(np.vstack([inverse.real, inverse.imag]))
        half_inverse = np.kron(half_dft[:, :TILE_STEP].T.conj(), [1, 1j])
        self.inverse_vertical = _tensor(half_inverse.real * 2 / side**2)

    def __call__(self, images: Tensor) -> Iterator[Tensor]:
        """Yield the responses in each band of rows."""
        count, _, height, width = images.shape
        spectra = self._vertical_spectra(images)
        strips, tiles_across = spectra.shape[3:5]
        # Taking one vertical frequency at a time keeps the intermediate arrays in the cache.
        filtered = images.new_empty(
            len(spectra), 2 * TILE_STEP, strips * tiles_across * self.filter_count
        )
        for spectrum, factors, out in zip(spectra, self.filter_factors, filtered, strict=True):
            self._filter_horizontally(spectrum, factors, out)

        by_strip = filtered.view(self.tile_side, TILE_STEP, count, strips // count, -1)
        bands = torch.split(by_strip, BAND_ROWS // TILE_STEP, dim=3)
        for top, band in zip(range(0, height, BAND_ROWS), bands, strict=True):
            values = _multiply_each(self.inverse_vertical, band.flatten(2).transpose(0, 1))
            # The axes are the column and the row in a tile, the image, strip, tile and filter.
            values = values.view(TILE_STEP, TILE_STEP, count, -1, tiles_across, self.filter_count)
            responses = values.permute(2, 3, 1, 4, 0, 5).reshape(
                count, -1, tiles_across * TILE_STEP, self.filter_count
            )
            yield responses[:, : height - top, :width].permute(0, 3, 1, 2)

    def _vertical_spectra(self, images: Tensor) -> Tensor:
        """Transform the columns of each strip of tiles, and cut the result into tiles.

        The axes are the frequency, its real or imaginary part, the column in a tile, the strip in
        any of the images, the tile in a strip, and the channel.
        """
        _, channels, height, width = images.shape
        side, margin = self.tile_side, self.filter_side // 2
        right = ceil(width / TILE_STEP) * TILE_STEP - width + margin
        bottom = ceil(height / TILE_STEP) * TILE_STEP - height + margin
        padded = functional.pad(images.permute(0, 2, 3, 1), (0, 0, margin, right, margin, bottom))
        strips = padded.flatten(2).unfold(1, side, TILE_STEP).mT.flatten(0, 1)
        spectra = _multiply_each(self.vertical, strips)
        spectra = spectra.view(len(strips), side // 2, 2, -1, channels)
        return spectra.unfold(3, side, TILE_STEP).permute(1, 2, 5, 0, 3, 4)

    def _filter_horizontally(self, spectrum: Tensor, factors: Tensor, out: Tensor) -> None:
        """Transform one vertical frequency along its rows, filter it, and transform it back."""
        side, channels = self.tile_side, spectrum.shape[-1]
        a_and_b = (self.horizontal @ spectrum.reshape(2 * side, -1)).view(2 * side, -1, channels)
        products = spectrum.new_empty(2 * side, a_and_b.shape[1], self.filter_count)
        torch.bmm(a_and_b[:side] + a_and_b[side:], factors[:side], out=products[:side])
        products[side:] = products[:side]
        products.baddbmm_(a_and_b, factors[side:])
        torch.mm(self.inverse_horizontal, products.flatten(1), out=out)


def _multiply_each(matrix: Tensor, stack: Tensor) -> Tensor:
    """Return `matrix` times each matrix of `stack`."""
    return torch.bmm(matrix.expand(len(stack), -1, -1), stack)


def _tensor(values: NDArray[np.floating]) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
