"""This module computes how far off the length of a triangle's edge is seen.

If both ends of an edge of true length h are seen with round Gaussian scatter, the seen length D has
a Rice distribution. `sigma` is the spread of the whole edge, which is the square root of the sum of
the variances at its two ends.
"""

import math
from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
from scipy.special import i0e, i1e

from harness.core.arrays import Floats
from harness.support.errors import HarnessError

# For an edge that is longer than this many sigmas, subtracting h from E[D] would lose the digits of
# the bias, so the bias comes from its asymptotic series.
MAX_CLOSED_FORM_SIGMAS = 12
# The density of D is negligible more than this many sigmas below h.
MAX_SHORTFALL_SIGMAS = 10
_QUADRATURE_NODES, _QUADRATURE_WEIGHTS = np.polynomial.legendre.leggauss(64)


class EdgeErrors(NamedTuple):
    """These are the predicted errors of reading a bar. Each is NaN if a spread that it needs is.

    Attributes:
        bias_px: E[D] - h, by how much the seen length D exceeds the true length h on average.
        error_px: E|D - h|, the expected absolute error of the length.
        ruler_error_px: The expected absolute error of the point on the ruler, along the scale.
    """

    bias_px: float
    error_px: float
    ruler_error_px: float


class FittedErrors(EdgeErrors):
    """These are the `EdgeErrors` of fitted clusters, which also say why any of them is NaN.

    Attributes:
        why_no_cluster: A sentence for each landmark without a cluster, by the landmark's name. It
            is not one of the tuple's fields, so the three errors still unpack and compute as such.
    """

    why_no_cluster: Mapping[str, str] = MappingProxyType({})

    def __repr__(self) -> str:
        fields = [f"{name}={value!r}" for name, value in self._asdict().items()]
        if self.why_no_cluster:
            fields.append(f"why_no_cluster={self.why_no_cluster!r}")
        return f"FittedErrors({', '.join(fields)})"


def fitted_errors(
    length: float, spreads: Floats, why_no_cluster: Mapping[str, str]
) -> FittedErrors:
    """Return the errors that three fitted spreads predict, with the reasons for missing ones."""
    errors = FittedErrors(*edge_errors(length, *spreads))
    errors.why_no_cluster = why_no_cluster
    return errors


def edge_errors(length: float, base: float, tip: float, ruler: float) -> EdgeErrors:
    """Predict the errors of reading a bar from its length and the spreads of its three clusters.

    A spread is the standard deviation of a cluster along either axis, or NaN for no cluster.

    Args:
        length: The bar's true length in pixels.
        base: The spread of the fixations at the bar's base, in pixels.
        tip: The spread at the bar's tip.
        ruler: The spread at the point on the ruler that is level with the tip.

    Returns:
        A named tuple of `bias_px` and `error_px`, which are those of the length and need `base` and
        `tip`, and `ruler_error_px`, which is the error along the scale and needs `tip` and `ruler`.

    Raises:
        HarnessError: The length is negative.
    """
    sigma = math.hypot(base, tip)
    return EdgeErrors(
        bias_px=bias(length, sigma),
        error_px=expected_error(length, sigma),
        ruler_error_px=math.sqrt(2 / math.pi) * math.hypot(tip, ruler),
    )


def bias(length: float, sigma: float) -> float:
    """Return E[D] - h for an edge of true length h and spread `sigma`."""
    if length < 0 or sigma < 0:
        raise HarnessError("A length and a spread cannot be negative.")
    if sigma == 0:
        return 0.0
    ratio = length / sigma
    if ratio > MAX_CLOSED_FORM_SIGMAS:
        k = np.arange(1, 25)
        terms = np.cumprod((k - 1.5) ** 2 / k * 2 / ratio**2)
        return length * float(terms.sum())
    # The exponentially scaled Bessel functions do not overflow, as the plain ones would.
    t = ratio**2 / 4
    mean = sigma * math.sqrt(math.pi / 2) * ((1 + 2 * t) * i0e(t) + 2 * t * i1e(t))
    return float(mean - length)


def expected_error(length: float, sigma: float) -> float:
    """Return E|D - h| for an edge of true length h and spread `sigma`.

    It equals the bias plus twice the expected shortfall E[max(h - D, 0)], which is integrated by
    Gauss-Legendre quadrature in units of `sigma`.
    """
    if sigma == 0:
        return 0.0
    ratio = length / sigma
    half_span = min(ratio, MAX_SHORTFALL_SIGMAS) / 2
    shortfall = half_span * (_QUADRATURE_NODES + 1)
    seen_length = ratio - shortfall
    density = seen_length * np.exp(-(shortfall**2) / 2) * i0e(seen_length * ratio)
    weighted_sum = float(_QUADRATURE_WEIGHTS @ (shortfall * density))
    return bias(length, sigma) + 2 * sigma * half_span * weighted_sum
