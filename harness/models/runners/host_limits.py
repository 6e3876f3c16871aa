"""This module limits a container from the host, without the cgroups that a cluster's users lack."""

import os
import resource
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from harness.models.runners.isolation import (
    DEADLINE_MARGIN_S,
    SCRATCH_BYTES,
    max_processes,
    out_of_memory,
)
from harness.models.runners.job import Job, RunError
from harness.models.runners.watchdog import measure_folder

MAX_SCRATCH_FILES = 100_000
MAX_SCRATCH_DEPTH = 32


def limiting_prefix(job: Job) -> list[str]:
    """Return the start of a command that limits the time, processes and file sizes of its rest.

    These limits hold even if no process of the harness is left.
    """
    # The kernel counts all of a user's threads together, so those that exist already are added.
    processes = _threads_of_this_user() + max_processes()
    return [
        *("timeout", "--signal=KILL", f"{job.time_limit_s + DEADLINE_MARGIN_S:f}"),
        "prlimit",
        f"--nproc={_within_own_limit(resource.RLIMIT_NPROC, processes)}",
        f"--fsize={_within_own_limit(resource.RLIMIT_FSIZE, SCRATCH_BYTES)}",
        "--core=0",
    ]


def check_memory(job: Job, processes: Sequence[psutil.Process]) -> None:
    """Raise if the container's processes and its /dev/shm take more memory than the job may."""
    shared_bytes = max((_or_zero(_shared_memory_bytes, one) for one in processes), default=0)
    allowed_bytes = job.resources.memory_gb * 2**30 - shared_bytes
    # Each sum can only be too high. The first counts the pages of a forked process twice. The
    # second is slow, and counts libraries that the kernel could drop from memory.
    measures = (_private_bytes, _proportional_bytes)
    if all(
        sum(_or_zero(measure, one) for one in processes) > allowed_bytes for measure in measures
    ):
        raise out_of_memory(job)
    if shared_bytes > SCRATCH_BYTES:
        raise _too_much_scratch("/dev/shm")


def check_scratch(folder: Path) -> None:
    """Raise if the model's temporary files, which lie in this folder, pass their limit."""
    for entries, total_bytes in measure_folder(folder, "temporary files", MAX_SCRATCH_DEPTH):
        if total_bytes > SCRATCH_BYTES or entries > MAX_SCRATCH_FILES:
            raise _too_much_scratch("/tmp")


def _too_much_scratch(folder: str) -> RunError:
    return RunError(
        f"The model was stopped: it wrote too much to {folder}. Keep its temporary files under "
        f"{SCRATCH_BYTES / 2**30:g} GB, and fewer than {MAX_SCRATCH_FILES:,}."
    )


def _threads_of_this_user() -> int:
    everyone = (process.info for process in psutil.process_iter(["uids", "num_threads"]))
    ours = (one for one in everyone if one["uids"] and one["uids"].real == os.getuid())
    return sum(one["num_threads"] or 0 for one in ours)


def _within_own_limit(kind: int, wanted: int) -> int:
    """Return the wanted limit, or the harness's own if that is lower, since none can be raised."""
    _, own = resource.getrlimit(kind)
    return wanted if own == resource.RLIM_INFINITY else min(wanted, own)


def _or_zero(measure: Callable[[psutil.Process], int], process: psutil.Process) -> int:
    with suppress(psutil.Error, OSError):  # The process may have ended since it was listed.
        return measure(process)
    return 0


def _private_bytes(process: psutil.Process) -> int:
    memory = process.memory_info()
    return memory.rss - memory.shared


def _proportional_bytes(process: psutil.Process) -> int:
    try:
        return process.memory_full_info().pss
    except psutil.AccessDenied:  # A process can hide this figure, but not the other.
        return _private_bytes(process)


def _shared_memory_bytes(process: psutil.Process) -> int:
    """Return how full the process's /dev/shm is, or 0 if that is the host's own."""
    folder = Path(f"/proc/{process.pid}/root/dev/shm")
    return 0 if folder.samefile("/dev/shm") else shutil.disk_usage(folder).used
