"""This module writes a model's maps as the zip file that the MIT/Tübingen benchmark takes."""

import shutil
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from harness.core.choices import Rotation
from harness.core.images import find_images, image_shape
from harness.core.records import Provenance
from harness.pipeline.predicting import Predictor, predict_folder
from harness.readers.maps.sources import maps_in_folder
from harness.support import resources
from harness.support.errors import HarnessError, naming_map
from harness.support.leases import lease
from harness.support.progress import track


def predict_archive(
    predictor: Predictor,
    images: Path,
    out: Path,
    ppd: float,
    rotation: Rotation | None = None,
    question: str = "",
) -> Provenance:
    """Write a zip file with a map of each image's size, in a folder that is named after the model.

    The maps keep their values: one of 8 bits is a PNG file, and any other a `.npy` file.
    """
    from harness.scoring.scorer import at_image_size

    if out.exists():
        raise HarnessError(f"{out} exists already. Give --out a new name.")
    files = find_images(images)
    model = predictor.submission.manifest
    with lease(resources.cache("scratch")) as scratch:
        provenance = predict_folder(
            predictor,
            images,
            scratch / "maps",
            ppd,
            rotation,
            own_resolution=True,
            question=question,
        )
        maps = maps_in_folder(scratch / "maps", files)
        with zipfile.ZipFile(
            scratch / "maps.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive:
            for name, path in track(files.items(), "Packing the maps", len(files)):
                with naming_map(maps.label(name)):
                    values = at_image_size(
                        maps.read(name), image_shape(path, rotation), model.output
                    )
                _add_map(archive, f"{model.name}/{name}", values)
        out.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(scratch / "maps.zip", out)
    return provenance


def _add_map(archive: zipfile.ZipFile, stem: str, values: NDArray[Any]) -> None:
    if values.dtype == np.uint8:
        with archive.open(f"{stem}.png", "w") as file:
            Image.fromarray(values).save(file, "PNG")
    else:
        with archive.open(f"{stem}.npy", "w") as file:
            np.save(file, values)
