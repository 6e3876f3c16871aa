"""This module runs a model on a folder of images, and collects the maps that it writes."""

import os
import shutil
import time
from collections.abc import Iterable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from harness.core.choices import Device, Output, Rotation, RunnerName
from harness.core.fixations import Question
from harness.core.images import find_images, image_shape, stage_images
from harness.core.questions import Questions, write_questions
from harness.core.records import Provenance
from harness.models.assets import stage_assets
from harness.models.runners.choosing import choose_runner
from harness.models.runners.devices import choose_device
from harness.models.runners.job import Job, RunError
from harness.models.runners.resident import ResidentRunner
from harness.models.submission import Submission
from harness.pipeline.background_compiling import compiling_meanwhile
from harness.readers.maps.sources import maps_in_folder
from harness.support import resources
from harness.support.digests import folder_digest
from harness.support.errors import HarnessError, naming_map
from harness.support.files import move_into_place, share_with_containers
from harness.support.leases import lease
from harness.support.parallel import map_in_threads
from harness.support.progress import track

LOG_LINES_SHOWN = 20
FULL_DISK_BYTES = 2**20  # A disk with less free space than this counts as full.
CPU_MARKER = ".ran-on-cpu"
"""The file that a model leaves among its maps if it was given a GPU and did not use it."""


@dataclass(frozen=True)
class RunOptions:
    """The user's choices of how to run models: `--runner`, `--device` and `--python`."""

    runner: RunnerName | None = None
    device: Device = Device.AUTO
    python: Path | None = None
    keep_loaded: bool = False
    """Whether the model runs as a local process that stays alive between predictions."""


class Predictor:
    """A submission together with the runner and the device that were chosen for it."""

    def __init__(self, submission: Submission, options: RunOptions) -> None:
        self.submission = submission
        self.runner = (
            ResidentRunner(submission, options.python)
            if options.keep_loaded
            else choose_runner(submission, options.runner, options.python)
        )
        self.device_was_chosen = options.device is not Device.AUTO
        self.device = choose_device(options.device, submission.manifest, self.runner)

    def predict(
        self,
        images: Path,
        ppd: float,
        maps: Path,
        log: Path,
        scratch: Path,
        label: str,
        questions: Questions,
        will_be_scored: bool = False,
    ) -> Provenance:
        """Run the model on a folder of images, and return a record of how the maps were made.

        Args:
            images: A folder from `stage_images`. The model can read everything in it.
            ppd: The pixels per degree of visual angle at which the images were shown.
            maps: The folder to create. It appears only if the run succeeds.
            log: The file that gets the model's printed output.
            scratch: A folder for temporary files, on the same disk as `maps`.
            label: What the progress bar calls the images.
            questions: What a model that reads questions is asked. If there are none, it gets an
                empty question for each image.
            will_be_scored: Whether to get the scorer ready during any wait for the model's image.

        Raises:
            RunError: If the model fails, or does not write a map for every image.
        """
        # This comes first, so that a host that cannot run the model downloads no assets.
        with compiling_meanwhile() if will_be_scored else nullcontext():
            image_id = self.runner.prepare(self.device)
        base = self.runner.base()
        assets = stage_assets(self.submission)
        files = find_images(images)
        shapes = {name: image_shape(path) for name, path in files.items()}
        log.parent.mkdir(parents=True, exist_ok=True)
        with lease(scratch) as folder:
            if self.submission.manifest.reads_questions:
                questions = questions or _same_question(files, "")
                images = _stage_questions(questions, files, folder / "input")
                shapes = {name: shapes[question.picture] for name, question in questions.items()}
            job = Job(
                title=f"Running {self.submission.name} on {label} ({self.device})",
                images=images,
                output=folder / "output",
                assets=assets,
                log=log,
                device=self.device,
                ppd=ppd,
                image_count=len(shapes),
                pixel_count=sum(height * width for height, width in shapes.values()),
                resources=self.submission.manifest.resources,
                parameters=self.submission.manifest.parameters,
            )
            job.output.mkdir()
            started = time.monotonic()
            try:
                self.runner.run(job)
                seconds = time.monotonic() - started
                device = self._device_used(job)
                # The maps are copied, so that only their bytes are kept of what the model made.
                maps_in_folder(job.output, shapes, trusted=False).copy_to(folder / "maps")
            except (HarnessError, PermissionError) as error:
                message = f"{error}{_end_of_log(log)}"
                if shutil.disk_usage(folder).free < FULL_DISK_BYTES:
                    message = f"The disk of {scratch} is full. {message}"
                raise RunError(message) from error
            move_into_place(folder / "maps", maps)
        return Provenance(
            maps_digest=folder_digest(maps),
            device=device,
            isolated=self.runner.isolated,
            image_id=image_id,
            seconds=seconds,
            base=base,
        )

    def _device_used(self, job: Job) -> Device:
        """Return the device that a finished job ran on, or raise if the user asked for another."""
        device = Device.CPU if os.path.lexists(job.output / CPU_MARKER) else self.device
        if device is not self.device and self.device_was_chosen:
            raise RunError("The model was to run on CUDA, but left the GPU unused.")
        return device


