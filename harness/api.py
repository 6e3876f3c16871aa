"""This module scores maps and analyses fixations held in arrays, for notebooks and training loops.

docs/python.md has examples.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.core.bars import Bar
from harness.core.choices import Output, ProtocolName, as_choice
from harness.core.fixations import Shape
from harness.readers.arrays import as_array, as_fixations, drop_off_image, is_points
from harness.readers.maps.planes import as_plane
from harness.scoring import scorer
from harness.scoring.protocols import choose_metrics
from harness.scoring.registry import Basis, Metric
from harness.scoring.scores import Scores
from harness.scoring.truth import Part
from harness.support.errors import HarnessError, naming_map, some_of

if TYPE_CHECKING:
    from harness.triangles.analysis import BarAnalysis

Item = TypeVar("Item")
PerImage = Mapping[str, Item] | Sequence[Item] | NDArray[Any]
"""This holds one item for each image: by name in a mapping, or by position in a list or batch."""
ProtocolArgument = Literal["mit", "tuebingen"] | ProtocolName
OutputArgument = Literal["map", "log-density"] | Output


class Scorer:
    """A scorer prepares a set of fixations once, so that many sets of maps can be scored on them.

    Use it in a training loop, or to score maps that are smaller than their images.
    """

    def __init__(
        self, fixations: PerImage[ArrayLike], shapes: PerImage[Shape], sigma_px: float
    ) -> None:
        """Check and prepare the fixations. A few that are off their image are dropped.

        Args:
            fixations: Each image's rows of x and y, in pixels from its top left, or its binary
                fixation map. Give a dictionary by the images' names, or a list or batch, whose
                images are named "0", "1" and so on.
            shapes: Each image's (height, width), by the same names or positions.
            sigma_px: The standard deviation of the Gaussian that blurs the fixations into a
                density. It is usually the pixels in one degree of visual angle.

        Raises:
            HarnessError: An image has no shape or is too large, there are no fixations at all, or
                `sigma_px` is out of range. It is also raised for fixations that have neither
                form, or that seem to be swapped, scaled or in screen coordinates.

        Warns:
            UserWarning: Fixations were dropped.
        """
        points = _by_name(fixations)
        named_shapes = _by_name(shapes)
        _require_for_each_image(points, named_shapes, "shape")
        unchecked = [as_fixations(name, points[name], named_shapes[name]) for name in points]
        images = drop_off_image(unchecked)
        self._names = list(points)
        self._fixated = {image.image: image for image in images if len(image)}
        self._part = Part(list(self._fixated.values()), sigma_px)
        self._name_of: dict[object, str] = {name: name for name in points}
        # If the names are themselves numbers, an index could be mistaken for a name.
        if all(isinstance(name, str) for name in points):
            self._name_of |= dict(enumerate(points))

    def score(
        self,
        maps: PerImage[ArrayLike],
        *,
        images: Sequence[str] | Sequence[int] | ArrayLike | None = None,
        protocol: ProtocolArgument = "mit",
        metrics: Iterable[str] | None = None,
        output: OutputArgument = "map",
        jobs: int | None = None,
        stretch: bool = False,
    ) -> Scores:
        """Score one map for each image, or for each image of a minibatch.

        Args:
            maps: Arrays or tensors, by the same names or positions as the fixations. A map of
                another size but the same proportions is resized to its image. A log density must
                sum to 1 at its own size.
            images: The names of a minibatch's images, or their indices in the fixations. A list or
                batch of `maps` is then in this order. The scores are those that the images get in
                the whole set, but log densities get no `sauc`, which needs all the images' maps.
            protocol: The benchmark whose definitions of the metrics are used.
            metrics: The names of the metrics. The default is all that the protocol has for this
                kind of output. docs/metrics.md lists them.
            output: Whether the maps are saliency maps or log densities.
            jobs: The number of threads. The default is one for each core.
            stretch: Whether a map of other proportions is stretched to its image, as the output
                of a network with a fixed input size must be.

        Returns:
            Every image's score on every metric. An image without fixations gets NaN.

        Raises:
            HarnessError: A map is missing or cannot be scored, for example because it holds NaN or
                has other proportions than its image. It is also raised for an unknown image,
                protocol, output or metric, and for `ig` on maps that are not log densities.
        """
        protocol = as_choice(ProtocolName, protocol, "protocol")
        output = as_choice(Output, output, "output")
        chosen_metrics = choose_metrics(protocol, output, metrics)
        names = self._names if images is None else self._names_of(images)
        if images is not None and output is Output.LOG_DENSITY:
            chosen_metrics = _for_minibatch(chosen_metrics, are_named=metrics is not None)
        if isinstance(maps, Mapping):
            _require_for_each_image(filter(self._fixated.__contains__, names), maps, "map")
        named_maps = _by_name(maps)
        keys = names if isinstance(maps, Mapping) else _keys_by_position(names, named_maps)

        results = []
        for positions in _without_repeats(names):
            arrays = _MapsInMemory(named_maps, {name: keys[at] for name, at in positions.items()})
            chosen = [self._fixated[name] for name in positions if name in self._fixated]
            for result in scorer.score_part(
                self._part, arrays, chosen_metrics, output, jobs, stretch, chosen
            ):
                results.append(result._replace(image=str(positions[result.image])))
        by_position = Scores.collect(list(_by_name(names)), chosen_metrics, results)
        return replace(by_position, images=list(names))

    def _names_of(self, images: Any) -> list[str]:
        """Return the names of a minibatch's images, which are given by name or by index."""
        keys = images.tolist() if hasattr(images, "tolist") else images
        if isinstance(keys, str) or not isinstance(keys, Iterable):
            raise HarnessError(f"`images` is a list of names or indices, such as [{keys!r}].")
        names = []
        for image in keys:
            key = image.tolist() if hasattr(image, "tolist") else image
            if isinstance(key, bool | list) or key not in self._name_of:
                raise HarnessError(
                    f"There is no image {key!r}. Give the names of the fixations' images, such as "
                    f"{self._names[0]!r}, or their indices from 0 to {len(self._names) - 1}."
                )
            names.append(self._name_of[key])
        return names


