"""This module finds the pixels of the series or colour classes that a question is about."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from chart import Chart
from colours import Colours, behind, difference
from ink import Mask
from legends import Entry
from matching import Target
from question import Kind, Question
from texts import Text, X, Y

LINE_LABEL_REACH_PX = 30
LINE_COLOUR_TOLERANCE = 12
MIN_CLASSES = 3


class Series(NamedTuple):
    """A series is what is drawn in one colour, with the target that names it."""

    target: Target
    pixels: Mask


def named_series(chart: Chart, targets: Sequence[Target]) -> list[Series]:
    """Return the series that are named by a legend's entry, or by a label on a line."""
    entries = {entry.text: entry for entry in chart.legend}
    found = []
    for target in targets:
        if target.text in entries:
            found.append(Series(target, chart.pixels_of([entries[target.text]])))
        elif (colour := _labelled_line(chart, target.text)) is not None:
            is_alike = difference(chart.erased, colour) < LINE_COLOUR_TOLERANCE
            found.append(Series(target, chart.ink * is_alike))
    return found


def answering_classes(chart: Chart, question: Question) -> list[Entry]:
    """Return the classes of a numeric colour key that pass a filter or are extreme."""
    values = {entry: entry.value for entry in chart.legend if entry.value is not None}
    if len(values) < MIN_CLASSES:
        return []
    if question.kind == Kind.EXTREMUM:
        extreme = min if question.wants_least else max
        return [extreme(values, key=lambda entry: values[entry])]
    if not question.bounds:
        return []
    return [entry for entry, value in values.items() if question.low <= value <= question.high]


def _labelled_line(chart: Chart, label: Text) -> Colours | None:
    """Return the colour of the line or area that a label stands by, in a chart over the years."""
    has_years = any(scale.is_time and scale.axis == X for scale in chart.scales)
    is_in_plot = any(scale.covers(label.box.centre[Y]) for scale in chart.scales if scale.axis == Y)
    if label.value is not None or not (has_years and is_in_plot):
        return None
    rows, columns = label.box.grown(LINE_LABEL_REACH_PX).slices()
    y, x = np.nonzero(chart.ink[rows, columns])
    if not len(y):
        return None
    y, x = y + rows.start, x + columns.start
    centre_x, centre_y = label.box.centre
    # Of the lines nearby, the label most likely belongs to one that has the colour of its letters.
    unlikeness = difference(chart.erased[y, x], _letter_colour(chart, label))
    costs = unlikeness + np.hypot((x - centre_x) / 4, y - centre_y) / 2
    best = np.argsort(costs)[:30]
    return np.asarray(np.median(chart.erased[y[best], x[best]], axis=0))


def _letter_colour(chart: Chart, label: Text) -> Colours:
    pixels = chart.colours[label.box.slices()].reshape(-1, 3)
    contrast = difference(pixels, behind(chart.colours, label))
    return np.asarray(np.median(pixels[contrast >= np.quantile(contrast, 0.9)], axis=0))
