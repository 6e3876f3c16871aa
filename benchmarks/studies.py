"""This module writes a simulated study of any size, in the forms that `dataset add` reads."""

import csv
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from PIL import Image

WIDTH, HEIGHT = 160, 120
QUESTIONS_PER_IMAGE = 4
STEP_MS = 300
DURATION_MS = 250
HISTORY_COLUMNS = 100
"""pysaliency pads every fixation's history to the length of the longest scanpath."""


class Row(NamedTuple):
    """A row is one fixation, and its fields are the headings of a plain table."""

    image: str
    observer: int
    x: float
    y: float
    onset_ms: int
    duration_ms: int
    question: str


@dataclass(frozen=True)
class Study:
    """In this study every observer sees every image once. Its files go into `folder`."""

    folder: Path
    images: int
    observers: int
    fixations_per_showing: int

    def as_table(self) -> list[object]:
        """Write one plain table, and return the options of `dataset add` that read it."""
        table = self.folder / "fixations.csv"
        options = self._write_images()
        _write_csv(table, Row._fields, self._all_rows())
        return [*options, "--fixations", table]

    def as_table_for_each_image(self) -> list[object]:
        """Write a file for each image, as Pupil Labs does, and return the options."""
        tables = self.folder / "tables"
        tables.mkdir(parents=True)
        for image in range(self.images):
            _write_csv(tables / f"{image}.csv", Row._fields, self._rows_on(image))
        return [*self._write_images(), "--fixations", tables]

    def as_binocular_table(self) -> list[object]:
        """Write a row for each eye's record of each fixation, and return the options."""
        table = self.folder / "fixations.csv"
        options = self._write_images()
        rows = ((*row, eye) for row in self._all_rows() for eye in "LR")
        _write_csv(table, (*Row._fields, "eye"), rows)
        return [*options, "--fixations", table]

    def as_pysaliency_files(self) -> list[object]:
        """Write pysaliency's `FileStimuli` and `Fixations`, and return the options."""
        self._write_images()
        with h5py.File(self.folder / "stimuli.hdf5", "w") as file:
            file["filenames"] = [f"images/{image}.png" for image in range(self.images)]
        shape = self.images, self.observers, self.fixations_per_showing
        image, observer, step = np.indices(shape).reshape(3, -1)
        x, y = np.random.default_rng(0).uniform(0, (WIDTH, HEIGHT), (len(step), 2)).T
        history = np.where(np.arange(HISTORY_COLUMNS) < step[:, None], 1.0, np.nan)
        with h5py.File(self.folder / "fixations.hdf5", "w") as file:
            file.update(x=x, y=y, n=image, subjects=observer, x_hist=history)
        return ["--from", self.folder, "--layout", "pysaliency"]

    def _write_images(self) -> list[object]:
        """Write images that all differ, and return the option that names their folder."""
        folder = self.folder / "images"
        folder.mkdir(parents=True)
        for image in range(self.images):
            colour = image % 256, image // 256, 0
            Image.new("RGB", (WIDTH, HEIGHT), colour).save(folder / f"{image}.png")
        return ["--from", folder]

    def _all_rows(self) -> Iterator[Row]:
        for image in range(self.images):
            yield from self._rows_on(image)

    def _rows_on(self, image: int) -> Iterator[Row]:
        random = np.random.default_rng(image)
        for observer in range(self.observers):
            bar = observer % QUESTIONS_PER_IMAGE
            question = f"What is the value of bar {bar} in chart {image}, and is it above the mean?"
            points = random.uniform(1, (WIDTH - 1, HEIGHT - 1), (self.fixations_per_showing, 2))
            for step, (x, y) in enumerate(points.round(2).tolist()):
                yield Row(
                    image=str(image),
                    observer=observer,
                    x=x,
                    y=y,
                    onset_ms=step * STEP_MS,
                    duration_ms=DURATION_MS,
                    question=question,
                )


def _write_csv(path: Path, headings: Iterable[str], rows: Iterable[Iterable[object]]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(headings)
        writer.writerows(rows)
