"""Cross-correlation with a bank of filters, directly or through a tiled Fourier transform.

Arrays are row, column, channel. Both ways give their result a few filters at a time, so that what
follows finds it in the CPU's cache.
"""

from collections.abc import Iterator

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional


class DirectBank:
    """`conv2d`: best for few input channels, and on a GPU."""

    def __init__(self, filters: NDArray[np.float64], device: str, chunk: int) -> None:
        weights = torch.tensor(filters, dtype=torch.float32, device=device)
        self.chunks = torch.split(weights.permute(0, 3, 1, 2), chunk)

    def __call__(self, x: Tensor) -> Iterator[Tensor]:
        planes = x[None].permute(0, 3, 1, 2)
        for weights in self.chunks:
            yield functional.conv2d(planes, weights, padding="same")[0].permute(1, 2, 0)


class FourierBank:
    """Overlapping tiles are transformed, multiplied by the filters' spectra and transformed back.

    Every step is a real matrix product, which a CPU runs much faster than small FFTs. The
    frequencies lie half a bin off the usual ones, so that n real samples have exactly n/2 complex
    ones; that negates only the wrapped-around outputs, which are not used. A complex product is
    three real ones (Gauss's way), whose sums and differences the transforms absorb.
    """

    def __init__(self, filters: NDArray[np.float64], tile: int, chunk: int) -> None:
        self.side = filters.shape[1]
        self.tile = tile
        self.valid = tile - self.side + 1
        wave = np.exp(-2j * np.pi * np.outer(np.arange(tile) + 0.5, np.arange(tile)) / tile)
        half = wave[: tile // 2]

        self.forward_rows = _tensor(np.stack([half.real, half.imag], 1).reshape(tile, tile))
        of_parts = np.hstack([wave, 1j * wave])
        planes = [of_parts.real + of_parts.imag, of_parts.real, of_parts.imag]
        self.forward_columns = _tensor(np.stack(planes, 1).reshape(3 * tile, 2 * tile))

        # With x = a + bi and w = c + di, xw = (1 + i) (a + b) c + i a (d - c) - b (c + d).
        taps = np.einsum("uy,vx->uvyx", half[:, : self.side], wave[:, : self.side]).conj()
        taps = np.stack([taps.real, taps.imag - taps.real, taps.real + taps.imag], 2)
        to_spectra = _tensor(taps.reshape(-1, self.side**2))
        self.spectra = [
            torch.tensordot(to_spectra, weights.flatten(1, 2).permute(1, 2, 0), 1)
            for weights in torch.split(_tensor(filters), chunk)
        ]
        back = np.kron(wave[:, : self.valid].T.conj(), [1 + 1j, 1j, -1])
        self.back_columns = _tensor(np.vstack([back.real, back.imag]))
        back = np.kron(half[:, : self.valid].T.conj(), [1, 1j])
        self.back_rows = _tensor(back.real * 2 / tile**2)

    def __call__(self, x: Tensor) -> Iterator[Tensor]:
        height, width, channels = x.shape
        tile, valid, margin = self.tile, self.valid, self.side // 2
        down, across = -(-height // valid), -(-width // valid)
        right, below = across * valid - width + margin, down * valid - height + margin
        padded = functional.pad(x, (0, 0, margin, right, margin, below))
        tiles = padded.unfold(0, tile, valid).unfold(1, tile, valid).permute(3, 4, 0, 1, 2)

        spectrum = self.forward_rows @ tiles.reshape(tile, -1)
        spectrum = _each(self.forward_columns, spectrum.view(tile // 2, 2 * tile, -1))
        spectrum = spectrum.view(-1, down * across, channels)
        for filters in self.spectra:
            y = _each(self.back_columns, torch.bmm(spectrum, filters).view(tile // 2, 3 * tile, -1))
            y = (self.back_rows @ y.view(tile, -1)).view(valid, valid, down, across, -1)
            yield y.permute(2, 0, 3, 1, 4).reshape(down * valid, across * valid, -1)[
                :height, :width
            ]


def _each(matrix: Tensor, stack: Tensor) -> Tensor:
    return torch.bmm(matrix.expand(len(stack), -1, -1), stack)


def _tensor(values: NDArray[np.floating]) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
