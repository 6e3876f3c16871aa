"""The two image filters that scoring uses: a Gaussian blur and MATLAB's resize."""

from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import Shape

if TYPE_CHECKING:
    from harness.scoring.kernels.bands import BandMatrix


@lru_cache(maxsize=16)
def gaussian(sigma_px: float) -> Floats:
    """Return the taps of a one-dimensional Gaussian that is cut at four sigma and sums to 1."""
    radius = int(4 * sigma_px + 0.5)
    taps = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma_px) ** 2)
    return taps / float(taps.sum())


def blur(values: NDArray[np.floating], sigma_px: float) -> NDArray[np.floating]:
    """Return an image without negative values, blurred by a Gaussian with reflected borders.

    Such a blur multiplies each coefficient of the image's cosine transform by a gain, so its cost
    does not grow with sigma.
    """
    from scipy import fft

    taps = gaussian(sigma_px)
    offsets = np.arange(len(taps)) - len(taps) // 2
    spectrum = fft.dctn(values)
    for axis, length in enumerate(values.shape):
        # An image that is reflected at both borders repeats after twice its length.
        period = 2 * length
        wrapped_taps = np.bincount(offsets % period, weights=taps, minlength=period)
        gain = fft.rfft(wrapped_taps).real[:length]
        spectrum *= np.expand_dims(gain.astype(spectrum.dtype), 1 - axis)
    blurred: NDArray[np.floating] = fft.idctn(spectrum, overwrite_x=True)
    # Rounding errors leave small negative values where the result should be 0.
    np.maximum(blurred, 0, out=blurred)
    return blurred


def resize(values: NDArray[Any], shape: Shape, linear: bool = False) -> NDArray[np.floating]:
    """Return the image resized to `shape` as by MATLAB's `imresize`, antialiased when shrinking.

    The filter is bicubic, so the result can overshoot the range of the values, unless `linear`.
    """
    precision = np.result_type(values.dtype, np.float32)
    old_height, old_width = values.shape
    height, width = shape
    rows = _resizing_matrix(old_height, height, linear, precision)
    columns = _resizing_matrix(old_width, width, linear, precision)
    return columns.across(rows.down(np.ascontiguousarray(values, precision)))


@lru_cache(maxsize=16)
def _resizing_matrix(
    old_length: int, new_length: int, linear: bool, precision: np.dtype[Any]
) -> "BandMatrix":
    """Return the weight of each old pixel (a column) in each new pixel (a row), along one axis."""
    # Leaderboards import this module, and would take twice as long if it imported numba.
    from harness.scoring.kernels.bands import BandMatrix

    zoom = new_length / old_length
    # The filter reaches two pixels each way. To antialias, shrinking widens it by 1 / zoom.
    filter_scale = min(zoom, 1)
    centres = ((np.arange(new_length) + 0.5) / zoom - 0.5)[:, None]
    first_pixels = np.floor(centres - 2 / filter_scale).astype(np.intp)
    old_pixels = first_pixels + np.arange(int(4 / filter_scale) + 3)
    distances = np.abs(filter_scale * (centres - old_pixels))
    weights = np.maximum(1 - distances, 0) if linear else _cubic(distances)
    weights /= weights.sum(axis=1, keepdims=True)
    return BandMatrix(first_pixels[:, 0], weights, old_length, precision)


def _cubic(t: Floats) -> Floats:
    """Return the weights of Keys's cubic filter, with a = -0.5, at the distances `t`."""
    near = (1.5 * t - 2.5) * t**2 + 1
    far = ((2.5 - 0.5 * t) * t - 4) * t + 2
    return np.select([t <= 1, t <= 2], [near, far])
