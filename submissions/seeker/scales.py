"""This module finds a chart's scales: rows or columns of numbers, placed by their values."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from texts import FIRST_YEAR, LAST_YEAR, Text, X, Y

Floats = NDArray[np.float64]

MIN_TICKS = 3
SHORT_YEAR = re.compile(r"'\d\d|0\d")
TICK_TOLERANCE = 0.2  # A tick may be out of place by this share of the step between ticks.


@dataclass(frozen=True)
class Scale:
    """A scale turns values into positions along `X` or `Y`."""

    axis: int
    ticks: tuple[Text, ...]
    """These are in the order of their values."""
    values: tuple[float, ...]
    is_logarithmic: bool
    is_time: bool
    """This says whether its values are years."""

    @property
    def positions(self) -> list[float]:
        """Return where the ticks are along the axis."""
        return [tick.box.centre[self.axis] for tick in self.ticks]

    @property
    def step_px(self) -> float:
        """Return the usual distance from one tick to the next."""
        return float(np.median(np.abs(np.diff(self.positions))))

    @property
    def offset(self) -> float:
        """Return where the ticks are across the axis."""
        return float(np.median([tick.box.centre[1 - self.axis] for tick in self.ticks]))

    @property
    def zero(self) -> float:
        """Return where bars start, which is at 0, or else at the first tick."""
        position = self.position(0)
        return self.positions[0] if position is None else position

    def position(self, value: float) -> float | None:
        """Return where a value lies, or None if the scale does not cover it."""
        if self.is_logarithmic and value <= 0:
            return None
        transform = np.log if self.is_logarithmic else np.asarray
        line = np.polyfit(transform(self.values), self.positions, 1)
        position = float(np.polyval(line, transform(value)))
        return position if self.covers(position) else None

    def covers(self, position: float) -> bool:
        """Return whether a position is among the ticks, or about one step beyond them."""
        reach = 1.2 * self.step_px
        return min(self.positions) - reach <= position <= max(self.positions) + reach

    def rise(self, along: Floats | float | NDArray[np.intp]) -> Floats:
        """Return how far positions are from the first tick, towards the higher values."""
        first, *_, last = self.positions
        return np.asarray((along - first) * np.sign(last - first))

    def points(self, along: Floats) -> Floats:
        """Return the x and y of positions on the line of its ticks."""
        points = np.column_stack(np.broadcast_arrays(along, self.offset))
        return points if self.axis == X else points[:, ::-1]


def find_scales(texts: Sequence[Text]) -> list[Scale]:
    """Return the scales among a chart's texts. No text belongs to two."""
    numbers = [text for text in texts if text.value is not None]
    candidates = []
    for axis in (X, Y):
        lines = {_numbers_in_line(number, numbers, axis): None for number in numbers}
        for line in lines:
            candidates += _scales_in_line(line, axis)
    scales: list[Scale] = []
    taken: set[Text] = set()
    for scale in sorted(candidates, key=lambda scale: -len(scale.ticks)):
        if taken.isdisjoint(scale.ticks):
            scales.append(scale)
            taken.update(scale.ticks)
    return scales


def _numbers_in_line(number: Text, numbers: Sequence[Text], axis: int) -> tuple[Text, ...]:
    """Return the numbers in the same row or column, from the left or from the top."""
    tolerance = 0.4 * number.height
    line = [other for other in numbers if number.box.is_aligned(other.box, axis, tolerance)]
    return tuple(sorted(line, key=lambda other: other.box.centre[axis]))


def _scales_in_line(line: Sequence[Text], axis: int) -> list[Scale]:
    """Return every scale that two nearby numbers of a row or column are part of."""
    if len(line) < MIN_TICKS:
        return []
    positions = np.array([text.box.centre[axis] for text in line])
    scales = []
    for values, is_logarithmic in _readings(line, axis):
        levels = np.log(values) if is_logarithmic else values
        for first in range(len(line) - 1):
            chosen = _on_one_line(positions, levels, first)
            chosen = chosen[np.argsort(values[chosen])]
            ticks = tuple(line[index] for index in chosen)
            tick_values = tuple(values[chosen].tolist())
            scale = Scale(axis, ticks, tick_values, is_logarithmic, _are_years(ticks, tick_values))
            if len(ticks) >= MIN_TICKS and _is_plausible(scale):
                scales.append(scale)
    return scales


