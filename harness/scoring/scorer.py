"""Scoring a model's maps on a part, on all cores, with only a few images in memory at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import chain
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from harness.core.choices import Output
from harness.core.fixations import Fixations, Shape
from harness.scoring.comparison import Comparison
from harness.scoring.filters import resize
from harness.scoring.log_density import (
    Density,
    Divider,
    MeanDensity,
    Probabilities,
    divider,
    probabilities_of,
    refuse_undeclared_log_density,
)
from harness.scoring.registry import Basis, Metric
from harness.scoring.saliency import SaliencyMap
from harness.scoring.truth import GroundTruth, Part
from harness.support.errors import HarnessError, naming_map
from harness.support.parallel import map_in_threads

# glibc gives freed memory back to the system, so each image's arrays would cause page faults again,
# which can take as long as scoring. Once it has freed a block of nearly 32 MiB, it keeps up to
# twice that for reuse (see M_MMAP_THRESHOLD in `man mallopt`). This line frees such a block.
np.empty(2**25 - 2**16, np.uint8)


class Maps(Protocol):
    """A source of one map for each image, such as a folder or a dictionary of arrays."""

    def read(self, image: str) -> NDArray[Any]:
        """Return the image's map as a 2-D array."""

    def label(self, image: str) -> str:
        """Return what to call the image's map in a message."""


class ImageScores(NamedTuple):
    """One image's score by each metric, and whether it had a plain map that was resized."""

    image: str
    values: dict[Metric, float]
    resized: bool = False


def score_part(
    part: Part,
    maps: Maps,
    metrics: Sequence[Metric],
    output: Output,
    jobs: int | None = None,
    stretch: bool = False,
    minibatch: Sequence[Fixations] | None = None,
) -> Iterator[ImageScores]:
    """Yield every image's scores, in no particular order, using `jobs` threads.

    A map of another size is resized to its image. If it has other proportions too, that needs
    `stretch`. With a `minibatch` of the part's images, only those are scored.

    Raises:
        MapError: If a map cannot be scored. No image is skipped.
    """
    images = part.images if minibatch is None else minibatch
    if output is Output.LOG_DENSITY:
        return _score_log_densities(part, images, maps, metrics, jobs, stretch)
    return _score_plain_maps(part, images, maps, metrics, jobs, stretch)


def intensity(values: NDArray[Any], shape: Shape, output: Output, sigma_px: float) -> NDArray[Any]:
    """Return a scored map in the form that is compared with the fixation density."""
    if output is Output.LOG_DENSITY:
        probabilities = _fitted_probabilities(values, shape)
        return Density(probabilities, sigma_px).best_map(Basis.DENSITY).values
    return fitted_to_image(values, shape).values


def at_image_size(
    values: NDArray[Any], image_shape: Shape, output: Output, stretch: bool = False
) -> NDArray[Any]:
    """Return a plain map or a log density at its image's size, in a form to save or to show."""
    if values.shape == image_shape:
        return values
    if output is Output.LOG_DENSITY:
        with np.errstate(divide="ignore"):
            logs = np.log(_fitted_probabilities(values, image_shape, stretch))
        return logs.astype(np.float32)
    return fitted_to_image(values, image_shape, stretch).values


def fitted_to_image(values: NDArray[Any], image_shape: Shape, stretch: bool = False) -> SaliencyMap:
    """Check a plain map, and return it at its image's size."""
    refuse_undeclared_log_density(values)
    saliency = SaliencyMap(values)
    if values.shape == image_shape:
        return saliency
    if not stretch:
        _require_same_proportions(values.shape, image_shape)
    return _resized(saliency, image_shape)


def same_proportions(first: Shape, second: Shape) -> bool:
    """Return whether shrinking the larger shape gives the smaller, to within a pixel."""
    return abs(first[0] * second[1] - first[1] * second[0]) <= max(*first, *second)


def needs_mean_density(part: Part, metrics: Sequence[Metric]) -> bool:
    """Return whether any of the metrics divides a density by its mean on the other images."""
    return len(part.pictures) > 1 and any(metric.basis is Basis.SHUFFLED for metric in metrics)


def images_by_shape(part: Part) -> list[Fixations]:
    """Return the part's images with equal shapes together, since much is cached for each shape."""
    return sorted(part.images, key=lambda image: image.shape)


