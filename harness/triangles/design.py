"""This module tells chart designers how far off their bars will be read, without any fixations."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from scipy.optimize import brentq

from harness.core.bars import Bar
from harness.support.errors import HarnessError
from harness.triangles.rice import edge_errors, expected_error

# `harness readings` fits this spread to the answers that Correll, Bertini and Franconeri (CHI 2020)
# collected on charts of 400 by 300 pixels. docs/triangles.md has the fit and its limits.
DEFAULT_SPREAD_PX = 12.5


class ExpectedErrors(NamedTuple):
    """These are the errors to expect when a bar is read.

    The fields that end in `_units` give an error in the units of the chart's data. They are NaN if
    the bar has no `units_per_px`.

    Attributes:
        bar: The bar's name.
        length_px: The bar's true length h.
        bias_px: E[D] - h, by how much the seen length D exceeds the true one on average.
        error_px: E|D - h|, the expected absolute error of the length.
        error_share: That error as a share of the length.
        ruler_error_px: The expected absolute error of the point on the ruler, along the scale.
        gaze_error_px: d tan(theta), the error from tracing a line from the tip to the ruler at a
            slant theta. It grows with the distance d to the ruler.
    """

    bar: str
    length_px: float
    bias_px: float
    error_px: float
    error_share: float
    error_units: float
    ruler_error_px: float
    ruler_error_units: float
    gaze_error_px: float
    gaze_error_units: float


def expected_errors(
    bars: Iterable[Bar], sigma_px: float = DEFAULT_SPREAD_PX, gaze_angle_deg: float = 1.0
) -> list[ExpectedErrors]:
    """Predict how far off each bar will be read, for an assumed scatter of the fixations.

    Args:
        bars: The bars, for example from `bars_from_matplotlib`.
        sigma_px: The standard deviation of the fixations around each landmark, along either axis.
            The default fits the errors of 21 people who read bars of 50 to 206 pixels against a
            scale that was labelled only at its ends (Correll, Bertini and Franconeri, CHI 2020).
        gaze_angle_deg: The slant at which readers trace a line from the tip to the ruler.

    Returns:
        One named tuple for each bar, in order. It has the bar's name (`bar`) and `length_px`; the
        length's `bias_px`, `error_px`, `error_share` and `error_units`; the error along the scale
        (`ruler_error_px`, `ruler_error_units`); and the error from the slant (`gaze_error_px`,
        `gaze_error_units`). Values in units are NaN for a bar without `units_per_px`.

    Raises:
        HarnessError: The spread is not a finite number above 0, or the angle is not at least 0 and
            under 90 degrees.
    """
    if not 0 <= gaze_angle_deg < 90:
        raise HarnessError("The gaze angle must be at least 0 and under 90 degrees.")
    _check_spread(sigma_px)
    return [_expected_errors_of(bar, sigma_px, gaze_angle_deg) for bar in bars]


def shortest_bar(sigma_px: float = DEFAULT_SPREAD_PX, max_error_share: float = 0.05) -> float:
    """Find how long a bar must be for its expected error to stay within a share of its length.

    Args:
        sigma_px: The standard deviation of the fixations around the base and around the tip. The
            default is that of `expected_errors`.
        max_error_share: The largest acceptable share, such as 0.05 for 5%.

    Returns:
        The least length in pixels whose expected absolute error is at most that share of it.

    Raises:
        HarnessError: An argument is not a finite number above 0.
    """
    _check_spread(sigma_px)
    if not 0 < max_error_share < math.inf:
        raise HarnessError("The share must be above 0, such as 0.05 for 5%.")

    def excess_error(length_in_sigmas: float) -> float:
        return expected_error(length_in_sigmas, sigma=1) - max_error_share * length_in_sigmas

    # The expected error is always under two sigmas, so the root lies below this upper bound.
    length_in_sigmas = float(brentq(excess_error, 0, 2 / max_error_share))
    edge_sigma_px = math.sqrt(2) * sigma_px
    return edge_sigma_px * length_in_sigmas


def _expected_errors_of(bar: Bar, sigma_px: float, gaze_angle_deg: float) -> ExpectedErrors:
    errors = edge_errors(bar.length_px, base=sigma_px, tip=sigma_px, ruler=sigma_px)
    gaze_error_px = bar.ruler_distance_px * math.tan(math.radians(gaze_angle_deg))
    return ExpectedErrors(
        bar=bar.name,
        length_px=bar.length_px,
        bias_px=errors.bias_px,
        error_px=errors.error_px,
        error_share=errors.error_px / bar.length_px,
        error_units=bar.in_units(errors.error_px),
        ruler_error_px=errors.ruler_error_px,
        ruler_error_units=bar.in_units(errors.ruler_error_px),
        gaze_error_px=gaze_error_px,
        gaze_error_units=bar.in_units(gaze_error_px),
    )


def _check_spread(sigma_px: float) -> None:
    if not 0 < sigma_px < math.inf:
        raise HarnessError("The spread must be a number of pixels above 0.")
