"""This module implements `harness check`, which tries a model on images of awkward kinds.

It uses no workspace, no held-out data and none of a team's quota.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from harness.core.fixations import Fixations
from harness.core.images import find_images, image_shape
from harness.pipeline.predicting import Predictor, predict_folder
from harness.readers.maps.sources import MapFiles, maps_in_folder
from harness.scoring.scorer import score_part
from harness.scoring.truth import Part
from harness.support import resources
from harness.support.errors import MapError
from harness.support.leases import lease

PPD = 35.0
QUESTION = "Does it say “Look here” above 40% of the café's sign?"
SIZES = {
    "ordinary": (800, 600),
    "portrait, odd sides": (301, 523),
    "grey": (400, 300),
    "blank": (320, 240),
    "tiny": (9, 7),
    "very wide": (2400, 160),
    "4K": (3840, 2160),
    "naïve v1.2": (200, 200),
}
"""The width and height of each test image, by its name."""


class Finding(NamedTuple):
    """Whether the model's map of one test image can be scored, and anything odd about it."""

    image: str
    size: str
    passed: bool
    remark: str


def check_model(predictor: Predictor) -> list[Finding]:
    """Run the model twice on the test images, and return a finding for each image.

    A run that fails raises an error. Whatever is wrong with a map is reported in its finding.
    """
    with lease(resources.cache("scratch")) as scratch:
        images = scratch / "images"
        _draw_images(images)
        first = _predict(predictor, images, scratch / "first")
        second = _predict(predictor, images, scratch / "second")
        files = find_images(images)
        return [_check_map(predictor, name, files[name], first, second) for name in SIZES]


def _predict(predictor: Predictor, images: Path, out: Path) -> MapFiles:
    question = QUESTION if predictor.submission.manifest.reads_questions else ""
    predict_folder(predictor, images, out, PPD, own_resolution=True, question=question)
    return maps_in_folder(out, SIZES)


def _draw_images(folder: Path) -> None:
    folder.mkdir()
    for name, (width, height) in SIZES.items():
        image = Image.new("RGB", (width, height), "white")
        if name != "blank":
            draw = ImageDraw.Draw(image)
            side = min(width, height)
            draw.rectangle((0, 0.7 * height, width, height), "#6b8f5a")
            draw.circle((0.3 * width, 0.4 * height), 0.12 * side, "#d8391f")
            font_size = max(side // 20, 4)
            draw.text((0.55 * width, 0.2 * height), "Look here", "black", font_size=font_size)
        if name == "grey":
            image = image.convert("L")
        image.save(folder / f"{name}.png", compress_level=1)


def _check_map(
    predictor: Predictor, name: str, path: Path, first: MapFiles, second: MapFiles
) -> Finding:
    """Return the finding for one test image, given the maps of the first and the second run."""
    height, width = image_shape(path)
    size = f"{width}x{height}"
    # Scoring with one fixation and no metrics applies all the checks that real scoring would.
    part = Part([Fixations(name, (height, width), np.zeros(1), np.zeros(1))], PPD)
    output = predictor.submission.manifest.output
    try:
        (scores,) = score_part(part, first, [], output)
        list(score_part(part, second, [], output))
    except MapError as error:
        return Finding(name, size, passed=False, remark=str(error))
    values = first.read(name)
    remarks = []
    if scores.resized:
        remarks.append("The map is not the image's size, and will be resized.")
    if not np.array_equal(values, second.read(name)):
        remarks.append("Two runs gave different maps, so scores will vary.")
    if name != "blank" and values.min() == values.max():
        remarks.append("The map is constant, and scores as chance.")
    return Finding(name, size, passed=True, remark=" ".join(remarks))
