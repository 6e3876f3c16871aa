"""Scoring a run's stored maps, or a reference row, against a part's private fixations."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.bars import Bar
from harness.core.choices import Origin, PartName, Reference
from harness.core.fixations import Fixations
from harness.core.questions import askers_of, grouped_by_picture
from harness.pipeline.tasks import Task
from harness.readers.maps.sources import MapFiles, maps_in_folder
from harness.scoring.protocols import recorded_metrics
from harness.scoring.references import reference_intensity, score_reference
from harness.scoring.scorer import intensity, score_part
from harness.scoring.truth import GroundTruth, Part
from harness.stats.summary import scores_by_picture, summarise, summarise_held_out
from harness.store.details import load_scored_images
from harness.store.evaluations import WHOLE_PART, Evaluation, MetricScores
from harness.store.part_files import load_landmarks
from harness.store.workspace import Workspace
from harness.support.digests import folder_digest
from harness.support.errors import MapError
from harness.support.parallel import map_in_threads
from harness.support.progress import track

if TYPE_CHECKING:
    from harness.triangles.maps import EdgeAgreement

MapOf = Callable[[Fixations], NDArray[Any]]


def evaluate(workspace: Workspace, task: Task) -> Evaluation:
    """Return the scores that the task lacks: all of them, or those of its missing metrics."""
    part = Part(load_scored_images(workspace, task.part), task.part.dataset.sigma_px)
    names = [image.image for image in part.images]
    output = task.model.output
    wanted = recorded_metrics(output)
    if task.evaluation is not None:
        wanted = {key: wanted[key] for key in task.missing_metrics}
    # Both protocols share some metrics, which are computed once.
    metrics = list(dict.fromkeys(wanted.values()))

    if task.model.origin is Origin.REFERENCE:
        row = Reference(task.model.name)
        results = score_reference(row, part, metrics)
        map_of: MapOf = partial(reference_intensity, row, part)
    else:
        maps = stored_maps(_checked_maps(workspace, task), part.images, task.is_told_questions)
        results = score_part(part, maps, metrics, output)

        def map_of(image: Fixations) -> NDArray[Any]:
            return intensity(maps.read(image.image), image.shape, output, part.sigma_px)

    by_image = {result.image: result for result in track(results, f"Scoring {task}", len(names))}
    by_metric = {}
    for metric in metrics:
        values = np.array([by_image[name].values[metric] for name in names])
        by_metric[metric] = _with_summaries(values, part.images, task.part.name)
    bars = load_landmarks(workspace, task.part) if task.evaluation is None else []
    return Evaluation(
        images=names,
        scores={key: by_metric[metric] for key, metric in wanted.items()},
        edges=_triangle_errors(part, bars, map_of, task.part.dataset.ppd) if bars else [],
        resized=sum(result.resized for result in by_image.values()),
    )


def stored_maps(folder: Path, images: Sequence[Fixations], told_questions: bool) -> MapFiles:
    """Return the map of each image or item, from the folder of a run's maps.

    If the model was not told the questions, all of a picture's items get that picture's map.
    """
    if told_questions:
        return maps_in_folder(folder, [image.image for image in images])
    maps = maps_in_folder(folder, grouped_by_picture(images))
    return MapFiles(
        paths={image.image: maps.paths[image.picture] for image in images},
        labels={image.image: maps.labels[image.picture] for image in images},
    )


def _checked_maps(workspace: Workspace, task: Task) -> Path:
    """Return the folder of the run's maps, which must still be the ones that the run made."""
    assert task.prediction is not None
    folder = workspace.maps(task.prediction)
    if task.stored_maps_digest and folder_digest(folder) != task.stored_maps_digest:
        raise MapError(f"The maps in {folder} are not those that its run made. Submit it again.")
    return folder


def _with_summaries(values: Floats, images: Sequence[Fixations], part: PartName) -> MetricScores:
    summary_of = summarise_held_out if part is PartName.HELD_OUT else summarise
    pictures = np.array([image.picture for image in images])
    categories = np.array([image.category for image in images])
    by_picture = scores_by_picture(values, pictures)
    summaries = {WHOLE_PART: summary_of(by_picture)}
    for category in sorted(set(categories.tolist()) - {WHOLE_PART}):
        chosen = categories == category
        summaries[category] = summary_of(scores_by_picture(values[chosen], pictures[chosen]))
    return MetricScores(values, by_picture, summaries)


def _triangle_errors(
    part: Part, bars: Sequence[Bar], map_of: MapOf, ppd: float
) -> list["EdgeAgreement"]:
    """Return how well the maps predict the errors that people's own density predicts."""
    from harness.triangles.maps import BarPrediction, agreement, map_errors

    items_on = grouped_by_picture(part.images)
    bars_on = defaultdict(list)
    for bar in bars:
        for image in askers_of(bar, items_on[bar.image]):
            bars_on[image.image].append(bar)

    def predict(image: Fixations) -> list[BarPrediction]:
        model = map_of(image)
        human = GroundTruth(part, image).density
        return [
            BarPrediction(bar, map_errors(model, bar, ppd), map_errors(human, bar, ppd))
            for bar in bars_on[image.image]
        ]

    charts = [image for image in part.images if image.image in bars_on]
    predictions = [bar for chart in map_in_threads(predict, charts) for bar in chart]
    return agreement(predictions, ppd)
