"""Check the built-in models on a GPU, with generated images: `python -m benchmarks.gpu`.

docs/gpu.md says what is measured, and how.
"""

import argparse
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.generated import OSIE_SHAPE, mixed_shapes, write_generated_set
from benchmarks.inputs import Files, Inputs
from benchmarks.measuring import Measurement, command_cost, print_measurements, seconds
from harness.core.choices import Device, Format, Output, ProtocolName, RunnerName
from harness.models.assets import stage_assets
from harness.models.gpu import host_has_gpu, visible_gpu
from harness.models.runners.job import Job, RunError
from harness.models.submission import Submission, load_submission
from harness.pipeline.predicting import CPU_MARKER, Predictor, RunOptions
from harness.pipeline.standalone import read_own_data, score_files
from harness.readers.fixations.fixation_files import ReadingOptions
from harness.readers.maps.sources import maps_in_folder
from harness.scoring.protocols import choose_metrics
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease
from harness.support.parallel import available_cores
from harness.support.progress import note, step

TARGET_IMAGES_PER_S = {"edn": 200, "fovea": 500}
"""These are the targets on an H100, for images of one size. Mixed sizes may take twice as long."""
MIN_CORRELATION = 0.999
TARGET_GAIN_PER_CORE = 10 / 16
IMAGE_COUNT = 2000
FIRST_BATCH_IMAGES = 32
COMPARED_IMAGES = 16
SUBMITTED_IMAGES = 700
SCORED_IMAGES = 400


class Run(NamedTuple):
    """This record holds the folder of maps that a model wrote, and how long that took."""

    maps: Path
    total_s: float
    images_per_s: float
    """This rate leaves out the start-up and the first batch."""


def if_there_is_a_gpu(inputs: Inputs) -> Iterator[Measurement]:
    """Yield the results of all checks for `make bench`, or none on a machine without a GPU."""
    if not host_has_gpu():
        note("There is no GPU, so CUDA is not timed.")
        return
    yield from checks(list(TARGET_IMAGES_PER_S), Device.CUDA, IMAGE_COUNT, inputs.scratch)


def checks(
    models: Sequence[str], device: Device, image_count: int, scratch: Path
) -> Iterator[Measurement]:
    """Yield each model's rates, its agreement with the CPU, and the times to submit and score."""
    options = RunOptions(RunnerName.PROCESS, device)
    predictors = {model: Predictor(load_submission(model), options) for model in models}
    with step("Generating images"):
        one_size = write_generated_set([OSIE_SHAPE] * image_count, scratch / "800x600")
        mixed = write_generated_set(mixed_shapes(image_count), scratch / "mixed sizes")
    submitted = one_size.first(SUBMITTED_IMAGES, scratch / "submitted")
    scored = one_size.first(SCORED_IMAGES, scratch / "scored")
    home = "--home", scratch / "workspace"
    source = "--from", submitted.stimuli, "--fixations", submitted.table, "--ppd", submitted.ppd
    with step("Adding the images as a data set"):
        command_cost("dataset", "add", "generated", *source, "--domain", "natural", *home)
        # This computes the reference rows, which only a data set's first submission waits for.
        command_cost("submit", "center", "--runner", "process", "--dataset", "generated", *home)

    for model, predictor in predictors.items():
        name = predictor.submission.name
        target = TARGET_IMAGES_PER_S.get(name)
        for files, share_of_target in ((one_size, 1), (mixed, 0.5)):
            run = _run(predictor, files, files.folder / name)
            yield Measurement(
                f"{name}, {files.folder.name}, images a second",
                run.images_per_s,
                "",
                at_least=target and target * share_of_target,
                detail=f"{run.total_s:.1f} s for {image_count:,}, with start-up",
            )
            yield _against_the_cpu(predictor.submission, files, run.maps)
        with step(f"Submitting {name}"):
            command = "submit", model, "--runner", "process", "--device", device
            cost = command_cost(*command, "--dataset", "generated", *home)
        yield Measurement(f"{name}, submit on {len(submitted.images)} images", cost.wall_s, " s")
        yield _scoring_on_all_cores(predictor.submission, scored, one_size.folder / name)


