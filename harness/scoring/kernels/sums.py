"""Compiled loops for the sums over all pixels that NSS, CC, KL and SIM need.

The formulas use three letters. U is the map stretched to run from 0 to 1, which is
`(values - low) * scale`. P is the map as a distribution that sums to 1, and G is the fixation
density. The loops work on U, so that a map's own scale and offset cost no precision.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.support.compiling import brief_kernel, vector_kernel

EPSILON = 2.2204e-16
"""The constant with which the MIT benchmark keeps KL finite."""

_BITS_OF_SQRT_HALF = 0x3F3504F3
_MANTISSA_BITS = 23


class Line(NamedTuple):
    """The linear function `slope * value + offset`."""

    slope: float
    offset: float


class Overlap(NamedTuple):
    """The sums over all pixels that compare a map with the fixation density."""

    covariation: float
    """The sum of the products of U's and G's deviations from their means."""
    density_variation: float
    """The sum of G's squared deviations from its mean."""
    divergence: float
    """The sum of G ln(G / (P + epsilon)), which is KL."""
    intersection: float
    """The sum of the smaller of P and G, which is SIM."""
    stretched_intersection: float
    """SIM after P and G have each been shifted to a minimum of 0 and scaled to sum to 1 again."""


@vector_kernel
def moments(values: NDArray[Any], low: float, scale: float) -> tuple[float, float]:
    """Return the mean of U, and the sum of its squared deviations from that mean."""
    flat = values.ravel()
    total = 0.0
    for i in range(len(flat)):
        total += (flat[i] - low) * scale
    mean = total / len(flat)
    variation = 0.0
    for i in range(len(flat)):
        variation += ((flat[i] - low) * scale - mean) ** 2
    return mean, variation


@vector_kernel
def overlap(
    values: NDArray[Any],
    low: float,
    scale: float,
    mean: float,
    density: NDArray[np.float32],
    to_distribution: Line,
    to_stretched_map: Line,
) -> Overlap:
    """Return all the sums that compare a map with the fixation density, from a single pass.

    Each row is summed in single precision, which is quick. The rows' sums are added in double
    precision, so that the error does not grow with the image's height.

    Args:
        mean: The mean of U.
        to_distribution: Turns U into P.
        to_stretched_map: Turns U into a distribution whose minimum is 0.
    """
    # A single double among these would turn the whole inner loop into double precision.
    p_slope, p_offset = _in_single_precision(to_distribution)
    map_slope, map_offset = _in_single_precision(to_stretched_map)
    density_slope, density_offset = _in_single_precision(_stretching_line(density))
    u_mean = np.float32(mean)
    g_mean = np.float32(1 / density.size)
    epsilon = np.float32(EPSILON)

    row = np.empty(values.shape[1], np.float32)
    totals = np.zeros(5)
    for y in range(len(values)):
        _stretch(values[y], low, scale, row)
        covariation = variation = divergence = shared = stretched_shared = np.float32(0)
        for x in range(len(row)):
            u, g = row[x], density[y, x]
            p = p_slope * u + p_offset
            covariation += (u - u_mean) * (g - g_mean)
            variation += (g - g_mean) * (g - g_mean)
            # KL's definition adds a second epsilon to the quotient. It is left out, because it
            # changes the whole sum by at most epsilon.
            divergence += g * _log(g / (p + epsilon))
            shared += min(p, g)
            stretched_shared += min(map_slope * u + map_offset, density_slope * g + density_offset)
        for i, total in enumerate((covariation, variation, divergence, shared, stretched_shared)):
            totals[i] += total
    return Overlap(
        covariation=totals[0],
        density_variation=totals[1],
        divergence=totals[2],
        intersection=totals[3],
        stretched_intersection=totals[4],
    )


@vector_kernel
def stretched(values: NDArray[Any], low: float, scale: float) -> NDArray[np.float32]:
    """Return U in single precision."""
    out = np.empty(values.shape, np.float32)
    for y in range(len(values)):
        _stretch(values[y], low, scale, out[y])
    return out


@brief_kernel
def as_distribution(grid: NDArray[np.float32], slope: float, offset: float) -> Floats:
    """Return a linear function of a small grid, cut off at 0 and scaled to sum to 1."""
    mass = np.empty(grid.shape)
    total = 0.0
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            mass[y, x] = max(slope * grid[y, x] + offset, 0.0)
            total += mass[y, x]
    for y in range(grid.shape[0]):
        for x in range(grid.shape[1]):
            mass[y, x] /= total
    return mass


@vector_kernel
def _stretching_line(density: NDArray[np.float32]) -> Line:
    """Return the linear function that shifts G's minimum to 0 and keeps its sum at 1."""
    # G is never negative, so its bits have the order of its values, and a 0 ends the search. A
    # minimum of integers is vectorised, and one of floats is not.
    least_bits = np.int32(np.iinfo(np.int32).max)
    for y in range(len(density)):
        for x in range(density.shape[1]):
            least_bits = min(least_bits, np.float32(density[y, x]).view(np.int32))
        if least_bits <= 0:
            return Line(slope=1.0, offset=0.0)
    minimum = np.float64(np.int32(least_bits).view(np.float32))
    mass_above_minimum = 1 - minimum * density.size
    if mass_above_minimum > 1e-6:
        return Line(slope=1 / mass_above_minimum, offset=-minimum / mass_above_minimum)
    # The density is uniform but for rounding errors, which stretching would magnify.
    return Line(slope=0.0, offset=1 / density.size)


@vector_kernel
def _in_single_precision(line: Line) -> tuple[np.float32, np.float32]:
    return np.float32(line.slope), np.float32(line.offset)


@vector_kernel
def _stretch(row: NDArray[Any], low: float, scale: float, out: NDArray[np.float32]) -> None:
    """Write U for one row of the map into `out`."""
    for x in range(len(row)):
        out[x] = (row[x] - low) * scale


@vector_kernel
def _log(value: np.float32) -> np.float32:
    """Return the natural logarithm, to single precision.

    A call to the library's logarithm would keep the caller's loop from being vectorised, and this
    is plain arithmetic. It is also finite at 0, so that `0 * _log(0)` is 0, as KL needs.
    """
    # Split the value into mantissa * 2**exponent, with the mantissa between sqrt(1/2) and sqrt(2).
    # The casts stop numba from widening the integers to 64 bits.
    bits = np.float32(value).view(np.int32)
    exponent = np.int32(np.int32(bits - _BITS_OF_SQRT_HALF) >> _MANTISSA_BITS)
    mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
    # ln(mantissa) = 2 (z + z**3/3 + z**5/5 + ...). Five terms are enough, since |z| < 0.18.
    z = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
    z_squared = z * z
    series = np.float32(2 / 5) + z_squared * (np.float32(2 / 7) + z_squared * np.float32(2 / 9))
    series = np.float32(2) + z_squared * (np.float32(2 / 3) + z_squared * series)
    return z * series + np.float32(exponent) * np.float32(np.log(2))