def score_maps(
    maps: PerImage[ArrayLike],
    fixations: PerImage[ArrayLike],
    *,
    sigma_px: float,
    protocol: ProtocolArgument = "mit",
    metrics: Iterable[str] | None = None,
    output: OutputArgument = "map",
    jobs: int | None = None,
) -> Scores:
    """Score the maps of several images against the fixations on those images.

    A few fixations that are off their image are dropped, with a warning.

    Args:
        maps: One array or tensor for each image, of that image's size. Give a dictionary by the
            images' names, or a list or batch, whose images are named "0", "1" and so on.
        fixations: Each image's rows of x and y, in pixels from its top left, or its binary fixation
            map, by the same names or positions.
        sigma_px: The standard deviation of the Gaussian that blurs the fixations into a density.
            It is usually the pixels in one degree of visual angle.
        protocol: The benchmark whose definitions of the metrics are used.
        metrics: The names of the metrics. The default is all that the protocol has for this kind
            of output. docs/metrics.md lists them.
        output: Whether the maps are saliency maps or log densities.
        jobs: The number of threads. The default is one for each core.

    Returns:
        Every image's score on every metric. An image without fixations gets NaN.

    Raises:
        HarnessError: A map is missing or cannot be scored, the fixations do not fit the maps, or
            an option is not valid. `Scorer` and `Scorer.score` list the cases.
    """
    named_maps = _by_name(maps)
    points = _by_name(fixations)
    _require_for_each_image(points, named_maps, "map")
    arrays = _MapsInMemory(named_maps, {name: name for name in points})
    shapes = {name: arrays.shape(name) for name in points}
    prepared = Scorer(points, shapes, sigma_px)
    return prepared.score(maps, protocol=protocol, metrics=metrics, output=output, jobs=jobs)


def score_map(
    saliency: ArrayLike,
    fixations: ArrayLike,
    *,
    sigma_px: float,
    protocol: ProtocolArgument = "mit",
    metrics: Iterable[str] | None = None,
    output: OutputArgument = "map",
) -> dict[str, float]:
    """Score the map of one image against the fixations on that image.

    A few fixations that are off the image are dropped, with a warning.

    Args:
        saliency: The map, as an array or tensor of the image's size.
        fixations: Rows of x and y, in pixels from the image's top left, or a binary fixation map.
        sigma_px: The standard deviation of the Gaussian that blurs the fixations into a density.
            It is usually the pixels in one degree of visual angle.
        protocol: The benchmark whose definitions of the metrics are used.
        metrics: The names of the metrics. The default is all that the protocol has for this kind
            of output. docs/metrics.md lists them.
        output: Whether the map is a saliency map or a log density.

    Returns:
        The score on each metric, by its name. `sauc` and `ig` need the fixations on other images,
        so they are left out, or are NaN if `metrics` names them.

    Raises:
        HarnessError: The map cannot be scored, the fixations do not fit it, or an option is not
            valid. `Scorer` and `Scorer.score` list the cases.
    """
    scores = score_maps(
        [saliency],
        [fixations],
        sigma_px=sigma_px,
        protocol=protocol,
        metrics=metrics,
        output=output,
    )
    values = scores.means()
    if metrics is not None:
        return values
    return {name: value for name, value in values.items() if not math.isnan(value)}


