"""This module draws the cues: maps of the places where someone with a question may look.

A cue's sum is from 0 to 1, and says how surely the chart has such a place.
"""

from collections.abc import Sequence

import numpy as np
import written_values
from canvas import Canvas, blurred, capped, with_total
from chart import Chart, at_working_size, parse_chart
from ink import Mask, opened
from matching import Target, find_targets, relevance
from numpy.typing import NDArray
from ocr import Reader
from question import Kind, Question, parse_question
from scales import Floats
from series import answering_classes, named_series
from texts import Box, X, Y
from tracing import Trace, label_points, limit_positions, trace

Cues = dict[str, Floats]

COLUMN_WIDTH_PX = 60
SERIES_STRENGTH = 0.5  # A named series is a weaker cue than a class of colours that is the answer.


def draw_cues(
    image: NDArray[np.uint8], questions: Sequence[str], reader: Reader
) -> tuple[Canvas, list[Cues]]:
    """Read an RGB image once, and return the grid with all cues for each question."""
    picture = at_working_size(image)
    chart = parse_chart(picture, reader.read(picture))
    canvas = Canvas(*picture.shape[:2])
    common = picture_cues(chart, canvas)
    own = [question_cues(chart, canvas, parse_question(text)) for text in questions]
    return canvas, [common | cues for cues in own]


def picture_cues(chart: Chart, canvas: Canvas) -> Cues:
    """Return the cues that are the same for every question."""
    return {
        "sentences": capped(canvas.texts(chart.sentences) / 3),
        "labels": capped(canvas.texts(chart.labels) / 5),
        "ticks": capped(canvas.texts(chart.ticks)),
        "legend": capped(canvas.texts(entry.text for entry in chart.legend)),
        "ink": with_total(canvas.pixels(chart.ink)),
    }


def question_cues(chart: Chart, canvas: Canvas, question: Question) -> Cues:
    """Return the cues that depend on the question."""
    relevant = relevance(chart, question)
    targets = find_targets(chart, question, relevant)
    series = named_series(chart, targets)
    classes = answering_classes(chart, question)
    traces = trace(chart, question, targets, series, relevant)
    traced = min(sum(float(weights.sum()) for _, weights in traces), 1)

    areas = np.zeros(canvas.shape)
    for (_, strength), pixels in series:
        areas += _areas(canvas, pixels) * SERIES_STRENGTH * strength * _unless(traced)
    if classes:
        areas += _areas(canvas, chart.pixels_of(classes)) / np.sqrt(len(classes))
    answers = written_values.answering_numbers(chart, question, targets)
    numbers = canvas.boxes((number.box, weight) for number, weight in answers.items())
    return {
        **_target_cues(chart, canvas, question, targets),
        **_mark_cues(chart, canvas, question, traces),
        "answering numbers": capped(numbers) * _unless(1 if classes else traced),
        "colour's areas": capped(areas),
    }


def _unless(certainty: float) -> float:
    """Return what is left of a cue, given how surely a better one has found the answer."""
    return 1 - 0.8 * certainty


def _target_cues(
    chart: Chart, canvas: Canvas, question: Question, targets: Sequence[Target]
) -> Cues:
    """Return the named labels, the lists that are searched for them, and what lies in line."""
    height, width = chart.ink.shape
    content = canvas.pixels(chart.ink) + 5 * canvas.texts([*chart.numbers, *chart.labels]) + 0.05
    lines, lists, beside = np.zeros((3, *canvas.shape))
    for label, strength in targets:
        row_share = written_values.heads_row(chart, label)
        x, _ = label.anchor
        row = label.box._replace(left=0, right=width)
        column = Box(x - COLUMN_WIDTH_PX / 2, 0, x + COLUMN_WIDTH_PX / 2, height)
        for axis, band, share in ((X, row, row_share), (Y, column, 1 - row_share)):
            lines += with_total(canvas.boxes([(band, 1)]) * content, strength * share)
            lists += with_total(canvas.texts(chart.peers(label, 1 - axis)), strength * share)
        beside += strength * canvas.boxes(written_values.numbers_beside(chart, label))
    named = canvas.boxes((label.box, strength) for label, strength in targets)
    # What a filter or an extremum names is a caption, which is read once, and not the answer.
    importance = 1 if question.kind == Kind.VALUE else 0.5
    return {
        "named label": importance * capped(named),
        "number beside the label": importance * capped(beside),
        "label's list": capped(lists),
        "label's row or column": capped(lines),
    }


def _mark_cues(chart: Chart, canvas: Canvas, question: Question, traces: Sequence[Trace]) -> Cues:
    """Return the tips of the marks in question, and the places level with them on both axes."""
    tips, rulers, labels = np.zeros((3, *canvas.shape))
    for marks, weights in traces:
        tips += canvas.points(marks.points(marks.tip), weights)
        if question.kind != Kind.VALUE:  # For a value, the mark's label is the named label.
            labels += canvas.points(label_points(chart, marks), weights)
        if marks.scale not in chart.scales:  # The values are written at the tips.
            continue
        # For a filter, people look up its limits and not the marks' values.
        limits = np.array(list(limit_positions(marks.scale, question).values()))
        if len(limits):
            rulers += canvas.points(marks.scale.points(limits), np.full(len(limits), weights.sum()))
        else:
            rulers += canvas.points(marks.scale.points(marks.tip), weights)
    return {
        "mark's tip": capped(tips),
        "scale at the tip": capped(rulers),
        "mark's label": capped(labels),
    }


def _areas(canvas: Canvas, pixels: Mask) -> Floats:
    """Return a map of sum 1 on some pixels, in which a small area gets more for its size."""
    cells = canvas.pixels(opened(pixels, 2, 2))
    return with_total(cells / np.sqrt(blurred(cells, 4) + 0.01))
