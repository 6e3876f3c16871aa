"""The fixation density: the counts per pixel, blurred with reflected borders and summing to 1."""

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import Fixations, Shape
from harness.scoring.blurring import quick_blur
from harness.scoring.filters import gaussian
from harness.scoring.kernels.gaussians import add_gaussians, sum_gaussians_at

# Adding this many Gaussians over each pixel takes as long as blurring the whole image.
BREAK_EVEN_GAUSSIANS = 100


def fixation_density(
    pixels: NDArray[np.intp], counts: NDArray[np.intp], shape: Shape, sigma_px: float
) -> NDArray[np.float32]:
    """Return the fixation density on an image of this shape.

    `pixels` are the distinct flat indices of the fixated pixels in rising order, and `counts` says
    how often each was fixated.
    """
    height, width = shape
    taps = gaussian(sigma_px)
    mass = counts / counts.sum()
    pixels_per_gaussian = min(len(taps), height) * min(len(taps), width)
    if len(pixels) * pixels_per_gaussian > BREAK_EVEN_GAUSSIANS * height * width:
        unblurred = np.zeros(shape, np.float32)
        unblurred.flat[pixels] = mass
        blurred = quick_blur(unblurred, sigma_px)
        return np.maximum(blurred, 0, out=blurred)
    density = np.empty(shape, np.float32)
    add_gaussians(pixels // width, pixels % width, mass, taps, density)
    return density


def density_at(known: Fixations, wanted: Fixations, sigma_px: float) -> Floats:
    """Return the density of the `known` fixations at each of the `wanted` ones.

    This is quicker than `fixation_density`, because it makes no pass over the whole image.
    """
    height, width = known.shape
    rows, columns = np.divmod(known.pixels(), width)
    target_rows, target_columns = np.divmod(wanted.pixels(), width)
    taps = gaussian(sigma_px)
    sums = sum_gaussians_at(rows, columns, target_rows, target_columns, taps, height, width)
    return sums / len(known)
