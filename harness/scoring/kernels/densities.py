"""Compiled loops over the pixels of predicted densities. Each saves several of NumPy's passes.

They fill images that their callers allocate. NumPy asks the system for huge pages and numba does
not, so numba's large arrays would cause many more page faults.
"""

import math

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import SMALLEST_PROBABILITY, Floats
from harness.support.compiling import kernel, vector_kernel

Image = NDArray[np.floating]

# A larger ratio would be infinite in single precision.
LARGEST_RATIO = 1e38

# The first is ln 2 to so few bits that its small multiples are exact. The second is the remainder.
_LN_2_HEAD = np.float32(355 / 512)
_LN_2_TAIL = np.float32(math.log(2) - 355 / 512)
_TAYLOR_SERIES = tuple(np.float32(1 / math.factorial(power)) for power in range(7, -1, -1))


@kernel
def exponentiate(logs: Image, out: Image) -> None:
    """Fill `out` with the exponentials of single-precision values above -87, faster than NumPy.

    Values above 88 are taken for 88, since their exponentials could be infinite.
    """
    for y in range(logs.shape[0]):
        for x in range(logs.shape[1]):
            # exp(value) = 2**power * exp(rest), where the rest is at most ln(2) / 2 in size.
            value = logs[y, x] if logs[y, x] < np.float32(88) else np.float32(88)
            power = np.rint(value * np.float32(1 / math.log(2)))
            rest = value - power * _LN_2_HEAD - power * _LN_2_TAIL
            series = np.float32(0)
            for coefficient in _TAYLOR_SERIES:
                series = series * rest + coefficient
            # A float's exponent is stored above its 23 bits of mantissa, with 127 added.
            out[y, x] = series * np.int32(np.int32(power + np.float32(127)) << 23).view(np.float32)


@vector_kernel
def add_interpolated_rows(
    rows: Image, first_rows: NDArray[np.intp], weights: Image, out: Image
) -> None:
    """Add to each row of `out` a weighted sum of eight rows, from its first row on."""
    for y in range(out.shape[0]):
        near = rows[first_rows[y] : first_rows[y] + 8]
        a, b, c, d, e, f, g, h = weights[y]
        for x in range(out.shape[1]):
            upper = a * near[0, x] + b * near[1, x] + c * near[2, x] + d * near[3, x]
            lower = e * near[4, x] + f * near[5, x] + g * near[6, x] + h * near[7, x]
            out[y, x] += upper + lower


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
def mean_of_others(own: Image, largest: Floats, rest: Floats, others: int, out: Floats) -> None:
    """Fill `out` with the mean of such a sum's `others`, which are its terms besides `own`."""
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            out[y, x] = _mean_of_others(own[y, x], largest[y, x], rest[y, x], others)


@kernel
def ratio_to_others(own: Image, largest: Floats, rest: Floats, others: int, out: Image) -> None:
    """Fill `out` with the `ratio` of a density to its `mean_of_others`, which is not stored."""
    for y in range(own.shape[0]):
        for x in range(own.shape[1]):
            mean = _mean_of_others(own[y, x], largest[y, x], rest[y, x], others)
            out[y, x] = _ratio(own[y, x], mean)


@kernel
def ratio(density: Image, mean: Image, out: Image) -> None:
    """Fill `out` with one density divided by another."""
    for y in range(density.shape[0]):
        for x in range(density.shape[1]):
            out[y, x] = _ratio(density[y, x], mean[y, x])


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
