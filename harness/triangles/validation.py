"""This module tests what the triangle model says about a bar's length against people's answers.

Each predictor of a reading's absolute error has one parameter. It is fitted by least squares to
half of the readers, and scored on the other half. A score is pooled over many random splits, and
its interval comes from doing all of that again for resamples of the readers.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.readings import Readings
from harness.support.errors import HarnessError
from harness.triangles.rice import bias, expected_error

MIN_READERS = 6
RESAMPLES = 2000
SPLITS = 1000
SPLITS_PER_RESAMPLE = 10
LENGTH_GROUPS = 3
# A fit chooses among these multiples of a first guess, which are half a per cent apart.
PARAMETER_GRID = np.geomspace(0.1, 10, 1001)
# The Rice error is tabulated for these ratios of length to sigma. It is constant beyond them.
RATIO_GRID = np.geomspace(0.01, 1000, 1001)

TRIANGLE, CONSTANT, CONSTANT_IN_UNITS = "triangle", "constant_px", "constant_units"


class Estimate(NamedTuple):
    """This is a value with its 95% bootstrap interval over readers, which is NaN without one."""

    value: float
    low: float
    high: float


class PredictorScore(NamedTuple):
    """This says how well one predictor foresees the absolute errors of readers it has not seen.

    Attributes:
        predictor: "triangle", "constant_px" or "constant_units".
        parameter: The fit to all readers. It is the spread at each landmark in pixels, or the
            constant error in pixels or in the data's units.
        rms_px: The root mean square of the differences between predicted and observed errors.
        gain_px: The `rms_px` of the constant error in pixels, minus this predictor's.
    """

    predictor: str
    parameter: Estimate
    rms_px: Estimate
    gain_px: Estimate


class LengthGroup(NamedTuple):
    """These are the mean errors on bars of similar length, or their differences between two groups.

    The predictions are those of the triangle model, with the spread that fits all readers.
    """

    lengths: str
    readings: int
    observed_bias_px: Estimate
    predicted_bias_px: float
    observed_error_px: Estimate
    predicted_error_px: float


class Validation(NamedTuple):
    """This holds the results of `validate`."""

    readers: int
    readings: int
    scores: list[PredictorScore]
    groups: list[LengthGroup]


class _Losses(NamedTuple):
    """These are a predictor's summed squared misses for each reader (row) and parameter value."""

    parameters: Floats
    by_reader: Floats


def validate(readings: Readings, resamples: int = RESAMPLES) -> Validation:
    """Compare the triangle model with constant errors, and with the answers on bars of each length.

    The intervals come from `resamples` seeded bootstrap resamples of the readers.
    """
    # The readers are numbered as they first appear, so that renaming them changes no resample.
    numbers: dict[str, int] = {}
    reader_of = np.array([numbers.setdefault(name, len(numbers)) for name in readings.reader])
    readers = len(numbers)
    if readers < MIN_READERS:
        raise HarnessError(
            f"The test needs answers by at least {MIN_READERS} readers, and there are {readers}."
        )
    if np.ptp(readings.length_px) < 1:
        raise HarnessError("All the bars have one length, so its effect cannot be tested.")
    if not readings.excess_px.any():
        raise HarnessError("Every answer equals its bar's value, so there is no error to predict.")

    random = np.random.default_rng(0)
    # A row says how often each reader counts. The first row stands for the readers as they are.
    times_drawn = random.multinomial(readers, [1 / readers] * readers, resamples)
    weights = np.vstack([np.ones(readers), times_drawn])
    scores = _scores(_losses(readings, reader_of), np.bincount(reader_of), weights, random)
    sigma = math.sqrt(2) * scores[0].parameter.value
    groups = _length_groups(readings, reader_of, weights, sigma)
    return Validation(readers=readers, readings=len(reader_of), scores=scores, groups=groups)


def _losses(readings: Readings, reader_of: NDArray[np.intp]) -> dict[str, _Losses]:
    """Return the losses of each predictor, with the triangle model first."""
    errors = np.abs(readings.excess_px)
    lengths, length_of = np.unique(readings.length_px, return_inverse=True)
    rice_errors = [expected_error(ratio, sigma=1) for ratio in RATIO_GRID]
    px_per_unit = 1 / readings.units_per_px

    def triangle(spread: float) -> Floats:
        sigma = math.sqrt(2) * spread
        return np.asarray(sigma * np.interp(lengths / sigma, RATIO_GRID, rice_errors))[length_of]

    def tabulate(predict: Callable[[float], Floats | float], first_guess: float) -> _Losses:
        parameters = first_guess * PARAMETER_GRID
        sums = [np.bincount(reader_of, (predict(value) - errors) ** 2) for value in parameters]
        return _Losses(parameters, np.column_stack(sums))

    error_units = float(errors @ px_per_unit / (px_per_unit @ px_per_unit))
    return {
        # On a long bar, the expected error is the spread times 2 / sqrt(pi).
        TRIANGLE: tabulate(triangle, errors.mean() * math.sqrt(math.pi) / 2),
        CONSTANT: tabulate(lambda error: error, errors.mean()),
        CONSTANT_IN_UNITS: tabulate(lambda error: error * px_per_unit, error_units),
    }