def _run(predictor: Predictor, files: Files, maps: Path) -> Run:
    """Run a model from image files to map files, whose times of writing give its rate."""
    submission = predictor.submission
    job = Job(
        title=f"Running {submission.name} on {len(files.images):,} images ({predictor.device})",
        images=files.stimuli,
        output=maps,
        assets=stage_assets(submission),
        log=maps.with_suffix(".log"),
        device=predictor.device,
        ppd=files.ppd,
        image_count=len(files.images),
        pixel_count=sum(image.shape[0] * image.shape[1] for image in files.images),
        resources=submission.manifest.resources,
    )
    maps.mkdir()
    predictor.runner.prepare(predictor.device)
    started = time.perf_counter()
    try:
        predictor.runner.run(job)
    except RunError as error:
        raise RunError(f"{error} The end of its log:\n{job.log.read_text()[-3000:]}") from error
    total_s = time.perf_counter() - started
    if (maps / CPU_MARKER).exists():
        raise RunError(f"{submission.name} left the GPU unused, so there is nothing to check.")

    times_s = sorted(path.stat().st_mtime for path in maps.iterdir())
    skipped = min(FIRST_BATCH_IMAGES, len(times_s) // 2)
    # Maps that are written within one tick of the file system's clock have the same time.
    elapsed_s = max(times_s[-1] - times_s[max(skipped - 1, 0)], 0.001)
    return Run(maps, total_s, images_per_s=(len(times_s) - skipped) / elapsed_s)


def _against_the_cpu(submission: Submission, files: Files, maps: Path) -> Measurement:
    """Return the lowest correlation of some of `maps` with the CPU's, or raise if it is too low."""
    few = files.first(COMPARED_IMAGES, files.folder / f"{submission.name}-compared")
    on_cpu = Predictor(submission, RunOptions(RunnerName.PROCESS, Device.CPU))
    names = [image.image for image in few.images]
    folders = maps, _run(on_cpu, few, few.folder / "maps").maps
    sources = [maps_in_folder(folder, names) for folder in folders]
    correlations = []
    for name in names:
        pair = np.array([source.read(name).ravel() for source in sources], float)
        is_log = submission.manifest.output is Output.LOG_DENSITY
        correlations.append(np.corrcoef(np.exp(pair) if is_log else pair)[0, 1])
    lowest = float(np.min(correlations))
    if not lowest >= MIN_CORRELATION:
        raise HarnessError(
            f"A map of {submission.name} correlates with the CPU's at only {lowest:.4f}, and "
            f"{MIN_CORRELATION} is required. Run it with --device cpu until that is fixed."
        )
    work = f"{submission.name}, {files.folder.name}, correlation with the CPU"
    detail = f"{lowest:.6f}, the lowest of {len(names)}"
    return Measurement(work, lowest, "", at_least=MIN_CORRELATION, detail=detail)


def _scoring_on_all_cores(submission: Submission, files: Files, maps: Path) -> Measurement:
    """Return how many times less wall time all metrics need on all cores than on one."""
    data, sigma_px = read_own_data(files.stimuli, [files.table], ReadingOptions(), files.ppd)
    output = submission.manifest.output
    metrics = choose_metrics(ProtocolName.MIT, output)
    score = partial(score_files, data, maps, sigma_px, metrics, output)
    cores = available_cores()
    all_cores_s = seconds(partial(score, cores), repeats=2, clock=time.perf_counter)
    one_core_s = seconds(partial(score, 1), repeats=1, clock=time.perf_counter)
    return Measurement(
        f"{submission.name}, scoring on {cores} cores against one",
        one_core_s / all_cores_s,
        "x",
        at_least=TARGET_GAIN_PER_CORE * cores,
        detail=f"{all_cores_s:.2f} s against {one_core_s:.2f}, for {len(files.images)} maps",
    )


def main(arguments: Sequence[str]) -> None:
    """Run the checks that the command line asks for, and print their table."""
    parser = argparse.ArgumentParser(prog="python -m benchmarks.gpu")
    parser.add_argument(
        "models",
        nargs="*",
        default=list(TARGET_IMAGES_PER_S),
        help="Check these built-in models or folders, instead of edn and fovea.",
    )
    parser.add_argument(
        "--device",
        type=Device,
        choices=[Device.CUDA, Device.CPU],
        default=Device.CUDA,
        help="With cpu and a few images, try the checks on a machine without a GPU.",
    )
    parser.add_argument("--images", type=int, default=IMAGE_COUNT, help="Time this many images.")
    parser.add_argument("--format", type=Format, default=Format.TABLE, help="Print in this format.")
    options = parser.parse_args(arguments)
    if options.images < 4:
        parser.error("--images must be at least 4, to make a data set with two parts.")
    with lease(resources.cache("scratch")) as scratch:
        results = checks(options.models, options.device, options.images, scratch)
        title = str(visible_gpu() or "GPU") if options.device is Device.CUDA else "CPU"
        print_measurements(results, title, options.format)


if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    except HarnessError as error:
        sys.exit(f"Error: {error}")
