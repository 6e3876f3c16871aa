"""The site's example pictures: a few open images, their fixations and the models' maps."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from numpy.typing import NDArray
from PIL import Image

from harness.core.choices import Output, PartName
from harness.core.fixations import Fixations
from harness.core.images import find_images, read_rgb
from harness.core.records import StoredPart
from harness.readers.maps.decoding import DECODERS, read_map
from harness.reports.describing import dataset_title
from harness.scoring.scorer import at_image_size
from harness.scoring.truth import GroundTruth, Part
from harness.store.details import load_scored_images
from harness.store.workspace import Workspace

IMAGES_PER_SET = 2
SETS_PER_MODEL = 3
WIDTH_PX = 360

Strip = list[tuple[str, str]]
"""A row of pictures for one image. Each is given by its file's name and its caption."""


class Examples:
    """Writes example pictures into a folder, for the open parts whose pictures may be shown."""

    def __init__(self, workspace: Workspace, parts: Sequence[StoredPart], folder: Path) -> None:
        self.workspace = workspace
        self.folder = folder
        self.strips = {
            part.dataset.name: self._save_images(part)
            for part in parts
            if part.name is PartName.OPEN and part.dataset.show_pictures
        }

    def of_dataset(self, dataset: str) -> list[Strip]:
        """Return the data set's example images, each beside its fixation density."""
        return list(self.strips.get(dataset, {}).values())

    def of_model(self, model: str, output: Output, runs: Sequence[tuple[str, int]]) -> list[Strip]:
        """Save the model's maps of the example images, and return each beside its image.

        `runs` gives the data set and the number of each of the model's runs on an open part.
        """
        found = []
        shown = [(dataset, run) for dataset, run in runs if dataset in self.strips]
        for dataset, run in shown[:SETS_PER_MODEL]:
            for number, (image, strip) in enumerate(self.strips[dataset].items()):
                # A model that was told the questions has a map for the item, and others for its
                # picture.
                names = (image.image, image.picture)
                files = (f"{name}{suffix}" for name in names for suffix in DECODERS)
                paths = (self.workspace.maps(run) / file for file in files)
                path = next(filter(Path.exists, paths), None)
                if path is None:
                    continue
                values = read_map(path).astype(float)
                if output is Output.LOG_DENSITY:
                    values = at_image_size(values, image.shape, output)
                    values = np.exp(values - values.max())
                picture = self._save_map(values, f"{dataset}+{number}+{model}")
                found.append([*strip, (picture, model)])
        return found

    def _save_images(self, stored: StoredPart) -> dict[Fixations, Strip]:
        """Save the part's first images and their fixation densities, and return their strips."""
        images = load_scored_images(self.workspace, stored)[:IMAGES_PER_SET]
        part = Part(images, stored.dataset.sigma_px)
        files = find_images(self.workspace.stimuli(stored.stimuli_digest))
        strips = {}
        for number, image in enumerate(images):
            name = f"{stored.dataset.name}+{number}"
            stimulus = self._save(read_rgb(files[image.picture]), name)
            density = self._save_map(GroundTruth(part, image).density, f"{name}-fixations")
            caption = f"fixations for “{image.question.text}”" if image.question else "fixations"
            strips[image] = [(stimulus, dataset_title(stored.dataset)), (density, caption)]
        return strips

    def _save_map(self, values: NDArray[Any], name: str) -> str:
        levels = (values - values.min()) * (255 / (np.ptp(values) or 1))
        picture = Image.fromarray(levels.astype(np.uint8))
        picture.thumbnail((WIDTH_PX, 2 * WIDTH_PX))
        picture.putpalette(colormaps["inferno"](np.arange(256), bytes=True)[:, :3].tobytes())
        return self._save(picture.convert("RGB"), name)

    def _save(self, picture: Image.Image, name: str) -> str:
        self.folder.mkdir(parents=True, exist_ok=True)
        picture.thumbnail((WIDTH_PX, 2 * WIDTH_PX))
        picture.save(self.folder / f"{name}.jpg", quality=85)
        return f"{name}.jpg"