def apply_metrics(
    metrics: Sequence[Metric], truth: GroundTruth, map_for: Callable[[Basis], SaliencyMap]
) -> dict[Metric, float]:
    """Return each metric's score on one image. `map_for` gives the map for a metric's basis."""
    scores: dict[Metric, float] = {}
    comparison = None
    # Taking one basis at a time frees its map before the next but one is made.
    for basis in Basis:
        if chosen := [metric for metric in metrics if metric.basis is basis]:
            saliency = map_for(basis)
            # Metrics that get the same map share a comparison, and so its passes over the pixels.
            if comparison is None or comparison.saliency is not saliency:
                comparison = Comparison(saliency, truth)
            scores |= {metric: metric.function(comparison) for metric in chosen}
    return {metric: scores[metric] for metric in metrics}


def _score_plain_maps(
    part: Part,
    images: Sequence[Fixations],
    maps: Maps,
    metrics: Sequence[Metric],
    jobs: int | None,
    stretch: bool,
) -> Iterator[ImageScores]:
    def score(image: Fixations) -> ImageScores:
        with naming_map(maps.label(image.image)):
            values = maps.read(image.image)
            saliency = fitted_to_image(values, image.shape, stretch)
            scores = apply_metrics(metrics, GroundTruth(part, image), lambda _: saliency)
        return ImageScores(image.image, scores, resized=values.shape != image.shape)

    return map_in_threads(score, sorted(images, key=lambda image: image.shape), jobs)


def _score_log_densities(
    part: Part,
    images: Sequence[Fixations],
    maps: Maps,
    metrics: Sequence[Metric],
    jobs: int | None,
    stretch: bool,
) -> Iterator[ImageScores]:
    def read_probabilities(image: Fixations) -> Probabilities:
        with naming_map(maps.label(image.image)):
            values = maps.read(image.image)
            return _fitted_probabilities(values, image.shape, stretch)

    def read_picture(picture: Fixations) -> Probabilities:
        """Return the mean of the densities for the picture's questions, or its only density."""
        items = part.items_of(picture)
        if len(items) == 1:
            return read_probabilities(items[0])
        return reduce(np.add, map(read_probabilities, items)) / len(items)

    mean = None
    if needs_mean_density(part, metrics):
        mean = MeanDensity(part.pictures, read_picture, jobs)

    def score(picture: Fixations) -> list[ImageScores]:
        items = part.items_of(picture)
        divide: Divider | None = None
        if mean:
            is_alone = len(items) == 1
            divide = mean.divide if is_alone else divider(mean.without(read_picture(picture)))
        results = []
        for item in items:
            density = Density(read_probabilities(item), part.sigma_px, divide)
            with naming_map(maps.label(item.image)):
                scores = apply_metrics(metrics, GroundTruth(part, item), density.best_map)
            results.append(ImageScores(item.image, scores))
        return results

    pictures = sorted(
        dict.fromkeys(map(part.picture_of, images)), key=lambda picture: picture.shape
    )
    return chain.from_iterable(map_in_threads(score, pictures, jobs))


def _fitted_probabilities(
    log_density: NDArray[Any], image_shape: Shape, stretch: bool = False
) -> Probabilities:
    """Check a log density, and return its probabilities at its image's size."""
    if not stretch:
        _require_same_proportions(log_density.shape, image_shape)
    return probabilities_of(log_density, image_shape)


def _resized(saliency: SaliencyMap, image_shape: Shape) -> SaliencyMap:
    resized = resize(saliency.values.astype(float), image_shape)
    # A bicubic resize overshoots. Values below 0 would shift the whole map when it is normalised,
    # and ripples would break its ties.
    resized = resized.clip(saliency.low, saliency.high)
    if saliency.values.dtype != float:
        # Rounding to single precision removes the tiny errors that would also break ties.
        resized = resized.astype("float32")
    return SaliencyMap(resized)


def _require_same_proportions(map_shape: Shape, image_shape: Shape) -> None:
    if same_proportions(map_shape, image_shape):
        return
    transposed = same_proportions(map_shape[::-1], image_shape)
    reason = "it looks transposed" if transposed else "only the same proportions are resized"
    fix = "If the model stretched the image to this shape, add --stretch"
    map_size = f"{map_shape[1]}x{map_shape[0]}"
    image_size = f"{image_shape[1]}x{image_shape[0]}"
    raise HarnessError(f"it is {map_size} and its image is {image_size}; {reason}. {fix}")
