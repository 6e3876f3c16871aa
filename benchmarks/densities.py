"""This module times log densities, the reference rows, and sets of many observers or sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from scipy.special import log_softmax

from benchmarks.inputs import Files, Inputs
from benchmarks.measuring import Measurement, command_cost, seconds
from benchmarks.scoring import WITHOUT_EMD, run_pysaliency, score_folder
from harness import Scorer
from harness.core.choices import Output, ProtocolName, Reference
from harness.core.fixations import Fixations, Shape
from harness.datasets.adding import Request, add_dataset
from harness.datasets.options import AddOptions
from harness.precompile import precompile
from harness.readers.maps.decoding import read_map
from harness.readers.maps.sources import maps_in_folder
from harness.scoring.protocols import all_metrics
from harness.scoring.references import score_reference
from harness.scoring.scorer import at_image_size
from harness.scoring.truth import Part
from harness.store.writing import open_store
from harness.support.errors import HarnessError

SEVEN_METRICS = [metric.name for metric in WITHOUT_EMD]
CELL_PX = 8
"""A small log density has a cell for this many pixels each way, as many networks' outputs do."""


def log_densities(inputs: Inputs) -> Iterator[Measurement]:
    """Yield the cost of log densities against plain maps of the same size, and pysaliency's."""
    files = inputs.catalog_set("osie").resized(50, inputs.scratch / "osie")
    yield from _against_plain_maps(files, (768, 1024), count=50)
    yield from _against_plain_maps(files, (2160, 3840), count=8)
    yield _against_pysaliency(files)


def reference_rows(inputs: Inputs) -> Iterator[Measurement]:
    """Yield what the reference rows add to a first submission, and their cost at many observers."""
    files = inputs.catalog_set("osie")
    yield _many_observers(files.images[:20], files.ppd)

    # Otherwise, the first submission might also pay for compiling.
    precompile()
    home = inputs.scratch / "workspace"
    source = inputs.data / "osie"
    with open_store(home) as store:
        add_dataset(store, Request("osie", AddOptions(source if source.is_dir() else None)))
    submit = ("submit", "center", "--dataset", "osie", "--runner", "process", "--home", home)
    first_s, later_s = (command_cost(*submit, "--rerun").cpu_s for _ in range(2))
    work = "a first submit of center on osie against a later one"
    detail = f"{first_s:.1f} s of CPU time against {later_s:.1f}"
    yield Measurement(work, first_s / later_s, "x", at_most=3, detail=detail)


def many_sizes(inputs: Inputs) -> Iterator[Measurement]:
    """Yield how the shuffled AUC's cost grows with the images, when each has a size of its own."""
    files = inputs.catalog_set("osie").resized(2000, inputs.scratch / "osie")
    shapes = [(500 + 4 * row, 700 + 5 * column) for row, column in np.ndindex(50, 40)]
    order = np.random.default_rng(0).permutation(len(shapes))
    images = [_scaled(image, shapes[n]) for image, n in zip(files.images, order, strict=True)]
    whole = np.asarray(Image.fromarray(read_map(files.maps() / "0.png")).resize((900, 700)))

    def score(count: int, protocol: ProtocolName) -> None:
        shapes = [image.shape for image in images[:count]]
        # The maps share their memory, since 2,000 of them would take a gigabyte.
        maps = [whole.ravel()[: height * width].reshape(height, width) for height, width in shapes]
        scorer = Scorer(_points(images[:count]), shapes, files.ppd)
        scorer.score(maps, metrics=["sauc"], protocol=protocol, jobs=1)

    for protocol in ProtocolName:
        few_s, many_s = (seconds(partial(score, count, protocol)) for count in (200, 2000))
        work = f"{protocol}'s sauc on 2,000 images of as many sizes against 200"
        detail = f"{many_s:.2f} s against {few_s:.2f}"
        yield Measurement(work, many_s / few_s, "x", at_most=12, detail=detail)


