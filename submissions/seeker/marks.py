"""This module finds the bars, lines and dots that are read against a scale."""

from dataclasses import dataclass

import numpy as np
from chart import Chart
from ink import GRID_LINE_PX, Mask, closed, opened
from numpy.typing import NDArray
from scales import Floats, Scale
from texts import X, Y

SLICE_PX = 3
MIN_MARK_PX = 2  # A shorter run is the blurred edge of a mark of another colour.
MAX_DOT_PX = 45
ZERO_TOLERANCE_PX = 8
MAX_OVERSHOOT = 0.8  # A mark may start this share of a step beyond the last tick.
MIN_NUMBERS = 4
MIN_SPREAD_PX = 80
MIN_CORRELATION = 0.93


@dataclass(frozen=True, eq=False)
class Marks:
    """A plot is cut into thin slices along its scale, and each run of ink in a slice is a mark.

    So a bar is several marks side by side, and a line is a chain of short ones. The arrays have one
    element for each mark.
    """

    scale: Scale
    across: Floats
    """This is the slice's position."""
    base: Floats
    tip: Floats
    """These are the positions along the scale where the mark starts and where it is read."""
    level: Floats
    """This is the position that shows its value. It is the tip, except in a stack of bars."""
    weight: Floats
    """This is the mark's share of the ink in its slice, and is less for a mere speck."""

    def points(self, along: Floats | float) -> Floats:
        """Return each mark's x and y, at a position along the scale."""
        points = np.column_stack(np.broadcast_arrays(along, self.across))
        return points if self.scale.axis == X else points[:, ::-1]


def find_marks(chart: Chart, scale: Scale, series: Mask | None = None) -> Marks:
    """Return the marks that lie beside a scale, or only those within the pixels of a series."""

    def slices_of(mask: Mask) -> Mask:
        return (mask if scale.axis == X else mask.T)[across]

    across = np.arange(*_range_across(chart, scale), SLICE_PX)
    if series is None:
        chosen = ink = _bridged(slices_of(chart.ink), scale)
    else:
        # A pale series may differ too little from the page to have been taken for ink.
        all_ink = chart.ink | opened(series, GRID_LINE_PX + 1, GRID_LINE_PX + 1)
        ink = _bridged(slices_of(all_ink), scale)
        # The blurred edge of a large mark may have the colour of a paler series.
        is_solid_or_thin = opened(series, 3, 3) | (1 - opened(all_ink, 7, 7))
        chosen = _bridged(slices_of(series & all_ink & is_solid_or_thin), scale)
    rows, bases, tips = _runs(chosen, scale)
    middles = (bases + tips) // 2
    lengths = np.abs(tips - bases)

    # A run is part of a bar if there is ink all the way from zero to it.
    zero = int(np.clip(scale.zero, 0, ink.shape[1] - 1))
    blanks_so_far = np.cumsum(1 - ink, axis=1, dtype=int)
    is_bar = np.abs(blanks_so_far[rows, middles] - blanks_so_far[rows, zero]) < ZERO_TOLERANCE_PX
    is_dot = ~is_bar & (lengths < MAX_DOT_PX)
    levels = np.select([is_bar, is_dot], [zero + tips - bases, middles], tips)

    last_tick = scale.rise(scale.positions[-1])
    is_in_plot = scale.rise(bases) < last_tick + MAX_OVERSHOOT * scale.step_px
    is_number_box = is_dot & slices_of(chart.number_pixels)[rows, middles].astype(bool)
    weighed_lengths = lengths * (is_in_plot & ~is_number_box & (lengths >= MIN_MARK_PX))
    ink_in_slice = np.bincount(rows, weights=weighed_lengths)[rows]
    kept = weighed_lengths > 0
    return Marks(
        scale=scale,
        across=across[rows[kept]].astype(float),
        base=bases[kept].astype(float),
        tip=np.where(is_dot, middles, tips)[kept].astype(float),
        level=levels[kept].astype(float),
        weight=(lengths / (ink_in_slice + GRID_LINE_PX))[kept],
    )


def marks_from_numbers(chart: Chart) -> Marks | None:
    """Return the written numbers as marks, if they lie as the values at the ends of bars do.

    A chart that writes out its values often has no scale, so one is made of the outermost two.
    """
    numbers = sorted(chart.numbers, key=lambda number: number.value or 0)
    values = np.array([number.value for number in numbers], dtype=float)
    if len(set(values)) < MIN_NUMBERS:
        return None
    centres = np.array([number.box.centre for number in numbers])
    for axis, direction in ((X, 1), (Y, -1)):
        along, across = centres[:, axis], centres[:, 1 - axis]
        is_spread = min(direction * (along[-1] - along[0]), np.ptp(across)) > MIN_SPREAD_PX
        is_table = np.diff(np.sort(across)).min() < SLICE_PX
        if is_table or not is_spread:
            continue
        if direction * np.corrcoef(values, along)[0, 1] > MIN_CORRELATION:
            ends = (numbers[0], numbers[-1])
            scale = Scale(axis, ends, (values[0], values[-1]), is_logarithmic=False, is_time=False)
            levels = np.interp(values, scale.values, scale.positions)
            bases = np.full(len(numbers), scale.zero)
            # Each number counts as much as a bar that is a few slices wide.
            weights = np.full(len(numbers), 3.0)
            return Marks(scale, across=across, base=bases, tip=along, level=levels, weight=weights)
    return None


def _bridged(slices: Mask, scale: Scale) -> Mask:
    """Return slices without what lies below the scale, and without the gaps left by grid lines."""
    # The OCR often misses a lone 0, so the plot may start one step before the first tick.
    margin_px = 0 if scale.values[0] == 0 else scale.step_px
    is_on_scale = scale.rise(np.arange(slices.shape[1], dtype=float)) >= -margin_px
    return np.asarray(closed(slices, 1, GRID_LINE_PX + 1) * is_on_scale, np.uint8)


def _runs(slices: Mask, scale: Scale) -> tuple[NDArray[np.intp], ...]:
    """Return each run's slice, the end of it that is nearer to zero, and its other end."""
    changes = np.diff(slices.astype(np.int8), axis=1, prepend=0, append=0)
    rows, starts = np.nonzero(changes == 1)
    _, ends = np.nonzero(changes == -1)
    end_is_tip = np.abs(ends - scale.zero) > np.abs(starts - scale.zero)
    return rows, np.where(end_is_tip, starts, ends), np.where(end_is_tip, ends, starts)


def _range_across(chart: Chart, scale: Scale) -> tuple[int, int]:
    """Return the side of a scale that has more ink, as far as the next panel's scale."""
    low, high = min(scale.positions), max(scale.positions)
    ink = (chart.ink if scale.axis == X else chart.ink.T)[:, round(low) : round(high)]
    limits = [0, len(ink)] + [
        round(other.offset)
        for other in chart.scales
        if other.axis == scale.axis and min(other.positions) < high and max(other.positions) > low
    ]
    offset = round(scale.offset)
    before = max((limit for limit in limits if limit < offset), default=offset), offset
    after = offset, min((limit for limit in limits if limit > offset), default=offset)
    return max(before, after, key=lambda side: int(ink[slice(*side)].sum()))