def _scores(
    losses: dict[str, _Losses],
    counts: NDArray[np.intp],
    weights: Floats,
    random: np.random.Generator,
) -> list[PredictorScore]:
    """Score the predictors. `counts` holds the number of each reader's readings."""
    rms: dict[str, list[float]] = {name: [] for name in losses}
    for row, own_weights in enumerate(weights):
        fitted, scored = _halves(own_weights, SPLITS_PER_RESAMPLE if row else SPLITS, random)
        scored_readings = (scored @ counts).sum()
        for name, (_, by_reader) in losses.items():
            best = (fitted @ by_reader).argmin(axis=1)
            loss = (scored * by_reader[:, best].T).sum()
            rms[name].append(math.sqrt(loss / scored_readings) if scored_readings else math.nan)
    return [
        PredictorScore(
            predictor=name,
            parameter=_estimate(parameters[(weights @ by_reader).argmin(axis=1)]),
            rms_px=_estimate(np.array(rms[name])),
            gain_px=_estimate(np.subtract(rms[CONSTANT], rms[name])),
        )
        for name, (parameters, by_reader) in losses.items()
    ]


def _halves(weights: Floats, splits: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    """Return rows of the readers' weights to fit on, and the matching rows to score on.

    Each split is used in both directions. All copies of a resampled reader stay in one half, so
    nobody is predicted from their own answers.
    """
    alternating = np.tile(np.arange(len(weights)) % 2 == 0, (splits, 1))
    is_in_first = random.permuted(alternating, axis=1)
    is_fitted = np.vstack([is_in_first, ~is_in_first])
    fitted, scored = weights * is_fitted, weights * ~is_fitted
    has_both = fitted.any(axis=1) & scored.any(axis=1)
    return fitted[has_both], scored[has_both]


def _length_groups(
    readings: Readings, reader_of: NDArray[np.intp], weights: Floats, sigma: float
) -> list[LengthGroup]:
    """Return the groups from the shortest bars to the longest, and then the first minus the last.

    The groups have equally many distinct lengths. `sigma` is the spread of the whole edge.
    """
    lengths, length_of = np.unique(readings.length_px.round(1), return_inverse=True)
    predicted = np.array([[bias(h, sigma), expected_error(h, sigma)] for h in lengths])[length_of]

    def means(members: NDArray[np.bool_]) -> Floats:
        """Return the members' mean signed (row 0) and absolute (row 1) excess in each resample."""
        excess = readings.excess_px * members
        sums = np.array([np.bincount(reader_of, values) for values in (excess, np.abs(excess))])
        with np.errstate(invalid="ignore"):  # A resample may have no reader of these bars.
            return np.asarray(sums @ weights.T / (weights @ np.bincount(reader_of, members)))

    def group(label: str, count: int, observed: Floats, prediction: Floats) -> LengthGroup:
        return LengthGroup(
            lengths=label,
            readings=count,
            observed_bias_px=_estimate(observed[0]),
            predicted_bias_px=float(prediction[0]),
            observed_error_px=_estimate(observed[1]),
            predicted_error_px=float(prediction[1]),
        )

    groups, memberships = [], []
    for part in np.array_split(np.arange(len(lengths)), min(LENGTH_GROUPS, len(lengths))):
        members = np.isin(length_of, part)
        label = f"{lengths[part[0]]:.0f} to {lengths[part[-1]]:.0f} px"
        groups.append(group(label, int(members.sum()), means(members), predicted[members].mean(0)))
        memberships.append(members)
    shortest, longest = memberships[0], memberships[-1]
    difference = group(
        label="shortest minus longest",
        count=int((shortest | longest).sum()),
        observed=means(shortest) - means(longest),
        prediction=predicted[shortest].mean(0) - predicted[longest].mean(0),
    )
    return [*groups, difference]


def _estimate(values: Floats) -> Estimate:
    """Return the first value, with the interval of the others, which come from the resamples."""
    resampled = values[1:][~np.isnan(values[1:])]
    low, high = np.percentile(resampled, [2.5, 97.5]) if len(resampled) else (math.nan, math.nan)
    return Estimate(value=float(values[0]), low=float(low), high=float(high))
