"""This module measures how importing and keeping a study grow with ten times the input."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.measuring import Cost, Measurement, command_cost, seconds
from benchmarks.studies import Study
from harness.stats.disclosure import discloses_few_images

FACTOR = 10
MAX_MEMORY_MB = 600


def tenfold_inputs(inputs: Inputs) -> Iterator[Measurement]:
    """Yield each command's CPU time on the large input against the small, and its peak memory."""
    small = _costs(inputs.scratch / "small", scale=1)
    large = _costs(inputs.scratch / "large", scale=FACTOR)
    for work, cost in large.items():
        detail = f"{cost.cpu_s:.1f} s against {small[work].cpu_s:.1f}"
        yield Measurement(work, cost.cpu_s / small[work].cpu_s, "x", at_most=FACTOR, detail=detail)
        detail = f"against {small[work].peak_mb:.0f} MB"
        yield Measurement("its memory", cost.peak_mb, " MB", at_most=MAX_MEMORY_MB, detail=detail)
    work = "checking 30 categories of 2,000 images against 30 published ones"
    yield Measurement(work, _disclosure_seconds(images=2000, categories=30), " s", at_most=3)


def _costs(folder: Path, scale: int) -> dict[str, Cost]:
    """Run the commands on inputs of `scale` times the small size. The keys give the large size."""
    images = 400 * scale
    costs = {}

    study = Study(folder / "files", images, observers=5, fixations_per_showing=10)
    costs["add 4,000 files, one an image"] = _add(study, study.as_table_for_each_image())

    study = Study(folder / "eyes", images=4, observers=5, fixations_per_showing=1000 * scale)
    costs["add two eyes, 10,000 fixations a showing"] = _add(study, study.as_binocular_table())

    study = Study(folder / "pysaliency", images, observers=20, fixations_per_showing=10)
    costs["add pysaliency's 800,000 fixations"] = _add(study, study.as_pysaliency_files())

    study = Study(folder / "table", images, observers=20, fixations_per_showing=10)
    costs["add 800,000 fixations with questions"] = _add(study, study.as_table())
    for work, command in (
        ("derive them by question", ("dataset", "derive", "asked", "--of", "set", "--by-question")),
        ("export that set", ("dataset", "export", "asked", folder / "export")),
        ("back both up", ("backup", folder / "backup")),
    ):
        costs[work] = command_cost(*command, "--home", study.folder / "workspace")
    return costs


def _add(study: Study, source: list[object]) -> Cost:
    description = ("--domain", "visualization", "--ppd", 5, "--held-out", 0.5)
    home = ("--home", study.folder / "workspace")
    return command_cost("dataset", "add", "set", *source, *description, *home)


def _disclosure_seconds(images: int, categories: int) -> float:
    """Time the checks that the site and the export make after a set has got new categories."""
    random = np.random.default_rng(0)
    groups = [
        frozenset((str(image), "") for image in np.flatnonzero(category_of == category))
        for category_of in random.integers(categories, size=(2, images))
        for category in range(categories)
    ]
    counts = range(categories + 1, len(groups) + 1)
    return seconds(lambda: [discloses_few_images(groups[:count]) for count in counts], repeats=1)
