"""Reads the bars in `landmarks.csv`, and finds the fixations of the people who read each bar."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from harness.core.bars import LANDMARKS, Bar
from harness.core.fixations import Fixations
from harness.core.questions import made_for, spellings_of
from harness.core.spelling import spelling_key
from harness.readers.delimited import read_columns
from harness.readers.fixation_data import FixationData
from harness.readers.names import ImageNames
from harness.readers.numbers import MAX_COORDINATE, read_numbers
from harness.support.errors import HarnessError, some_of

COORDINATES = [f"{landmark}_{axis}" for landmark in LANDMARKS for axis in "xy"]
REQUIRED = ["image", "bar", *COORDINATES]
OPTIONAL = ["units_per_px", "value", "question"]


def read_landmarks(path: Path, data: FixationData) -> list[Bar]:
    """Return the bars in a landmarks file, each checked against its image in `data`."""
    columns = read_columns(path, REQUIRED, OPTIONAL)
    if not columns.lines:
        raise HarnessError(f"{path} has no bars. Add a row for each bar below the header.")
    points = np.column_stack(read_numbers(columns, COORDINATES, below=MAX_COORDINATE))
    (units_per_px,) = read_numbers(columns, ["units_per_px"])
    (values,) = read_numbers(columns, ["value"])
    image_of_name = ImageNames(data.files).match(columns.cells["image"])
    fixations_on = {fixations.image: fixations for fixations in data.images}
    bars: dict[tuple[str, str], Bar] = {}
    for row, written_image in enumerate(columns.cells["image"]):
        if not written_image:
            raise columns.error(row, "the image is empty. Fill it in on every row.")
        if written_image not in image_of_name:
            raise columns.error(row, f"there is no image {written_image!r}.")
        image = image_of_name[written_image]
        name = columns.cells["bar"][row]
        if (image, name) in bars:
            raise columns.error(row, f"{written_image} already has a bar {name!r}.")
        if units_per_px[row] <= 0:
            raise columns.error(row, "units_per_px must be above 0, or empty.")
        base, tip, ruler = map(tuple, points[row].reshape(3, 2).tolist())
        bar = Bar(
            image=image,
            name=name,
            base=base,
            tip=tip,
            ruler=ruler,
            units_per_px=_none_if_nan(units_per_px[row]),
            value=_none_if_nan(values[row]),
            question=columns.cells["question"][row],
        )
        if bar.question and image in fixations_on:
            asked = spellings_of(fixations_on[image])
            if asked and spelling_key(bar.question) not in asked:
                texts = [repr(spellings[0]) for spellings in asked.values()]
                known = f"The questions on {image} are {some_of(texts)}."
                raise columns.error(row, f"no one was asked {bar.question!r}. {known}")
        if problem := bar.problem_on(data.shape_of(image)):
            raise columns.error(row, f"{problem}.")
        bars[image, name] = bar
    return list(bars.values())


def fixations_by_bar(bars: Sequence[Bar], data: FixationData) -> list[tuple[Bar, Fixations]]:
    """Return each bar with the fixations that were made while people read it.

    Those are the fixations whose `bar` column names the bar, or else those that were made for the
    bar's question. Without either, each of an image's bars gets all of its fixations.
    """
    fixations_on = {fixations.image: fixations for fixations in data.images}
    bar_names: dict[str, set[str]] = {}
    for bar in bars:
        bar_names.setdefault(bar.image, set()).add(bar.name)
    pairs = []
    for bar in bars:
        no_fixations = Fixations(bar.image, data.shape_of(bar.image), np.empty(0), np.empty(0))
        fixations = fixations_on.get(bar.image, no_fixations)
        if asked_about := set(fixations.details.get("bar", [])) - {""}:
            if unknown := asked_about - bar_names[bar.image]:
                raise HarnessError(
                    f"The fixations on {bar.image} name the bars {some_of(sorted(unknown))}, and "
                    f"its landmarks have only {some_of(sorted(bar_names[bar.image]))}."
                )
            fixations = fixations.where(fixations.details["bar"] == bar.name)
        elif bar.question and (asked := spellings_of(fixations)):
            fixations = made_for(fixations, asked.get(spelling_key(bar.question), []))
        pairs.append((bar, fixations))
    return pairs


def _none_if_nan(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
