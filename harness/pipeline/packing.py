"""This module implements `harness pack`, which writes the one zip that a team hands in."""

import zipfile
from contextlib import closing
from pathlib import Path

from harness.models.build.packed_image import pack_image
from harness.models.engine import connect, engine_errors
from harness.models.manifest import MANIFEST
from harness.models.packed.listing import MODEL_FOLDER, checked_files, unpacked_bytes
from harness.models.submission import Submission, load_submission
from harness.pipeline.checking import check_model
from harness.pipeline.predicting import Predictor, RunOptions
from harness.support.errors import HarnessError
from harness.support.leases import replacing
from harness.support.progress import note, step


def pack(folder: Path, out: Path, options: RunOptions) -> int:
    """Check the model in a folder, write its zip, and return how many bytes that unpacks to.

    The zip appears whole or not at all, so `out` may lie in an inbox.
    """
    submission = load_submission(str(folder.resolve()))
    if submission.built_in:
        raise HarnessError(f"{submission.name} is built in, so every benchmark has it already.")
    _check_may_write(out, submission)
    predictor = Predictor(submission, options)
    for finding in check_model(predictor):
        remark = f"The test image '{finding.image}' ({finding.size}): {finding.remark}"
        if not finding.passed:
            raise HarnessError(f"{submission.name} fails `harness check`. {remark}")
        if finding.remark:
            note(remark)
    image_id = None if submission.is_python else predictor.runner.prepare(predictor.device)
    return write_zip(submission, image_id, out)


def write_zip(submission: Submission, image_id: str | None, out: Path) -> int:
    """Write the zip of a model and of this image, and return how many bytes it unpacks to."""
    with replacing(out) as draft, step(f"Packing {submission.name}"):
        # An image has gigabytes, so the quickest level is used.
        with zipfile.ZipFile(
            draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
        ) as archive:
            for name, path in submission.own_files.items():
                archive.write(path, f"{MODEL_FOLDER}/{name}")
            if image_id:
                with closing(connect()) as client, engine_errors():
                    pack_image(client, image_id, archive)
        # The team learns now, and not tomorrow, if a benchmark would refuse one of its files.
        return unpacked_bytes(checked_files(archive, draft.stat().st_size))


def _check_may_write(out: Path, submission: Submission) -> None:
    if out.suffix.lower() != ".zip":
        raise HarnessError(f"{out} does not end in .zip. Give --out a name that does.")
    if out.resolve().is_relative_to(submission.folder):
        raise HarnessError(
            f"{out} would become one of the model's files. Give --out a path outside its folder."
        )
    if out.exists() and not _is_packed_model(out):
        raise HarnessError(f"{out} exists, and is not a packed model. Give --out a new name.")


def _is_packed_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, f"{MODEL_FOLDER}/{MANIFEST}").exists()
