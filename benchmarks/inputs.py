"""This module writes the benchmarks' real images, fixations and maps, once, into the cache."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter

from harness.core.choices import RunnerName
from harness.core.fixations import Fixations
from harness.core.images import find_images
from harness.datasets.adding import Request, add_dataset
from harness.datasets.options import AddOptions
from harness.models.submission import load_submission
from harness.pipeline.predicting import Predictor, RunOptions, predict_folder
from harness.readers.maps.decoding import read_map
from harness.store.opening import stored_parts
from harness.store.part_files import load_fixations
from harness.store.writing import open_store
from harness.support import resources
from harness.support.leases import replacing


@dataclass(frozen=True)
class Files:
    """This record describes a folder with stimuli/, fixations.csv and folders of maps."""

    folder: Path
    images: list[Fixations]
    ppd: float

    @property
    def stimuli(self) -> Path:
        """Return the folder of images."""
        return self.folder / "stimuli"

    @property
    def table(self) -> Path:
        """Return the CSV file of fixations."""
        return self.folder / "fixations.csv"

    def maps(self, model: str = "bms") -> Path:
        """Return the folder of a built-in model's maps, and run the model if it is not there.

        The maps are in the model's own format, which is 8-bit PNG for the classic models.
        """
        folder = self.folder / model
        if not folder.exists():
            with replacing(folder) as draft:
                predictor = Predictor(load_submission(model), RunOptions(RunnerName.PROCESS))
                predict_folder(predictor, self.stimuli, draft, self.ppd)
        return folder

    def float_maps(self) -> Path:
        """Return a folder of `bms` maps in float32, smoothed to have far more than 256 values."""
        folder = self.folder / "float32"
        if not folder.exists():
            with replacing(folder) as draft:
                draft.mkdir()
                for path in self.maps().iterdir():
                    np.save(draft / path.stem, uniform_filter(read_map(path) / np.float32(255), 9))
        return folder

    def resized(self, count: int, folder: Path) -> "Files":
        """Return a copy in `folder` that has `count` images, with their fixations and `bms` maps.

        The images are the first ones, repeated if there are too few, and are named by number.
        """
        stimuli, maps = find_images(self.stimuli), find_images(self.maps())
        chosen = [self.images[number % len(self.images)] for number in range(count)]
        for name, sources in (("stimuli", stimuli), ("bms", maps)):
            _link([sources[image.image] for image in chosen], range(count), folder / name)
        images = [replace(image, image=str(number)) for number, image in enumerate(chosen)]
        write_table(images, folder / "fixations.csv")
        return Files(folder, images, self.ppd)

    def first(self, count: int, folder: Path) -> "Files":
        """Return a copy in `folder` that has at most `count` images, with their fixations."""
        stimuli = find_images(self.stimuli)
        images = self.images[:count]
        names = [image.image for image in images]
        _link([stimuli[name] for name in names], names, folder / "stimuli")
        write_table(images, folder / "fixations.csv")
        return Files(folder, images, self.ppd)

    def score_command(self) -> list[object]:
        """Return the arguments of the `harness` command that scores the `bms` maps."""
        files = ["--stimuli", self.stimuli, "--fixations", self.table, "--maps", self.maps()]
        return ["score", *files, "--ppd", self.ppd]


@dataclass(frozen=True)
class Inputs:
    """This record tells a group of benchmarks where to read its data and where to write."""

    data: Path
    """This folder may hold the data sets as published. Those that it lacks are downloaded."""
    scratch: Path
    """This folder starts empty, and is removed when the group ends."""

    def catalog_set(self, name: str) -> Files:
        """Return the files of a catalog data set, with its open and held-out parts together."""
        root = resources.cache("bench")
        folder = root / name
        with open_store(root / "workspace") as store:
            if not folder.exists():
                source = self.data / name
                add_dataset(store, Request(name, AddOptions(source if source.is_dir() else None)))
        workspace = store.workspace
        parts = stored_parts(workspace, [name])
        images = [image for part in parts for image in load_fixations(workspace, part)]
        if not folder.exists():
            part_folders = [workspace.stimuli(part.stimuli_digest) for part in parts]
            paths = [path for part_folder in part_folders for path in part_folder.iterdir()]
            with replacing(folder) as draft:
                _link(paths, [path.stem for path in paths], draft / "stimuli")
                write_table(images, draft / "fixations.csv")
        return Files(folder, images, parts[0].dataset.ppd)


def write_table(images: Sequence[Fixations], path: Path) -> None:
    """Write the images' fixations as a CSV file that `harness score` can read."""
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["image", "observer", "x", "y"])
        for image in images:
            assert image.observer is not None
            rows = zip(image.observer.tolist(), image.x.tolist(), image.y.tolist(), strict=True)
            writer.writerows((image.image, *row) for row in rows)


def _link(paths: Sequence[Path], stems: Sequence[object], folder: Path) -> None:
    """Create `folder` with a hard link to each file, under the matching new stem."""
    folder.mkdir(parents=True)
    for path, stem in zip(paths, stems, strict=True):
        (folder / f"{stem}{path.suffix}").hardlink_to(path)