def _against_plain_maps(files: Files, shape: Shape, count: int) -> Iterator[Measurement]:
    images = [_scaled(image, shape) for image in files.images[:count]]
    small = [_small_log_density(files, image) for image in images]
    full = [at_image_size(logs, shape, Output.LOG_DENSITY) for logs in small]
    plain = [np.exp(logs) for logs in full]
    sigma_px = files.ppd * shape[0] / files.images[0].shape[0]

    def score(maps: Sequence[np.ndarray], output: Output) -> None:
        scorer = Scorer(_points(images), [shape] * count, sigma_px)
        scorer.score(maps, metrics=SEVEN_METRICS, output=output, jobs=1)

    plain_ms = 1000 * seconds(partial(score, plain, Output.MAP)) / count
    for kind, maps in (("a log density", full), (f"one of 1/{CELL_PX} the size", small)):
        density_ms = 1000 * seconds(partial(score, maps, Output.LOG_DENSITY)) / count
        work = f"{shape[1]}x{shape[0]}, {kind} against a float32 map"
        detail = f"{density_ms:.1f} ms an image against {plain_ms:.1f}"
        yield Measurement(work, density_ms / plain_ms, "x", at_most=3, detail=detail)


def _against_pysaliency(files: Files) -> Measurement:
    folder = files.folder / "log-densities"
    _write_log_densities(files, folder)
    arguments = (files.stimuli, files.table, files.ppd, folder)
    peer = run_pysaliency(*arguments, script="pysaliency_densities.py")
    score = partial(score_folder, files, folder, output=Output.LOG_DENSITY)
    ours = score()
    for name in ("cc", "kl"):
        if abs(ours[name] - peer["means"][name]) > 1e-3:
            raise HarnessError(f"Our scores are {ours}, but pysaliency's are {peer['means']}.")
    our_ms, peer_ms = (1000 * s / len(files.images) for s in (seconds(score), peer["seconds"]))
    detail = f"{our_ms:.1f} ms an image against {peer_ms:.0f}"
    work = "osie, log densities from files against pysaliency"
    return Measurement(work, peer_ms / our_ms, "x", at_least=20, detail=detail)


def _many_observers(images: Sequence[Fixations], sigma_px: float) -> Measurement:
    def score(observed: Sequence[Fixations]) -> None:
        for row in Reference:
            part = Part(observed, sigma_px)
            list(score_reference(row, part, all_metrics(Output.LOG_DENSITY), jobs=1))

    crowds = [_with_observers(image, 1000, sigma_px / 2) for image in images]
    few_ms, many_ms = (
        1000 * seconds(partial(score, observed), repeats=2) / len(images)
        for observed in (images, crowds)
    )
    work = "the reference rows at 1,000 simulated observers against 15"
    detail = f"{many_ms:.0f} ms an image against {few_ms:.0f}"
    return Measurement(work, many_ms / few_ms, "x", at_most=4, detail=detail)


def _with_observers(image: Fixations, count: int, scatter_px: float) -> Fixations:
    """Return the image with simulated observers, who each look near some real fixations."""
    assert image.observer is not None
    random = np.random.default_rng(0)
    total = count * len(image) // len(set(image.observer))
    sources = random.choice(_points([image])[0], total)
    x, y = random.normal(sources, scatter_px).clip(0, np.array(image.shape[::-1]) - 1).T
    observers = (np.arange(total) % count).astype(str)
    return Fixations(image.image, image.shape, x.copy(), y.copy(), {"observer": observers})


def _small_log_density(files: Files, image: Fixations) -> np.ndarray:
    """Return a log density that is made from the image's `bms` map, and spans 8 nats."""
    height, width = image.shape
    saliency = Image.fromarray(maps_in_folder(files.maps(), [image.image]).read(image.image))
    cells = np.asarray(saliency.resize((width // CELL_PX, height // CELL_PX)), np.float64)
    logs: np.ndarray = log_softmax(gaussian_filter(cells, 2) * 8 / 255)
    return logs.astype(np.float32)


def _write_log_densities(files: Files, folder: Path) -> None:
    folder.mkdir()
    for image in files.images:
        logs = at_image_size(_small_log_density(files, image), image.shape, Output.LOG_DENSITY)
        np.save(folder / image.image, logs)


def _scaled(image: Fixations, shape: Shape) -> Fixations:
    zoom_y, zoom_x = np.divide(shape, image.shape)
    return replace(image, shape=shape, x=image.x * zoom_x, y=image.y * zoom_y)


def _points(images: Sequence[Fixations]) -> list[np.ndarray]:
    return [np.column_stack([image.x, image.y]) for image in images]
