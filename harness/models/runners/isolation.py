"""This module holds the limits and settings that a container has under any isolated runner."""

from harness.models.manifest import Container
from harness.models.runners.job import Job, RunError
from harness.models.submission import Submission
from harness.support.parallel import available_cores

SCRATCH_BYTES = 2 * 2**30
"""The largest size of /tmp, of /dev/shm and of any one file."""
DEADLINE_MARGIN_S = 2
"""How long the watchdog gets to act first, since only it can say why a model was stopped."""


def max_processes() -> int:
    """Return how many processes and threads a model may have.

    The entry point runs a thread-safe model in up to 16 threads. Each library that such a thread
    calls may start a team of its own, with a thread for every core.
    """
    return 1024 + 64 * available_cores()


def container_settings(submission: Submission) -> Container:
    """Return the manifest's `[container]` section or, without one, the default paths."""
    return submission.manifest.container or Container(image="unused")


def container_environment(job: Job, assets: str) -> dict[str, str]:
    """Return the variables of a container that sees its assets folder at `assets`."""
    return {
        **job.environment(assets),
        # torch looks up the user's name, and the image's passwd file does not know our uid.
        "USER": "model",
        "HOME": "/tmp",
        "XDG_CACHE_HOME": "/tmp/cache",
        "NUMBA_CACHE_DIR": "/tmp/cache/numba",
    }


def out_of_memory(job: Job) -> RunError:
    """Return the error for a model that has passed its limit on memory."""
    return RunError(
        f"The model ran out of its {job.resources.memory_gb:g} GB of memory. "
        "Raise resources.memory_gb in its manifest."
    )
