"""This module turns images and fixations into the samples that Fovea's readout is trained on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from fovea_inputs import Backbone, readout_inputs
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter
from torch import Tensor

from harness.support.parallel import available_cores, map_in_threads
from harness.support.progress import track
from training.exported import VALIDATE_EVERY, open_examples
from training.simulated_charts import simulated_chart

SIMULATED = "simulated"
TARGET_BLUR_CELLS = 0.7


class ViewedImage(NamedTuple):
    """This record holds an RGB image and the recorded or simulated fixations on it."""

    source: str
    """This is the name of the export's folder, or `SIMULATED`."""
    is_validation: bool
    image: NDArray[np.uint8]
    points: NDArray[np.float64]
    """The fixations are rows of x and y, in pixels."""
    may_mirror: bool
    """A photograph may be mirrored in training. A chart may not, as it is read from the left."""


@dataclass(frozen=True)
class Sample:
    """A sample holds the readout's inputs for one image, and the density that it should give."""

    source: str
    is_validation: bool
    features: Tensor
    details: Tensor
    target: Tensor
    """This is each cell's share of the fixations, on a grid twice as fine as the readout's."""
    mirrored: "Sample | None" = None


def recorded_images(exports: Sequence[Path]) -> Iterator[ViewedImage]:
    """Yield the open images of the exports in some folders."""
    for export in exports:
        for example in open_examples(export):
            yield ViewedImage(
                source=export.name,
                is_validation=example.is_validation,
                image=example.image(),
                points=example.points(),
                may_mirror=example.is_natural,
            )


def simulated_images(count: int) -> Iterator[ViewedImage]:
    """Yield `count` generated charts with simulated fixations, the same ones on every call."""
    for seed in range(count):
        image, points = simulated_chart(seed)
        yield ViewedImage(
            source=SIMULATED,
            is_validation=seed % VALIDATE_EVERY == 0,
            image=image,
            points=points,
            may_mirror=False,
        )


def make_samples(images: Iterable[ViewedImage], backbone: Backbone) -> list[Sample]:
    """Return a sample for each image. The backbone is frozen, so it has to run only this once."""
    # Spreading the images over the cores scales better than spreading each layer.
    torch.set_num_threads(1)
    results = map_in_threads(lambda viewed: _make_sample(viewed, backbone), images)
    samples = list(track(results, "Features", None))
    torch.set_num_threads(available_cores())
    return samples


@torch.no_grad()
def _make_sample(viewed: ViewedImage, backbone: Backbone) -> Sample:
    def inputs_of(image: NDArray[np.uint8]) -> tuple[Tensor, Tensor]:
        features, details = readout_inputs([torch.from_numpy(image)[None]], backbone)
        return features[0].half(), details[0]

    features, details = inputs_of(viewed.image)
    target_shape = [2 * side for side in details.shape[1:]]
    extent = [(0, side) for side in viewed.image.shape[:2]]
    counts, _ = np.histogramdd(viewed.points[:, ::-1], target_shape, extent)
    shares = gaussian_filter(counts, TARGET_BLUR_CELLS) / len(viewed.points)
    sample = Sample(
        source=viewed.source,
        is_validation=viewed.is_validation,
        features=features,
        details=details,
        target=torch.tensor(shares, dtype=torch.float32),
    )
    if not viewed.may_mirror:
        return sample
    features, details = inputs_of(viewed.image[:, ::-1].copy())
    mirrored = replace(sample, features=features, details=details, target=sample.target.flip(1))
    return replace(sample, mirrored=mirrored)
