"""This module exports what a model's author may have: all images, and the open fixations."""

import csv
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from harness.core.choices import PartName
from harness.core.fixations import SHOWING_DETAILS, Fixations
from harness.core.images import find_images
from harness.core.questions import questions_of, write_questions
from harness.core.records import StoredPart
from harness.core.subsets import is_recorded
from harness.store.details import load_scored_images, load_with_details
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError
from harness.support.escaping import spreadsheet_safe


def export_dataset(workspace: Workspace, parts: Sequence[StoredPart], folder: Path) -> None:
    """Write a data set's parts into a folder, which must be new or empty.

    It gets `<part>/stimuli/` for each part, `open/fixations.csv` as a plain table of fixations
    with the details that were recorded, and the set's description in `dataset.json`. A set that is
    scored by question also gets `<part>/questions.json`.
    """
    if folder.exists() and any(folder.iterdir()):
        raise HarnessError(f"{folder} is not empty. Name a new folder.")
    for part in parts:
        shutil.copytree(workspace.stimuli(part.stimuli_digest), folder / part.name / "stimuli")
        if part.dataset.by_question:
            questions = questions_of(load_scored_images(workspace, part))
            files = find_images(folder / part.name / "stimuli")
            write_questions(questions, files, folder / part.name)
        if part.name is PartName.OPEN:
            _write_fixations(workspace, part, folder / part.name / "fixations.csv")
    description = json.dumps(asdict(parts[0].dataset), indent=2)
    (folder / "dataset.json").write_text(description + "\n")


def _write_fixations(workspace: Workspace, part: StoredPart, path: Path) -> None:
    images = load_with_details(workspace, part)
    columns = ["image", "observer", "x", "y"]
    if any(image.observer is None for image in images):
        columns.remove("observer")
    if any(image.category for image in images):
        columns.append("category")
    columns += [detail for detail in SHOWING_DETAILS if detail in images[0].details]
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        for image in images:
            writer.writerows(zip(*(_cells(image, column) for column in columns), strict=True))


def _cells(image: Fixations, column: str) -> list[object]:
    """Return a column's cell for each of an image's fixations. An unknown value is left empty."""
    if column in ("image", "category"):
        values = [getattr(image, column)] * len(image)
    elif column in ("x", "y"):
        values = getattr(image, column).tolist()
    elif column in SHOWING_DETAILS:
        cells = image.details[column].astype(object)
        cells[~is_recorded(image, column)] = ""
        values = cells.tolist()
    else:
        values = image.details[column].tolist()
    return [spreadsheet_safe(value) if isinstance(value, str) else value for value in values]
