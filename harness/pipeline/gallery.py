"""This module gathers what `harness gallery` draws: images, people's fixations and stored maps."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection

from harness.core.choices import Output, PartName, ProtocolName
from harness.core.fixations import Fixations
from harness.core.images import find_images, without_image_suffix
from harness.core.records import StoredPart
from harness.pipeline.evaluating import stored_maps
from harness.scoring.registry import Metric
from harness.scoring.scorer import at_image_size
from harness.scoring.truth import GroundTruth, Part
from harness.store.datasets import current_parts
from harness.store.details import load_scored_images
from harness.store.shown import Entry, check_models_have_rows, entries_on, scores_by_name
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError, some_of

MAX_ROWS = 24
MAX_MODELS = 12


@dataclass(frozen=True)
class Example:
    """One row of a figure: an image, where people looked, and each model's prediction."""

    path: Path
    fixations: Fixations
    density: NDArray[Any]
    maps: Sequence[NDArray[Any]]
    captions: Sequence[str] = ()
    """A short text for each map, such as its score."""


@dataclass(frozen=True)
class ImageChoice:
    """Which images a gallery shows. With no names and no rule, they are spread over the part."""

    names: Sequence[str] = ()
    worst: bool = False
    """Whether to show those on which the first model scores worst."""
    differ: bool = False
    """Whether to show those on which the first two models' scores differ most."""
    count: int = 4


def example_of(
    part: Part, image: Fixations, path: Path, maps: Sequence[tuple[NDArray[Any], Output]]
) -> Example:
    """Return an image's row. A log density is shown as a density, at the image's size."""
    shown = []
    for values, output in maps:
        values = at_image_size(values, image.shape, output)
        shown.append(np.exp(values) if output is Output.LOG_DENSITY else values)
    return Example(path, image, GroundTruth(part, image).density, shown)


def choose_part(db: Connection, dataset: str | None, name: PartName) -> StoredPart:
    """Return the named set's part. Without a name, that is the workspace's only open part."""
    if dataset is None and name is PartName.HELD_OUT:
        raise HarnessError("A gallery shows private fixations, so name the set with --dataset.")
    parts = current_parts(db, [dataset] if dataset else [], name)
    if len(parts) != 1:
        names = some_of([part.dataset.name for part in parts]) or "none"
        raise HarnessError(f"Name a data set with --dataset. These have an open part: {names}.")
    return parts[0]


def gather_gallery(
    db: Connection,
    workspace: Workspace,
    stored: StoredPart,
    models: Sequence[str],
    choice: ImageChoice,
    protocol: ProtocolName,
    metric: Metric,
) -> tuple[list[Entry], list[Example]]:
    """Return the models' entries in the given order, and a row for each chosen image."""
    _check_request(models, choice)
    check_models_have_rows(db, models, [stored])
    by_name = {entry.model: entry for entry in entries_on(db, stored, protocol, models=models)}
    entries = [by_name[model] for model in models]
    for entry in entries:
        if entry.is_reference:
            raise HarnessError(f"{entry.model} has no maps. People's fixations are always shown.")
        if metric.name not in entry.scores:
            raise HarnessError(f"{entry.model} has no {metric.label}. Choose another --metric.")
    scores = [scores_by_name(db, entry, protocol, metric.name) for entry in entries]
    part = Part(load_scored_images(workspace, stored), stored.dataset.sigma_px)
    images = _choose_images(part.images, scores, choice, metric)

    files = find_images(workspace.stimuli(stored.stimuli_digest))
    sources = []
    for entry in entries:
        assert entry.prediction_id is not None
        folder = workspace.maps(entry.prediction_id)
        sources.append((stored_maps(folder, images, entry.told_question), Output(entry.output)))
    examples = []
    for image in images:
        maps = [(source.read(image.image), output) for source, output in sources]
        captions = [_caption(metric, own.get(image.image)) for own in scores]
        example = example_of(part, image, files[image.picture], maps)
        examples.append(replace(example, captions=captions))
    return entries, examples


def _check_request(models: Sequence[str], choice: ImageChoice) -> None:
    if bool(choice.names) + choice.worst + choice.differ > 1:
        raise HarnessError("Give only one of --image, --worst and --differ.")
    if len(models) < choice.worst + 2 * choice.differ:
        raise HarnessError("--worst needs one --model, and --differ needs two.")
    if len(models) > MAX_MODELS or max(len(choice.names), choice.count) > MAX_ROWS:
        raise HarnessError(f"A gallery takes up to {MAX_MODELS} models and {MAX_ROWS} images.")


def _choose_images(
    images: Sequence[Fixations],
    scores: Sequence[dict[str, float]],
    choice: ImageChoice,
    metric: Metric,
) -> list[Fixations]:
    if choice.names:
        named = [image for name in choice.names for image in _named(images, name)]
        if len(named) > MAX_ROWS:
            raise HarnessError(
                f"These pictures have {len(named)} questions, and a gallery takes {MAX_ROWS} rows. "
                f"Name fewer pictures, or single questions such as {named[0].image}."
            )
        return named
    if choice.worst:
        sign = 1 if metric.higher_is_better else -1
        order = {name: sign * score for name, score in scores[0].items()}
    elif choice.differ:
        first, second = scores[:2]
        order = {name: -abs(first[name] - second[name]) for name in first.keys() & second.keys()}
    else:
        return list(images[:: max(len(images) // choice.count, 1)][: choice.count])
    scored = [image for image in images if image.image in order]
    return sorted(scored, key=lambda image: order[image.image])[: choice.count]


def _named(images: Sequence[Fixations], name: str) -> list[Fixations]:
    """Return the image or item of this name, or all items of the picture of this name."""
    spellings = {name, without_image_suffix(name)}
    found = [image for image in images if spellings & {image.image, image.picture}]
    if not found:
        names = some_of([image.image for image in images])
        raise HarnessError(f"This part has no image {name}. It has {names}.")
    return found


def _caption(metric: Metric, score: float | None) -> str:
    return "" if score is None else f"{metric.label} {score:z.2f}"
