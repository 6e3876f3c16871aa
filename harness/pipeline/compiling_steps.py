"""This module makes numba compile the numerical loops ahead of their first use.

numba compiles a loop for the types that it is called with, and keeps the result on disk. So this
does each kind of work once, on a tiny made-up data set.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import imagecodecs
import numpy as np
from numpy.typing import NDArray

from harness.core.bars import Bar
from harness.core.choices import Output, Reference
from harness.core.fixations import Fixations
from harness.readers.maps.grey_png import decode_grey_png
from harness.scoring.negatives import SampledPool
from harness.scoring.protocols import all_metrics
from harness.scoring.references import score_reference
from harness.scoring.scorer import score_part
from harness.scoring.truth import Part
from harness.triangles.analysis import analyse_bar
from harness.triangles.maps import map_errors

SHAPE = (240, 320)
PPD = 10
BAR = Bar("chart", "bar", base=(200, 200), tip=(200, 50), ruler=(50, 50))


@dataclass(frozen=True)
class _SameMap:
    """This offers one map to the scorer for every image."""

    values: NDArray[Any]

    def read(self, image: str) -> NDArray[Any]:
        return self.values.copy()

    def label(self, image: str) -> str:
        return image


def compiling_steps() -> Iterator[None]:
    """Do each kind of work, starting with those that most commands need, and yield after each."""
    random = np.random.default_rng(0)
    observers = (np.arange(60) % 4).astype(str)
    images = []
    for name in ("first", "second"):
        x, y = random.normal(np.repeat(BAR.landmarks, 20, axis=0), PPD / 2).T.copy()
        images.append(Fixations(name, SHAPE, x, y, {"observer": observers}))
    part = Part(images, PPD)
    saliency = random.uniform(1, 255, SHAPE)

    for row in Reference:
        for metric in all_metrics(Output.LOG_DENSITY):
            list(score_reference(row, part, [metric]))
            yield
    decode_grey_png(bytes(imagecodecs.png_encode(saliency.astype(np.uint8))))
    yield
    for output, values in _each_kind_of_map(saliency):
        list(score_part(part, _SameMap(values), all_metrics(output), output))
        yield
    map_errors(saliency, BAR, PPD)
    yield
    SampledPool(images).negatives(images[0])
    yield
    _ = analyse_bar(BAR, images[0], PPD).errors_over_pairs


def _each_kind_of_map(saliency: NDArray[Any]) -> Iterator[tuple[Output, NDArray[Any]]]:
    """Yield the map in each type, and then as log densities of the full and of a smaller size."""
    for dtype in ("uint8", "float32", "float64"):
        yield Output.MAP, saliency.astype(dtype)
    for values in (saliency, saliency[::2, ::2]):
        for dtype in ("float32", "float64"):
            yield Output.LOG_DENSITY, np.log(values / values.sum()).astype(dtype)
