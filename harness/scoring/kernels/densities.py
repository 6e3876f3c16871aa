"""Compiled loops over the pixels of predicted densities. Each saves several of NumPy's passes."""

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import SMALLEST_PROBABILITY, Floats
from harness.support.compiling import kernel

Image = NDArray[np.floating]

# A larger ratio would be infinite in single precision.
LARGEST_RATIO = 1e38


@kernel
def scale_and_add(values: Image, factor: float, addend: Image) -> None:
    """Multiply `values` by `factor`, and add another image to them."""
    single = np.float32(factor)
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            values[y, x] = values[y, x] * single + addend[y, x]


@kernel
def add_term(density: Image, largest: Floats, rest: Floats) -> None:
    """Add a density to a sum that keeps each pixel's `largest` term apart from the `rest`."""
    for y in range(density.shape[0]):
        for x in range(density.shape[1]):
            rest[y, x] += min(density[y, x], largest[y, x])
            largest[y, x] = max(density[y, x], largest[y, x])


@kernel
def mean_of_others(own: Image, largest: Floats, rest: Floats, others: int) -> Floats:
    """Return the mean of such a sum's other terms than `own`, of which there are `others`."""
    mean = np.empty(own.shape)
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            mean[y, x] = _mean_of_others(own[y, x], largest[y, x], rest[y, x], others)
    return mean


@kernel
def ratio_to_others(own: Image, largest: Floats, rest: Floats, others: int) -> NDArray[np.float32]:
    """Return the `ratio` of a density to its `mean_of_others`, without storing that mean."""
    ratios = np.empty(own.shape, np.float32)
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            mean = _mean_of_others(own[y, x], largest[y, x], rest[y, x], others)
            ratios[y, x] = _ratio(own[y, x], mean)
    return ratios


@kernel
def ratio(density: Image, mean: Image) -> NDArray[np.float32]:
    """Return one density divided by another, in single precision so that equal ratios tie."""
    ratios = np.empty(density.shape, np.float32)
    for y in range(density.shape[0]):
        for x in range(density.shape[1]):
            ratios[y, x] = _ratio(density[y, x], mean[y, x])
    return ratios


@kernel
def enlarge_down(logs: Image, out: Image) -> None:
    """Fill `out` with the rows of `logs`, interpolated linearly with the rows' centres aligned.

    A pixel is impossible where the old pixel that it lies in is. Interpolating towards minus
    infinity would also wipe out the possible pixels beside it, so their values are held level.
    """
    last = len(logs) - 1
    offset = np.empty(1, out.dtype)
    for y in range(len(out)):
        centre = min(max((y + 0.5) * len(logs) / len(out) - 0.5, 0), last)
        nearest = int(centre + 0.5)
        near, far = logs[nearest], logs[nearest + int(np.sign(centre - nearest))]
        # Going through an array gives the weight the precision of the image.
        offset[0] = abs(centre - nearest)
        weight = offset[0]
        for x in range(len(near)):
            rise = far[x] - near[x]
            out[y, x] = near[x] + weight * rise if abs(rise) < np.float32(np.inf) else near[x]


@kernel
def _mean_of_others(own: float, largest: float, rest: float, others: int) -> float:
    return ((largest - own) + rest) * (1 / others)


@kernel
def _ratio(density: float, mean: float) -> float:
    quotient = max(density, SMALLEST_PROBABILITY) / max(mean, SMALLEST_PROBABILITY)
    return min(quotient, LARGEST_RATIO)