def predict_folder(
    predictor: Predictor,
    images: Path,
    out: Path,
    ppd: float,
    rotation: Rotation | None = None,
    own_resolution: bool = False,
    question: str = "",
) -> Provenance:
    """Write the model's maps for any folder of images into `out`, and return how they were made.

    No workspace is used. The model sees copies of the images, and nothing else of their folder.
    Log densities are brought to their images' size, unless they are to keep their `own_resolution`.
    A model that reads questions is asked the same `question` about each image.
    """
    if question and not predictor.submission.manifest.reads_questions:
        raise HarnessError(
            f"{predictor.submission.name} does not read questions. Leave out --question."
        )
    files = find_images(images)
    if out.resolve() == images.resolve():
        raise HarnessError("The maps would overwrite the images. Give --out another folder.")
    clashes = [path.name for path in sorted(out.glob("*")) if path.stem in files]
    if clashes:
        raise HarnessError(f"{out} already has {clashes[0]}. Give --out a new folder.")
    out.mkdir(parents=True, exist_ok=True)
    with lease(resources.cache("scratch")) as scratch:
        staged, maps = scratch / "images", scratch / "maps"
        list(track(stage_images(files, staged, rotation), "Reading the images", len(files)))
        share_with_containers(staged)
        label = "1 image" if len(files) == 1 else f"{len(files):,} images"
        provenance = predictor.predict(
            staged,
            ppd,
            maps,
            scratch / "log",
            scratch / "run",
            label,
            _same_question(files, question),
        )
        if predictor.submission.manifest.output is Output.LOG_DENSITY and not own_resolution:
            _resize_log_densities(maps, staged)
        maps_in_folder(maps, files).copy_to(out)
    return provenance


def _resize_log_densities(folder: Path, images: Path) -> None:
    """Replace each log density in the folder by one of its image's size, if it has another."""
    import numpy as np

    from harness.scoring.scorer import at_image_size

    files = find_images(images)
    maps = maps_in_folder(folder, files)

    def resize(name: str) -> None:
        with naming_map(maps.label(name)):
            values = maps.read(name)
            fitted = at_image_size(values, image_shape(files[name]), Output.LOG_DENSITY)
        if fitted is not values:
            maps.paths[name].unlink()
            np.save(folder / f"{name}.npy", fitted)

    list(map_in_threads(resize, maps.paths))


def _same_question(images: Iterable[str], text: str) -> Questions:
    return {name: Question(name, text) for name in images}


def _stage_questions(questions: Questions, files: Mapping[str, Path], folder: Path) -> Path:
    """Create and return the input folder of a model that reads questions."""
    folder.mkdir()
    for picture in {question.picture for question in questions.values()}:
        shutil.copyfile(files[picture], folder / files[picture].name)
    write_questions(questions, files, folder)
    share_with_containers(folder)
    return folder


def _end_of_log(log: Path) -> str:
    """Return the log's last lines as the end of an error message, or nothing if it is empty."""
    lines = log.read_text(errors="replace").splitlines() if log.exists() else []
    end = "\n".join(f"  {line[:300]}" for line in lines[-LOG_LINES_SHOWN:])
    return f" The end of its log:\n{end}" if end else ""
