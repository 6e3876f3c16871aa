"""This module installs a layer of packages, with the builds of torch and OpenCV that suit it."""

import os
from collections.abc import Sequence
from contextlib import suppress

from packaging.requirements import Requirement

from harness.models.build.opencv import record_as_installed, with_headless_opencv
from harness.models.build.packages import Layer, preferred_versions
from harness.models.build.torch_builds import CPU_BUILD
from harness.models.build.uv import PackageError, Pins, Uv
from harness.support.progress import note

PYTORCH_INDEX = "https://download.pytorch.org/whl"
BUILT_WITH_TORCH = ("torch", "torchaudio", "torchvision")
"""The packages that PyTorch publishes in each build, and that must all be of the same build."""


def install_layer(uv: Uv, layer: Layer, below: Pins) -> Pins:
    """Install the layer's packages, and return the pins of all that are then installed.

    `below` holds the pins of the layers under this one, which are kept if the layer allows it.
    """
    build = layer.torch_build
    kept = [name for name in BUILT_WITH_TORCH if name in below]
    constraints = [f"{name}=={_public_version(below[name])}" for name in kept]
    pins = uv.resolve(layer.requirements, preferred_versions(build) | below, constraints)
    versions = {
        name: _public_version(pins[name])
        for name in BUILT_WITH_TORCH
        if name in pins and name not in kept
    }

    def install(constraints: Sequence[str], links: Sequence[str] = ()) -> Pins:
        # Leaving out a torch that is installed also leaves out the CUDA libraries that its
        # ordinary wheel asks for, and which its CPU build does without.
        chosen = pins
        if kept or constraints:
            chosen = uv.resolve(layer.requirements, pins, constraints, kept, links)
        _install_new(uv, chosen, below, links)
        return below | chosen

    if not versions:
        return install([])
    links = []
    if not uv.settings.names_an_index:
        index = (os.environ.get("HARNESS_TORCH_INDEX") or PYTORCH_INDEX).rstrip("/")
        # Only these packages' pages are used, since the index has stale copies of others.
        links = [f"{index}/{build.name}/{name}/" for name in versions]
    with suppress(PackageError):
        return install([f"{name}=={versions[name]}+{build.name}" for name in versions], links)

    if build != CPU_BUILD:
        return install([f"{name}!={versions[name]}+cpu" for name in versions])
    if any(name.startswith("nvidia-") for name in pins):
        source = "PyTorch's index" if links else "your package index"
        note(
            f"The small CPU build of torch cannot be had from {source}, so the ordinary build is "
            "used. It works as well, but is gigabytes larger."
        )
    # Triton compiles code for GPUs. It is a sixth of the ordinary build, and torch runs without it.
    if all(Requirement(text).name in BUILT_WITH_TORCH for text in layer.requirements):
        pins.pop("triton", None)
    return install([])


def _install_new(uv: Uv, pins: Pins, below: Pins, links: Sequence[str]) -> None:
    """Install those of the packages that the lower layers lack in these versions."""
    new = {name: version for name, version in pins.items() if below.get(name) != version}
    replaced = with_headless_opencv(new)
    uv.install(replaced, links)
    for name in new.keys() - replaced.keys():
        record_as_installed(uv.site_packages(), name, new[name])


def _public_version(version: str) -> str:
    """Return the version without the name of its build, as "2.7.1" for "2.7.1+cpu"."""
    return version.partition("+")[0]
