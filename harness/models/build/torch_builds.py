"""This module knows which build of torch runs on which GPU and driver."""

from dataclasses import dataclass

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from harness.core.choices import Device
from harness.models.gpu import visible_gpu


@dataclass(frozen=True)
class TorchBuild:
    """One of the variants in which PyTorch publishes torch."""

    name: str
    """The name that PyTorch's index gives it, as in `torch==2.7.1+cu126`."""
    oldest_driver: str = "0"
    compute_capabilities: str = ""
    older_pins: tuple[str, ...] = ()
    """These replace `docker/torch-requirements.txt` if its versions lack this build.

    They are the last versions whose ordinary wheels are this build, so any index will do.
    """


CPU_BUILD = TorchBuild("cpu")
CUDA_BUILDS = (
    TorchBuild("cu132", "580", ">=7.5,<13"),
    TorchBuild("cu128", "570", ">=7.5,<13", ("torch==2.10.0", "torchvision==0.25.0")),
    TorchBuild("cu126", "525.60.13", ">=5.0,<10", ("torch==2.7.1", "torchvision==0.22.1")),
)
"""The newest comes first. A driver runs the builds of any CUDA release with its major version."""

GPU_REQUIREMENT = (
    "torch needs NVIDIA driver 525.60.13 or newer, and compute capability 5.0 or higher. "
    "From compute capability 10.0 on, it needs driver 570 or newer."
)
"""What to tell a user for whose GPU there is no build."""


def torch_build(device: Device) -> TorchBuild:
    """Return the build of torch for a model that runs on this device of this machine."""
    if device is not Device.CUDA:
        return CPU_BUILD
    gpu = visible_gpu()
    build = gpu and torch_build_for_gpu(gpu.driver_version, gpu.compute_capability)
    # A model that does without torch may use a GPU for which there is no build.
    return build or CUDA_BUILDS[0]


def torch_build_for_gpu(driver_version: str, compute_capability: str) -> TorchBuild | None:
    """Return the newest build of torch that runs on this GPU, or None if none does.

    The arguments are as `nvidia-smi` prints them, such as "550.54.15" and "8.6".
    """
    for build in CUDA_BUILDS:
        driver_is_new_enough = Version(driver_version) >= Version(build.oldest_driver)
        if driver_is_new_enough and compute_capability in SpecifierSet(build.compute_capabilities):
            return build
    return None
