"""This module converts Docker images for Apptainer, and finds them on hosts that lack Docker.

The cache's folder `apptainer` has one `.sif` file for each image. Beside them, a small record for
each state of a model's files names its images. Changed files therefore have no record, and an
image of older files is never run. A variant has the files of its model, and so shares its images.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Collection
from contextlib import closing
from pathlib import Path

import docker
from filelock import FileLock
from pydantic import BaseModel, ValidationError

from harness.core.records import same_base
from harness.models.build.docker_build import is_executable
from harness.models.build.model_image import model_image
from harness.models.build.packages import plan_layers
from harness.models.build.torch_builds import CPU_BUILD, TorchBuild
from harness.models.engine import engine_errors
from harness.models.runners.docker import DockerRunner
from harness.models.runners.runner import RunnerUnavailableError
from harness.models.submission import BuildRules, Submission
from harness.support import resources
from harness.support.digests import digest, files_digest, short_digest
from harness.support.errors import HarnessError
from harness.support.files import move_into_place, write_privately
from harness.support.leases import lease
from harness.support.progress import step

CACHE_NAME = "apptainer"


class ConvertedImage(BaseModel):
    """A converted image, with the settings that Docker would have started it with."""

    id: str
    """The id of the Docker image, which a run records under either runner."""
    command: list[str]
    working_folder: str
    volumes: list[str]

    @property
    def file(self) -> Path:
        """Return the path of the image in Apptainer's format."""
        return _image_file(self.id)


class Conversions(BaseModel):
    """The converted images of one state of a model's files."""

    base: dict[str, str] = {}
    """The package pins and the source images that all these images were built from."""
    images: dict[str, ConvertedImage] = {}
    """The images by a digest of their packages, which differ with the build of torch."""


def find_apptainer() -> str:
    """Return the path of the program `apptainer`, or raise if it is not installed."""
    program = shutil.which("apptainer")
    if program is None:
        raise RunnerUnavailableError(
            "Apptainer is not on the PATH. Install it or, on a cluster, load its module."
        )
    return program


def read_conversions(submission: Submission) -> Conversions:
    """Return the record of the model's present files. It is empty if they were never converted."""
    try:
        return Conversions.model_validate_json(_record_file(submission).read_bytes())
    except (FileNotFoundError, ValidationError):  # Converting again replaces a damaged record.
        return Conversions()


def converted_image(
    submission: Submission, build: TorchBuild
) -> tuple[ConvertedImage, Conversions]:
    """Return the model's image with this build of torch, and the record that names it.

    If the image is missing, or Docker has a newer source image, it is built and converted first.

    Raises:
        RunnerUnavailableError: If that is necessary, and this machine has no usable Docker.
    """
    key = _packages_key(submission, build)
    conversions = read_conversions(submission)
    image = conversions.images.get(key)
    is_current = same_base(conversions.base, DockerRunner.known_base(submission))
    if image is None or not is_current or not image.file.exists():
        conversions = _convert(submission, build)
    return conversions.images[key], conversions


def conversion_command(submission: Submission, build: TorchBuild) -> str:
    """Return the command with which a user converts this image."""
    # The folder tells which model to convert, since a variant has a name of its own.
    if submission.built_in:
        model = submission.folder.name
    elif submission.build_rules != BuildRules():
        # This is a numbered copy of a team's model. As a folder, it would be built without limits.
        model = submission.folder.parent.name
    else:
        model = shlex.quote(str(submission.folder))
    option = "" if build == CPU_BUILD else f" --torch {build.name}"
    return f"harness convert {model}{option}"


def remove_converted_images(image_ids: Collection[str], dry_run: bool) -> list[str]:
    """Delete the converted copies of these images, and return their paths.

    A dry run only returns the paths.
    """
    files = [file for file in map(_image_file, sorted(image_ids)) if file.exists()]
    if not dry_run:
        for file in files:
            file.unlink(missing_ok=True)
    return list(map(str, files))


def _convert(submission: Submission, build: TorchBuild) -> Conversions:
    """Build the model's image with Docker, convert it, and return the updated record."""
    apptainer = find_apptainer()
    builder = DockerRunner(submission)
    with closing(builder.client) as client, engine_errors():
        image_id = model_image(client, submission, build)
        base = dict(builder.base())
        settings = client.images.get(image_id).attrs["Config"]
        with _lock(image_id):
            if not _image_file(image_id).exists():
                with step(f"Converting the image of {submission.name} for Apptainer (once)"):
                    _write_image_file(apptainer, client, image_id)
    image = ConvertedImage(
        id=image_id,
        command=[*(settings.get("Entrypoint") or ()), *(settings.get("Cmd") or ())],
        working_folder=settings.get("WorkingDir") or "/",
        volumes=list(settings.get("Volumes") or ()),
    )
    record = _record_file(submission)
    with _lock(record.name):
        conversions = read_conversions(submission)
        if conversions.base != base:  # The images with other builds of torch are stale too.
            conversions = Conversions(base=base)
        conversions.images[_packages_key(submission, build)] = image
        write_privately(record, conversions.model_dump_json(indent=2))
    return conversions


def _write_image_file(apptainer: str, client: docker.DockerClient, image_id: str) -> None:
    with lease(resources.cache("scratch")) as scratch:
        with (scratch / "image.tar").open("wb") as archive:
            archive.writelines(client.api.get_image(image_id))
        result = subprocess.run(
            [
                apptainer,
                "--quiet",
                "build",
                "--disable-cache",
                "image.sif",
                "docker-archive:image.tar",
            ],
            cwd=scratch,
            # Every kernel reads gzip, and its default level takes several times as long.
            env={"APPTAINER_MKSQUASHFS_ARGS": "-Xcompression-level 1", **os.environ},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
        if result.returncode != 0:
            raise HarnessError(
                f"Apptainer could not convert the image:\n{result.stderr[-1000:].strip()}\n"
                "If it ran out of space, set APPTAINER_TMPDIR to a folder on a larger disk."
            )
        move_into_place(scratch / "image.sif", _image_file(image_id))


def _packages_key(submission: Submission, build: TorchBuild) -> str:
    layers = plan_layers(submission.requirements, build) if submission.is_python else []
    return short_digest(digest([(layer.requirements, layer.torch_build.name) for layer in layers]))


def _record_file(submission: Submission) -> Path:
    executables = [name for name, path in submission.code.items() if is_executable(path)]
    inputs = digest(files_digest(submission.code), executables, *submission.packed_image_digests)
    return resources.cache(CACHE_NAME) / f"{short_digest(inputs)}.json"


def _image_file(image_id: str) -> Path:
    return resources.cache(CACHE_NAME) / f"{short_digest(image_id.removeprefix('sha256:'))}.sif"


def _lock(name: str) -> FileLock:
    return FileLock(resources.cache("locks") / short_digest(digest(CACHE_NAME, name)))
