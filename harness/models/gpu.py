"""This module asks `nvidia-smi` about the GPU that a model would get on this machine."""

import os
import re
import subprocess
from typing import NamedTuple

_LISTED_GPU = re.compile(r"^(\d+), (\S+), ([\d.]+), (\d+\.\d+), (.+)$", re.MULTILINE)


class Gpu(NamedTuple):
    """A GPU, in the words of `nvidia-smi`."""

    name: str
    driver_version: str
    compute_capability: str

    def __str__(self) -> str:
        details = f"driver {self.driver_version}, compute capability {self.compute_capability}"
        return f"{self.name} ({details})"


def gpu_id() -> str | None:
    """Return the first GPU that CUDA_VISIBLE_DEVICES allows, or None if it hides them all."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    return None if first in ("", "-1") else first


def host_has_gpu() -> bool:
    """Return whether `nvidia-smi` lists a GPU, and CUDA_VISIBLE_DEVICES does not hide it."""
    return gpu_id() is not None and "GPU" in _nvidia_smi("--list-gpus")


def visible_gpu() -> Gpu | None:
    """Return the GPU that a model would get, or None if there is none.

    It is also None if the driver is too old to report a compute capability.
    """
    wanted = gpu_id()
    if wanted is None:
        return None
    query = "--query-gpu=index,uuid,driver_version,compute_cap,name"
    gpus = []
    for index, uuid, driver, capability, name in _LISTED_GPU.findall(
        _nvidia_smi(query, "--format=csv,noheader")
    ):
        gpus.append(Gpu(name=name, driver_version=driver, compute_capability=capability))
        if wanted == index or uuid.startswith(wanted):
            return gpus[-1]
    # A slice of a partitioned GPU has an id of its own, which this listing lacks.
    return gpus[0] if gpus else None


def _nvidia_smi(*options: str) -> str:
    """Return what `nvidia-smi` prints, or nothing if it is absent or fails."""
    try:
        return subprocess.check_output(
            ["nvidia-smi", *options], stderr=subprocess.DEVNULL, text=True
        )
    except (OSError, subprocess.CalledProcessError):
        return ""
