"""Reads TASKVIS, which has `fixations/rec_<observer>_fix_<image id>.tsv` and no images."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from harness.core.images import find_images, without_image_suffix
from harness.readers.delimited import Columns, read_columns
from harness.readers.fixation_data import FixationData, Viewing, from_viewings
from harness.readers.layouts.recorded import recorded_numbers, with_recorded_indices
from harness.readers.layouts.source import Source, find
from harness.readers.numbers import read_numbers

AXES = ("FixationPointX (MCSpx)", "FixationPointY (MCSpx)")
ONSET = "RecordingTimestamp"
"""Despite its name, this column counts from the chart's appearance."""
INDEX = "FixationIndex"


def read(source: Source) -> FixationData:
    """Return the charts in `source.folder` with their fixations, onsets, conditions and questions.

    The condition is the type of task: A is to retrieve a value, B to filter, and C to find an
    extremum. The files have no durations of fixations.
    """
    # The pattern matches both images.txt and images.csv.
    listing = find(source.fixations or source.folder, "images.[tc][xs][tv]")
    cells = read_columns(listing, ("imageID", "filename")).cells
    names = map(without_image_suffix, cells["filename"])
    chart_of_id = dict(zip(cells["imageID"], names, strict=True))
    conditions = _conditions(listing.with_name("tasktypes.txt"), chart_of_id)
    questions = _questions(listing.with_name("tasks.txt"))
    files = find_images(source.folder)

    viewings = []
    indices = {}
    for path in sorted(listing.with_name("fixations").iterdir()):
        match = re.fullmatch(r"rec_(\w+?)_fix_(\d+)\.tsv", path.name)
        if not match:
            continue
        observer, image_id = match[1].upper(), match[2]
        chart = chart_of_id.get(image_id, image_id)
        if chart not in files:
            continue
        rows = _fixation_rows(path)
        x, y = read_numbers(rows, AXES)
        condition = conditions.get((observer, image_id), "")
        viewing = Viewing(
            image=chart,
            observer=observer,
            x=x,
            y=y,
            onset_ms=recorded_numbers(rows, ONSET),
            condition=condition,
            question=questions.get((image_id, condition), ""),
        )
        viewings.append(viewing)
        indices[chart, observer] = recorded_numbers(rows, INDEX)
    absent = set(chart_of_id.values()) - files.keys()
    data = from_viewings(files, viewings, source.rotation, absent=absent)
    ids = {chart: image_id for image_id, chart in chart_of_id.items()}
    return with_recorded_indices(replace(data, ids=ids), indices)


def _fixation_rows(path: Path) -> Columns:
    """Return a file's rows without the last, which says for how long the chart was shown."""
    columns = read_columns(path, AXES, optional=(ONSET, INDEX))
    onsets = columns.cells[ONSET]
    return columns.where([row for row, cell in enumerate(onsets) if cell.casefold() != "duration"])


def _conditions(path: Path, image_ids: Iterable[str]) -> dict[tuple[str, str], str]:
    """Return the type of task for each observer and image id, or nothing if the file is absent."""
    if not path.exists():
        return {}
    cells = read_columns(path, ["user"], optional=list(image_ids)).cells
    observers = cells.pop("user")
    return {
        (observer.upper(), image_id): task
        for image_id, tasks in cells.items()
        for observer, task in zip(observers, tasks, strict=True)
    }


def _questions(path: Path) -> dict[tuple[str, str], str]:
    """Return the question for each image id and type of task, or nothing if the file is absent."""
    if not path.exists():
        return {}
    cells = read_columns(path, ("imageID", "task", "question")).cells
    rows = zip(cells["imageID"], cells["task"], cells["question"], strict=True)
    # Some programs write the id 3 as 3.0.
    return {(image_id.removesuffix(".0"), task): question for image_id, task, question in rows}
