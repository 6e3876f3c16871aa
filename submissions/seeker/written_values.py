"""This module follows labels along rows and columns, to the values that are written out."""

from collections.abc import Sequence

import numpy as np
from chart import Chart
from matching import Target
from question import Kind, Question
from texts import Box, Text, X, Y

MIN_LIST_LENGTH = 3


def _numbers_in_line(chart: Chart, label: Text, axis: int) -> list[Text]:
    """Return the numbers that a label heads: those in its row (`X`), or in its column (`Y`)."""
    across = 1 - axis
    reach = label.box.size(across) / 2 if axis == X else max(label.box.size(X) / 2, 15)
    middle = label.anchor[across]
    return [n for n in chart.numbers if abs(n.box.centre[across] - middle) <= reach]


def heads_row(chart: Chart, label: Text) -> float:
    """Return from 0 to 1 how likely a label is to head a row, and not a column."""
    for_row = len(chart.peers(label, Y)) + len(_numbers_in_line(chart, label, X))
    for_column = len(chart.peers(label, X)) + len(_numbers_in_line(chart, label, Y))
    return (for_row**2 + 0.5) / (for_row**2 + for_column**2 + 1)


def _named_numbers(chart: Chart, targets: Sequence[Target]) -> dict[Text, float]:
    """Return the numbers in the targets' rows and columns. Those in both count most."""
    in_rows = dict.fromkeys(chart.numbers, 0.0)
    in_columns = dict.fromkeys(chart.numbers, 0.0)
    for label, strength in targets:
        row_share = heads_row(chart, label)
        for axis, weights, share in ((X, in_rows, row_share), (Y, in_columns, 1 - row_share)):
            for number in _numbers_in_line(chart, label, axis):
                weights[number] += strength * share
    return {n: in_rows[n] + in_columns[n] + 10 * in_rows[n] * in_columns[n] for n in chart.numbers}


def numbers_beside(chart: Chart, label: Text) -> list[tuple[Box, float]]:
    """Return the numbers' boxes, with weights of sum up to 1 that favour those near a label."""
    boxes = [number.box for number in chart.numbers]
    closeness = np.exp(-np.array([label.box.distance(box) for box in boxes]) / label.height)
    weights = closeness / (closeness.sum() + 0.05)
    return list(zip(boxes, weights.tolist(), strict=True))


def answering_numbers(
    chart: Chart, question: Question, targets: Sequence[Target]
) -> dict[Text, float]:
    """Return the numbers that pass a filter or are extreme, with weights that sum to at most 1.

    If the question names a row or a column, its numbers are the ones that are compared.
    """
    named = _named_numbers(chart, targets)
    if len(named) < MIN_LIST_LENGTH or not (question.kind == Kind.EXTREMUM or question.bounds):
        return {}
    values = np.array([number.value for number in named], dtype=float)
    priors = np.array(list(named.values()))
    in_scope = priors >= 0.5 * priors.max()
    if in_scope.sum() < MIN_LIST_LENGTH or priors.max() < 0.2:
        in_scope[:] = True
    if question.kind == Kind.EXTREMUM:
        ordered = values if question.wants_least else -values
        ranks = (ordered[:, None] > ordered[in_scope]).sum(axis=1)
        weights = in_scope * 0.4**ranks
        certainty = 1.0
    else:
        weights = 1.0 * (in_scope & (question.low <= values) & (values <= question.high))
        # If most numbers pass, they probably measure something else.
        certainty = 1 - weights.sum() / in_scope.sum()
    weights *= certainty / max(weights.sum(), 1)
    return {number: weight for number, weight in zip(named, weights, strict=True) if weight > 0.01}
