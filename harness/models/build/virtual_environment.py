"""This module makes a virtual environment with the packages that a model's image would have."""

import sys
import venv
from pathlib import Path

from filelock import FileLock

from harness.core.choices import Device
from harness.models.build.index_settings import read_index_settings
from harness.models.build.installing import install_layer
from harness.models.build.packages import plan_layers
from harness.models.build.torch_builds import torch_build
from harness.models.build.uv import Pins, Uv
from harness.models.submission import Submission
from harness.support import resources
from harness.support.digests import digest, short_digest
from harness.support.leases import lease
from harness.support.progress import step


def virtual_environment(submission: Submission, device: Device) -> Path:
    """Return the Python of a cached virtual environment for the model, creating it if necessary."""
    layers = plan_layers(submission.requirements, torch_build(device))
    folder = resources.cache("environments") / short_digest(digest(str(layers), sys.version))
    python = folder / "bin" / "python"
    completion_marker = folder / "complete"
    with FileLock(folder.with_suffix(".lock")):
        if completion_marker.exists():
            return python
        with (
            step(f"Installing the packages of {submission.name} into {folder} (once)"),
            lease(resources.cache("scratch")) as scratch,
        ):
            venv.create(folder, clear=True, symlinks=True)
            # Environments hold hard links into this cache, so they share one copy of torch.
            uv = Uv(read_index_settings(), scratch, resources.cache("uv"), python)
            pins: Pins = {}
            for layer in layers:
                pins = install_layer(uv, layer, pins)
        completion_marker.touch()
    return python
