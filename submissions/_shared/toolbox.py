"""What the Itti-Koch and graph-based models of Harel's toolbox share.

Arrays are planes, or stacks of them: the last two axes are row and column.
"""

from collections.abc import Iterator
from functools import lru_cache
from math import ceil

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from resampling import Matrix, bicubic, blurred

Planes = NDArray[np.float64]
Shape = tuple[int, int]

MIN_SIDE = 128
GABOR_RADIUS = 13
NOISE = 1e-13  # Values that differ by less are a constant map with rounding errors.


def rounded(value: float) -> int:
    return int(value + 0.5)


def large_enough(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The toolbox refuses a side under 128. We stretch that side, and shrink the map back."""
    height, width, _ = image.shape
    if min(height, width) >= MIN_SIDE:
        return image
    zoom = min(MIN_SIDE / min(height, width), max(1024 / max(height, width), 1))
    size = max(ceil(width * zoom), MIN_SIDE), max(ceil(height * zoom), MIN_SIDE)
    return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))


def unit(x: Planes) -> Planes:
    """Each plane stretched to 0..1. A constant one is only clamped."""
    low, high = x.min(axis=(-2, -1), keepdims=True), x.max(axis=(-2, -1), keepdims=True)
    varies = high - low > NOISE
    stretched: Planes = (x - low * varies) / np.where(varies, high - low, 1)
    return stretched.clip(0, 1)


def resize(x: Planes, shape: Shape) -> Planes:
    if x.shape[-2:] == shape:
        return x
    return _resizer(x.shape[-2], shape[0]) @ x @ _resizer(x.shape[-1], shape[1]).T


def fade(x: Planes, border: int) -> Planes:
    border = min(border, x.shape[-2] // 2, x.shape[-1] // 2)
    rows, columns = (
        np.minimum(np.minimum(np.arange(n), np.arange(n)[::-1]) + 1, border + 1) / (border + 1)
        for n in x.shape[-2:]
    )
    faded: Planes = x * np.outer(rows, columns)
    return faded


def finish(total: Planes, blur_share: float, shape: Shape) -> Planes:
    """From the sum on the map grid to a map of the image's shape, from 0 to 1."""
    sigma = blur_share * max(total.shape)
    rows, columns = (_blurrer(side, sigma) for side in total.shape)
    return unit(resize(unit(rows @ unit(fade(total, 4)) @ columns.T), shape))


def as_bytes(saliency: Planes) -> NDArray[np.uint8]:
    return (saliency * 255 + 0.5).astype(np.uint8)


def pyramid(image: NDArray[np.uint8], last_level: int) -> Iterator[Planes]:
    """Red, green, blue and their maximum, from 0 to 1, at level 2 and each one after."""
    red, green, blue = image.transpose(2, 0, 1)
    # The first level's sums are whole numbers below 2^24, so single precision is exact.
    planes = (red, green, blue, np.maximum(np.maximum(red, green), blue))
    x = np.stack([_halve(plane.astype(np.float32)) for plane in planes]) / np.float64(255)
    for _ in range(2, last_level + 1):
        x = _halve(x).astype(np.float64, copy=False) if min(x.shape[1:]) > 10 else x
        yield x


def orientations(intensity: Planes) -> Planes:
    """The Gabor energy at four angles. The two phases are one complex filter's two parts."""
    height, width = intensity.shape
    padded = np.pad(intensity, GABOR_RADIUS, "edge")
    size = _fast_length(len(padded)), _fast_length(padded.shape[1])
    responses = np.fft.ifft2(np.fft.fft2(padded, size) * _gabor_spectra(size))
    valid = responses[:, 2 * GABOR_RADIUS :, 2 * GABOR_RADIUS :][:, :height, :width]
    return fade(np.abs(valid.real) + np.abs(valid.imag), GABOR_RADIUS)


def _halve(x: NDArray[np.floating]) -> NDArray[np.floating]:
    """Taps that fall outside are dropped, and the rest weigh more."""
    rows, columns = (_binomial(np.ones((side, 1))) for side in x.shape[-2:])
    halved = _binomial(_binomial(x).swapaxes(-2, -1)).swapaxes(-2, -1)
    return np.asarray(halved / (rows * columns.T))


def _binomial(x: NDArray[np.floating]) -> NDArray[np.floating]:
    """Output row j sums the rows 2j - 2 to 2j + 3 with weights 1, 5, 10, 10, 5, 1."""
    *stack, height, width = x.shape
    padded = np.zeros((*stack, height + 4, width), x.dtype)
    padded[..., 2:-2, :] = x
    a, b, c, d, e, f = (padded[..., tap : tap + height // 2 * 2 - 1 : 2, :] for tap in range(6))
    total: NDArray[np.floating] = 5 * (2 * (c + d) + b + e) + a + f
    return total


def _fast_length(length: int) -> int:
    """The next that has only small factors."""
    return min(
        base << max(0, (ceil(length / base) - 1).bit_length()) for base in (2, 3, 5, 7, 9, 15)
    )


@lru_cache(maxsize=8)
def _gabor_spectra(size: Shape) -> NDArray[np.complex128]:
    r, c = np.ogrid[-GABOR_RADIUS : GABOR_RADIUS + 1, -GABOR_RADIUS : GABOR_RADIUS + 1]
    theta = np.radians([0, 45, 90, 135])[:, None, None]
    a, b = r * np.cos(theta) - c * np.sin(theta), r * np.sin(theta) + c * np.cos(theta)
    filters = np.array([np.cos(2 * a + phase) for phase in (0, np.pi / 2)]) * np.exp(
        -(a**2) / 8 - b**2 / 32
    )
    filters -= filters.mean(axis=(2, 3), keepdims=True)
    filters /= np.linalg.norm(filters, axis=(2, 3), keepdims=True)
    return np.fft.fft2(filters[0] + 1j * filters[1], size)


_resizer = lru_cache(maxsize=64)(bicubic)


@lru_cache(maxsize=8)
def _blurrer(length: int, sigma: float) -> Matrix:
    return blurred(np.eye(length), sigma, rounded(2 * sigma), "edge")
