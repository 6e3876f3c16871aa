"""This module times the built-in models on OSIE's 800x600 photographs, from files to files."""

import shutil
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from benchmarks.inputs import Inputs
from benchmarks.measuring import Measurement, command_cost, seconds
from harness.core.images import read_rgb
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.progress import track


class CpuTrial(NamedTuple):
    """This record says how many images a model is timed on, and what its time is compared with."""

    image_count: int
    original_s: float | None = None
    """This is the original program's time for an image, on an Ice Lake Xeon."""
    target_s: float | None = None


CPU_TRIALS = {
    "edn": CpuTrial(image_count=40, original_s=5.6, target_s=0.40),
    "bms": CpuTrial(image_count=200, original_s=0.25, target_s=0.25 / 3),
    "itti": CpuTrial(image_count=200, original_s=0.35, target_s=0.35 / 5),
    "gbvs": CpuTrial(image_count=200, original_s=0.78, target_s=0.78 / 5),
    "dvs": CpuTrial(image_count=40, target_s=0.3),
    "fovea": CpuTrial(image_count=40, target_s=1),
}
SHORT_RUN_IMAGES = 4


def on_the_cpu(inputs: Inputs) -> Iterator[Measurement]:
    """Yield each model's CPU time for an image, and eDN's speed-up over a plain version."""
    for model, trial in track(CPU_TRIALS.items(), "Timing the models", len(CPU_TRIALS)):
        cpu_s = _cpu_s_per_image(inputs, model, trial.image_count)
        detail = ""
        if trial.original_s is not None:
            detail = f"{trial.original_s / cpu_s:.1f}x the original's {trial.original_s} s"
        work = f"{model}, CPU time an image"
        yield Measurement(work, cpu_s, " s", at_most=trial.target_s, detail=detail)
    yield _against_plain_edn(inputs)


def _cpu_s_per_image(inputs: Inputs, model: str, image_count: int) -> float:
    """Time a short run and one with `image_count` more images. The difference has no start-up."""
    costs = []
    for count in (SHORT_RUN_IMAGES, SHORT_RUN_IMAGES, SHORT_RUN_IMAGES + image_count):
        files = inputs.catalog_set("osie").resized(count, inputs.scratch / "images")
        command = ["predict", model, "--runner", "process", "--device", "cpu", "--ppd", files.ppd]
        folders = ["--images", files.stimuli, "--out", files.folder / "maps"]
        costs.append(command_cost(*command, *folders))
        shutil.rmtree(files.folder)
    # The first run is left out, because it fetches assets and compiles.
    _, short_run, long_run = costs
    return (long_run.cpu_s - short_run.cpu_s) / image_count


def _against_plain_edn(inputs: Inputs) -> Measurement:
    sys.path.append(str(resources.SHARED_CODE))
    from edn import Edn

    from benchmarks.plain_edn import PlainEnsemble

    weights = np.loadtxt(resources.SUBMISSIONS / "edn" / "readout.txt")
    ours = Edn(weights, "cpu")
    plain: Any = Edn(weights, "cpu")
    plain.features.ensemble = PlainEnsemble()
    first_image = min(inputs.catalog_set("osie").stimuli.iterdir())
    image = np.array(read_rgb(first_image))
    maps = [model.predict_batch([image])[0].ravel() for model in (ours, plain)]
    correlation = np.corrcoef(maps)[0, 1]
    if correlation < 0.999:
        raise HarnessError(
            f"The plain eDN's map correlates with ours at only {correlation:.4f}, so their times "
            "cannot be compared. Make benchmarks/plain_edn.py compute the same networks."
        )
    our_s = seconds(partial(ours.predict_batch, [image]), repeats=5)
    plain_s = seconds(partial(plain.predict_batch, [image]), repeats=5)
    detail = f"{our_s:.2f} s against {plain_s:.2f}"
    return Measurement(
        "edn against plain conv2d", plain_s / our_s, "x", at_least=2.2, detail=detail
    )
