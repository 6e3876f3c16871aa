"""This module reads the open part of an exported data set as a torch `Dataset`."""

import json
from codecs import BOM_UTF8
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import TypeAdapter, ValidationError
from torch import Tensor
from torch.utils.data import Dataset

from harness.core.choices import PartName
from harness.core.fixations import Fixations
from harness.core.images import read_rgb
from harness.core.questions import QUESTIONS_FILE, split_by_question
from harness.core.records import DatasetInfo
from harness.readers.fixations.fixation_files import ReadingOptions, read_fixation_files
from harness.scoring.density import fixation_density
from harness.support.errors import HarnessError
from harness.support.escaping import spreadsheet_safe

_EXPORT_ADVICE = "Give the folder that `harness dataset export NAME` writes."


class Item(NamedTuple):
    """An item is one picture, or one question about a picture, with the fixations made for it."""

    name: str
    """This is also the name that the item's map must have."""
    question: str
    """This is empty unless the set is scored by question."""
    image: Tensor
    """The 8-bit RGB pixels have the axes (channel, row, column)."""
    fixations: Tensor
    """This holds the number of fixations on each pixel, as (row, column)."""
    density: Tensor
    """This is the blurred fixation density that the scorer uses, as (row, column)."""


class OpenPart(Dataset[Item]):
    """This data set holds what a model may be trained on. Images are read when they are asked for.

    Attributes:
        info: The description of the data set, with its `ppd` and `sigma_px`.
        fixations: Each item's name, shape and points, in the order of the items.
    """

    def __init__(self, export: str | PathLike[str], *, pool_questions: bool = False) -> None:
        """Read the fixations in a folder that `harness dataset export` wrote.

        With `pool_questions`, a set that is scored by question has one item for each picture.

        Raises:
            HarnessError: The folder is no such export, or the data set has no open part.
        """
        self.info = _read_description(Path(export) / "dataset.json")
        folder = Path(export) / PartName.OPEN
        table = folder / "fixations.csv"
        if not table.is_file():
            raise HarnessError(f"There is no {table}. Train on a data set that has an open part.")
        # The coordinates were checked when the set was added, and may rightly lie in one corner.
        options = ReadingOptions(trust_coordinates=True)
        data = read_fixation_files(folder / "stimuli", [table], options)
        self._files = data.files
        self.fixations = list(data.images)
        if self.info.by_question and not pool_questions:
            self.fixations = _items_by_question(self.fixations, folder / QUESTIONS_FILE)

    def __len__(self) -> int:
        return len(self.fixations)

    def __getitem__(self, index: int) -> Item:
        fixations = self.fixations[index]
        height, width = fixations.shape
        counts = np.bincount(fixations.pixels(), minlength=height * width)
        return Item(
            name=fixations.image,
            question=fixations.question.text if fixations.question else "",
            image=torch.from_numpy(self.image(index)).permute(2, 0, 1),
            fixations=torch.from_numpy(counts).view(height, width).float(),
            density=torch.from_numpy(self.density(index)),
        )

    def image(self, index: int) -> NDArray[np.uint8]:
        """Return an item's picture as a model's `predict` gets it: (row, column, channel)."""
        return np.array(read_rgb(self._files[self.fixations[index].picture]))

    def density(self, index: int) -> NDArray[np.float32]:
        """Return an item's fixation density, without reading its picture."""
        fixations = self.fixations[index]
        pixels, counts = np.unique(fixations.pixels(), return_counts=True)
        return fixation_density(pixels, counts, fixations.shape, self.info.sigma_px)


def _read_description(path: Path) -> DatasetInfo:
    try:
        return TypeAdapter(DatasetInfo).validate_json(path.read_bytes().removeprefix(BOM_UTF8))
    except OSError as error:
        raise HarnessError(f"Cannot read {path}: {error.strerror}. {_EXPORT_ADVICE}") from error
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"]])
        raise HarnessError(
            f"{path} does not describe a data set ({cause}). {_EXPORT_ADVICE}"
        ) from error


def _items_by_question(images: list[Fixations], questions_file: Path) -> list[Fixations]:
    """Split the images by question, with the texts and the names that the benchmark uses.

    The table has an apostrophe before any text that a spreadsheet would run. Only the file of
    questions tells such an apostrophe from one that belongs to the text.
    """
    try:
        records = json.loads(questions_file.read_bytes())
        texts = [record["question"] for record in records]
        original = {spreadsheet_safe(text): text for text in texts}
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise HarnessError(f"Cannot read {questions_file}. {_EXPORT_ADVICE}") from error
    restored = []
    for image in images:
        if "question" not in image.details:
            raise HarnessError(f"The fixations on {image.image} have no question. {_EXPORT_ADVICE}")
        written, positions = np.unique(image.details["question"], return_inverse=True)
        asked = [original.get(text, text) for text in written.tolist()]
        details = image.details | {"question": np.array(asked, object)[positions]}
        restored.append(replace(image, details=details))
    return split_by_question(restored)
