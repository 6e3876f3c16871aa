"""This module decides whether a model runs on the CPU or on a GPU."""

from harness.core.choices import Device
from harness.models.build.packages import uses_torch
from harness.models.build.torch_builds import GPU_REQUIREMENT, torch_build_for_gpu
from harness.models.gpu import host_has_gpu, visible_gpu
from harness.models.manifest import Manifest
from harness.models.runners.runner import Runner
from harness.support.errors import HarnessError
from harness.support.progress import note


def choose_device(wanted: Device, manifest: Manifest, runner: Runner) -> Device:
    """Return the device for a run, or raise if the wanted one cannot be used.

    `Device.AUTO` gives CUDA if the model supports it and can use this machine's GPU, and otherwise
    the CPU. A request for CUDA never falls back to the CPU.
    """
    if wanted is not Device.AUTO and wanted not in manifest.devices:
        supported = " and ".join(manifest.devices)
        raise HarnessError(f"{manifest.name} runs on {supported} only. Leave out --device.")
    if wanted is Device.CPU or Device.CUDA not in manifest.devices:
        return Device.CPU
    obstacle = _why_no_gpu(runner)
    if obstacle is None:
        return Device.CUDA
    if wanted is Device.AUTO and Device.CPU in manifest.devices:
        if host_has_gpu():
            note(f"{manifest.name} runs on the CPU, since no GPU is available to it. {obstacle}")
        return Device.CPU
    raise HarnessError(
        f"{manifest.name} was to run on CUDA, but no GPU is available to it. {obstacle}"
    )


def why_torch_cannot_use_gpu() -> str | None:
    """Return why no build of torch runs on this machine's GPU, or None if one does."""
    gpu = visible_gpu()
    if gpu is None:
        return f"The driver is too old to report a compute capability. {GPU_REQUIREMENT}"
    if torch_build_for_gpu(gpu.driver_version, gpu.compute_capability) is None:
        return f"This machine has {gpu}. {GPU_REQUIREMENT}"
    return None


def _why_no_gpu(runner: Runner) -> str | None:
    """Return why the runner's model cannot use a GPU, or None if it can."""
    needs_our_torch = runner.installs_packages and uses_torch(runner.submission.requirements)
    if needs_our_torch and host_has_gpu() and (reason := why_torch_cannot_use_gpu()):
        return reason
    if not runner.has_gpu():
        return f"That takes an NVIDIA driver (try nvidia-smi) and {runner.gpu_requirement}."
    return None