def analyse_points(
    bar: Bar, points: ArrayLike, shape: Shape, ppd: float, observers: ArrayLike | None = None
) -> "BarAnalysis":
    """Estimate how far off a bar is read, from the fixations of the people who read it.

    A few fixations that are off the image are dropped, with a warning.

    Args:
        bar: The bar, with its landmarks in the pixels of the image.
        points: The fixations, as rows of x and y in pixels from the image's top left, or as a
            binary fixation map.
        shape: The image's (height, width).
        ppd: The pixels per degree of visual angle.
        observers: The name or number of the observer who made each fixation. With them, the result
            has confidence intervals and aligned spreads. They cannot go with a fixation map.

    Returns:
        The clusters' spreads, the errors that they predict, and every other result for the bar.

    Raises:
        HarnessError: The points are not rows of x and y in pixels of this image, there is not one
            observer for each, a landmark is off the image, two landmarks coincide, or `ppd` is
            under 1.
    """
    # This imports scipy's optimiser, which takes longer than most scoring does.
    from harness.triangles.analysis import analyse_bar

    fixations = as_fixations(bar.image, points, shape)
    if observers is not None:
        if not is_points(as_array(points)):
            raise HarnessError(
                "A fixation map does not say who made each fixation. Give rows of x and y with "
                "`observers`, or leave `observers` out."
            )
        observer_names = np.asarray(observers).astype(str)
        if observer_names.shape != (len(fixations),):
            raise HarnessError(
                f"There are {len(fixations):,} fixations, but `observers` has the shape "
                f"{observer_names.shape}. Give one observer for each fixation."
            )
        fixations.details["observer"] = observer_names
    [on_image] = drop_off_image([fixations])
    return analyse_bar(bar, on_image, ppd)


@dataclass(frozen=True)
class _MapsInMemory:
    """This offers a caller's arrays and tensors to the scorer, by the names of their images."""

    maps: Mapping[str, Any]
    """A map is looked up only when it is scored, because the caller's mapping may load it then."""
    keys: Mapping[str, str]
    """Each image's key in `maps`."""

    def read(self, image: str) -> NDArray[Any]:
        """Return the image's map as a two-dimensional array."""
        return as_plane(as_array(self.maps[self.keys[image]]))

    def shape(self, image: str) -> Shape:
        """Return the height and width of the image's map."""
        with naming_map(self.label(image)):
            height, width = self.read(image).shape
        return height, width

    def label(self, image: str) -> str:
        """Return what a message calls the image's map."""
        return f"the map {image}"


def _by_name(items: Any) -> Mapping[str, Any]:
    """Return a mapping as it is, and name the items of a list or batch by their positions."""
    if isinstance(items, Mapping):
        return items
    if hasattr(items, "detach"):
        items = as_array(items)  # One copy from a GPU is quicker than one for each image.
    return {str(position): item for position, item in enumerate(items)}


def _keys_by_position(names: Sequence[str], listed: Mapping[str, Any]) -> list[str]:
    """Return the key of each name's map in a list or batch, and raise unless each has one."""
    if len(listed) != len(names):
        raise HarnessError(
            f"There are {len(listed)} maps for {len(names)} images. Give one map for each image, "
            "or name a minibatch's images with `images`."
        )
    return list(listed)


def _without_repeats(names: Sequence[str]) -> Iterable[dict[str, int]]:
    """Split a minibatch into groups with no image twice, each a dictionary of positions by name.

    A sampler may draw an image several times, each with its own map.
    """
    groups: dict[int, dict[str, int]] = defaultdict(dict)
    seen: Counter[str] = Counter()
    for position, name in enumerate(names):
        groups[seen[name]][name] = position
        seen[name] += 1
    return groups.values()


def _for_minibatch(metrics: Sequence[Metric], are_named: bool) -> list[Metric]:
    """Return the metrics that can score a log density without the other images' densities."""
    shuffled = [metric for metric in metrics if metric.basis is Basis.SHUFFLED]
    if shuffled and are_named:
        raise HarnessError(
            f"The {shuffled[0].name} of a log density needs the densities of all the images. "
            "Leave it out of `metrics`, or score the whole set without `images`."
        )
    return [metric for metric in metrics if metric not in shuffled]


def _require_for_each_image(images: Iterable[str], items: Mapping[str, Any], noun: str) -> None:
    if missing := [image for image in images if image not in items]:
        raise HarnessError(f"These images have fixations but no {noun}: {some_of(missing)}.")