def _readings(line: Sequence[Text], axis: int) -> Iterator[tuple[Floats, bool]]:
    """Yield the values that a line's numbers may stand for, and whether they are log-spaced."""
    written = np.array([text.value for text in line], dtype=float)
    years = _with_full_years(line, written)
    if (years != written).any():
        yield years, False
    yield written, False
    if (written > 0).all():
        yield written, True
    if (written < 0).any():
        # A tick mark before a number is often read as a minus sign.
        yield np.abs(written), False
    if 0 in written[1:-1]:
        # Some publishers print no sign on the ticks below zero.
        sides = np.sign(np.arange(len(line)) - np.abs(written).argmin())
        yield np.abs(written) * (sides if axis == X else -sides), False


def _with_full_years(line: Sequence[Text], values: Floats) -> Floats:
    """Return the values with short years written out, as in "1990 95 2000 05" or "95 00 05"."""
    years = [index for index, text in enumerate(line) if text.is_year]
    if not years and any(SHORT_YEAR.fullmatch(text.content) for text in line):
        return np.where(values < 100, values + np.where(values < 40, 2000, 1900), values)
    full = values.copy()
    for index, value in enumerate(values):
        if not years or not 0 <= value < 100:
            continue
        earlier = [year for year in years if year < index]
        if earlier:
            year = values[earlier[-1]]
            full[index] = year + (value - year) % 100
        else:
            year = values[years[0]]
            full[index] = year - (year - value) % 100
    return full


def _on_one_line(positions: Floats, levels: Floats, first: int) -> NDArray[np.intp]:
    """Return the indices of the numbers that continue the step from number `first` to the next.

    Each is predicted from the ticks so far. The search passes over one stray or misread number, and
    stops at the second in a row.
    """
    chosen = [first, first + 1]
    if levels[first] == levels[first + 1] or positions[first] == positions[first + 1]:
        return np.array(chosen)
    for index in range(first + 2, len(positions)):
        last = chosen[-1]
        if index > last + 2:
            break
        slope = (positions[last] - positions[first]) / (levels[last] - levels[first])
        step_px = (positions[last] - positions[first]) / (len(chosen) - 1)
        advance_px = slope * (levels[index] - levels[last])
        error_px = abs(positions[last] + advance_px - positions[index])
        if 0.3 * step_px < advance_px < 5.5 * step_px and error_px < TICK_TOLERANCE * step_px:
            chosen.append(index)
    return np.array(chosen)


def _are_years(ticks: Sequence[Text], values: Sequence[float]) -> bool:
    in_range = all(FIRST_YEAR <= value <= LAST_YEAR for value in values)
    return in_range and any(tick.is_year or SHORT_YEAR.fullmatch(tick.content) for tick in ticks)


def _is_plausible(scale: Scale) -> bool:
    """Return whether numbers that lie in place are a scale, and not ranks or a table's entries."""
    if scale.is_time:
        return True
    rises_to_the_end = scale.positions[-1] > scale.positions[0]
    if rises_to_the_end != (scale.axis == X):
        return False
    if scale.is_logarithmic:
        is_round = all(f"{value:e}"[1:8] == ".000000" for value in scale.values)
        return is_round and scale.values[-1] >= 20 * scale.values[0]
    step = min(np.diff(scale.values))
    multiples = np.array(scale.values) / step
    is_round = np.allclose(multiples, multiples.round(), atol=0.01)
    has_many_ticks = len(scale.ticks) > MIN_TICKS + 1
    return bool(is_round and (has_many_ticks or abs(multiples[0]) <= 4))
