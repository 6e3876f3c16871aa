"""This module finds the marks that a question is about, and follows them to scale and label."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from chart import Chart
from ink import Mask
from marks import Marks, find_marks, marks_from_numbers
from matching import Target
from question import Kind, Question
from scales import Floats, Scale
from series import Series
from texts import Text, X

CLOSE_CALL_PX = 20  # People also check the marks that miss an extreme or a limit by about this.
MIN_MARK_WEIGHT = 1.5  # The most extreme slices, up to this weight in all, may be specks.
SERIES_TRUST = 0.85  # Even if a series is surely named, the other marks get some looks.
NAMED_SHARE = 0.6  # A filter or an extreme that names a label gives this share to its marks.
CAPTION_REACH_PX = 60


class Trace(NamedTuple):
    """A trace has a weight for each mark. Their sum, up to 1, says how sure it is."""

    marks: Marks
    weights: Floats


def trace(
    chart: Chart,
    question: Question,
    targets: Sequence[Target],
    series: Sequence[Series],
    relevance: Mapping[Text, float],
) -> list[Trace]:
    """Return the marks that answer a question, on each of the chart's scales of values."""
    series_names = {one.target.text for one in series}
    labels = [target for target in targets if target.text not in series_names]
    strengths = np.array([one.target.strength for one in series])
    series_shares = SERIES_TRUST * strengths / max(strengths.sum(), 1)
    selections: list[tuple[Mask | None, float]] = [(None, 1 - series_shares.sum())]
    selections += zip([one.pixels for one in series], series_shares, strict=True)

    scales = [scale for scale in chart.scales if not scale.is_time]
    if not scales and (marks := marks_from_numbers(chart)):
        return [Trace(marks, _weights(chart, marks, question, labels))]
    priors = np.array([_prior(scale, relevance) for scale in scales])
    traces = []
    for scale, prior in zip(scales, priors, strict=True):
        for pixels, share in selections:
            marks = find_marks(chart, scale, pixels)
            if len(marks.tip):
                weights = _weights(chart, marks, question, labels)
                traces.append(Trace(marks, weights * share * prior / priors.max()))
    return traces


def limit_positions(scale: Scale, question: Question) -> dict[float, float]:
    """Return where a filter's limits are on a scale, for those that are on it."""
    positions = {}
    for bound in question.bounds:
        # A scale may count in thousands or millions, which the question writes out.
        readings = [bound, *(bound / unit for unit in (1e3, 1e6) if bound >= unit)]
        for reading in readings:
            position = scale.position(reading)
            if position is not None:
                positions[bound] = position
                break
    return positions


def label_points(chart: Chart, marks: Marks) -> Floats:
    """Return for each mark the x and y at which its name or its year is read."""
    axis = marks.scale.axis
    foot = marks.scale.positions[0]
    middle = float(np.median(marks.across))
    years = [s.offset for s in chart.scales if s.is_time and s.axis != axis and s.covers(middle)]
    if years:
        return marks.points(min(years, key=lambda offset: abs(offset - foot)))
    if not chart.labels:
        return marks.points(foot)
    anchors = np.array([label.anchor for label in chart.labels])
    starts, ends = np.array([label.box.span(axis) for label in chart.labels]).T
    sideways = np.abs(marks.across[:, None] - anchors[:, 1 - axis])
    bases = marks.base[:, None]
    lengthways = np.minimum(_outside(foot, starts, ends), _outside(bases, starts, ends))
    centres = np.array([label.box.centre for label in chart.labels])
    return np.asarray(centres[(4 * sideways + lengthways).argmin(axis=1)])


def _prior(scale: Scale, relevance: Mapping[Text, float]) -> float:
    """Return more for a scale that has the question's words beside it, as caption or title."""
    closeness = (
        weight * np.exp(-min(text.box.distance(t.box) for t in scale.ticks) / CAPTION_REACH_PX)
        for text, weight in relevance.items()
    )
    return float(0.15 + sum(closeness))


def _weights(chart: Chart, marks: Marks, question: Question, labels: Sequence[Target]) -> Floats:
    """Return how likely each mark is to be the one that is read."""
    named = np.zeros(len(marks.tip))
    for label, strength in labels:
        if label not in marks.scale.ticks:
            named += strength**2 * _shares(marks.weight * _in_line_with(chart, marks, label))
    named /= max(named.sum(), 1)
    answering = _shares(marks.weight * _answers(marks, question))
    if not answering.any():
        return named
    return np.asarray(NAMED_SHARE * named + (1 - NAMED_SHARE * named.sum()) * answering)


def _shares(weights: Floats) -> Floats:
    """Return weights scaled to a sum of nearly 1, or to much less if all of them are slight."""
    return np.asarray(weights / (weights.sum() + 0.2))


def _answers(marks: Marks, question: Question) -> Floats:
    """Return 1 for the marks that are extreme or pass a filter, and less the more they miss."""
    scale = marks.scale
    heights = scale.rise(marks.level)
    if question.kind == Kind.EXTREMUM:
        order = np.argsort(heights if question.wants_least else -heights)
        rank = int(np.searchsorted(np.cumsum(marks.weight[order]), MIN_MARK_WEIGHT))
        extreme = heights[order[min(rank, len(order) - 1)]]
        return np.asarray(np.exp(-np.abs(extreme - heights) / CLOSE_CALL_PX))
    limits = limit_positions(scale, question)
    if not limits:
        return np.zeros(len(heights))
    low = scale.rise(limits[question.low]) if question.low in limits else -np.inf
    high = scale.rise(limits[question.high]) if question.high in limits else np.inf
    return np.asarray(np.exp(-((_outside(heights, low, high) / CLOSE_CALL_PX) ** 2)))


def _in_line_with(chart: Chart, marks: Marks, label: Text) -> Floats:
    """Return from 0 to 1 how well each mark lines up with a label."""
    axis = marks.scale.axis
    across = 1 - axis
    peers = chart.peers(label, across)
    is_on_time_scale = any(s.is_time and s.axis == across for s in chart.scales) and label.is_year
    if peers and not is_on_time_scale:
        # The label owns the slices up to halfway to the next, which may hold a group of bars.
        spacing_px = min(abs(peer.anchor[across] - label.anchor[across]) for peer in peers)
        half_width_px = np.clip(0.42 * spacing_px, 6, 70)
    else:
        half_width_px = np.clip(label.box.size(across) / 3, 8, 30)
    sideways = (marks.across - label.anchor[across]) / half_width_px
    start, end = label.box.span(axis)
    near, far = np.minimum(marks.base, marks.tip), np.maximum(marks.base, marks.tip)
    gap_px = np.maximum(near - end, start - far).clip(0)
    # A label in a list names its whole line, and any other only a mark beside it.
    reach_px = 600 if peers or is_on_time_scale else 60 if axis == X else 30
    return np.asarray(np.exp(-(sideways**4) - gap_px / reach_px))


def _outside(values: Floats | float, low: Floats | float, high: Floats | float) -> Floats:
    """Return how far values lie outside a range."""
    return np.asarray(np.maximum(np.maximum(low - values, values - high), 0))
