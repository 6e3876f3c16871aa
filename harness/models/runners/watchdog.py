"""The watchdog waits for a running model, and enforces the limits on its time and its output."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from harness.models.runners.job import Job, RunError
from harness.support.progress import step

BYTES_PER_PIXEL = 16  # This is twice what a float64 map takes.
SPARE_OUTPUT_BYTES = 64 * 2**20
SPARE_OUTPUT_FILES = 1000
MAX_OUTPUT_DEPTH = 8
MIN_PAUSE_S = 0.05
MAX_PAUSE_S = 1


def supervise(job: Job, exit_code: Callable[[], int | None]) -> int:
    """Wait for the model to end, showing its progress, and return its exit code.

    `exit_code` is polled, and returns None while the model runs. As soon as the model passes a
    limit this raises RunError, and the caller has to stop the model.
    """
    started_at = time.monotonic()
    with step(job.title, job.image_count) as report_progress:
        while True:
            checked_at = time.monotonic()
            code = exit_code()
            entries = _check_output(job)
            report_progress(min(entries, job.image_count))
            if code is not None:
                return code
            if checked_at - started_at > job.time_limit_s:
                raise RunError(
                    f"The model was stopped after {job.time_limit_s:.0f} s. If it needs longer, "
                    "raise resources.seconds_per_image in its manifest."
                )
            # Listing many maps takes a while, so a slow check is followed by a longer pause. That
            # leaves the cores to the model.
            pause_s = 20 * (time.monotonic() - checked_at)
            time.sleep(min(max(MIN_PAUSE_S, pause_s), MAX_PAUSE_S))


def _check_output(job: Job) -> int:
    """Return how many files and folders the model has written, or raise if they pass a limit.

    The folder has to be measured, because Docker's quotas do not cover bind mounts.
    """
    byte_limit = SPARE_OUTPUT_BYTES + BYTES_PER_PIXEL * job.pixel_count
    entry_limit = SPARE_OUTPUT_FILES + 2 * job.image_count
    entries = 0
    for entries, total_bytes in measure_folder(job.output, "output", MAX_OUTPUT_DEPTH):
        if total_bytes > byte_limit or entries > entry_limit:
            raise RunError(
                f"The model was stopped: it wrote more than {byte_limit // 2**20:,} MB or "
                f"{entry_limit:,} files for {job.image_count:,} maps. Write only the maps into "
                "the output folder."
            )
    return entries


def measure_folder(folder: Path, contents: str, max_depth: int) -> Iterator[tuple[int, int]]:
    """Yield the running totals of entries and of bytes in a folder that a model is writing to.

    Raise if a part of it is unreadable or too deep to measure. The message calls it `contents`.
    """

    def refuse_unreadable(error: OSError) -> None:
        if isinstance(error, PermissionError):
            raise RunError(f"The model was stopped: it made a folder of its {contents} unreadable.")

    entries = total_bytes = 0
    for parent, folders, files in os.walk(folder, onerror=refuse_unreadable):
        if len(Path(parent).parts) - len(folder.parts) > max_depth:
            raise RunError(
                f"The model was stopped: it nests folders over {max_depth} deep in its "
                f"{contents}. Make it use fewer levels."
            )
        entries += len(folders) + len(files)
        for name in files:
            with suppress(OSError):  # The model may have renamed the file since it was listed.
                total_bytes += Path(parent, name).lstat().st_size
        yield entries, total_bytes
