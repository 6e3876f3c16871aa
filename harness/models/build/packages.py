"""This module decides which Python packages a model gets, in layers that models can share."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.core.records import RunBase
from harness.models.build.torch_builds import CPU_BUILD, TorchBuild
from harness.models.submission import Submission, read_requirements
from harness.support import resources
from harness.support.digests import digest

TORCH_PACKAGES = ("torch", "torchvision")
PINS_KEY = "pinned packages"
"""The name under which a run's base records its packages. Workspaces store it."""


@dataclass(frozen=True)
class Layer:
    """A set of packages that are installed together, on top of the layers before it."""

    name: str
    requirements: tuple[str, ...]
    torch_build: TorchBuild = CPU_BUILD
    """The build to take if the requirements need torch, directly or through another package."""


def plan_layers(wanted: Sequence[Requirement], build: TorchBuild = CPU_BUILD) -> list[Layer]:
    """Return the layers that meet a model's requirements, from the bottom up.

    Every model gets the base layer. The torch layer follows if the model needs torch and accepts
    the pinned versions. A last layer holds any requirements that those two do not meet.
    """
    base_pins = read_requirements(resources.DOCKER / "base-requirements.txt")
    torch_pins = _torch_pins(build)
    if not uses_torch(wanted) or not _accepts_pins(wanted, torch_pins):
        torch_pins = ()

    layers = [Layer("base", _as_texts(base_pins))]
    if torch_pins:
        layers.append(Layer("torch", _as_texts(torch_pins), build))
    unmet = [
        requirement
        for requirement in wanted
        if not any(_satisfies(pin, requirement) for pin in base_pins + torch_pins)
    ]
    if unmet:
        layers.append(Layer("requirements", _as_texts(unmet), build))
    return layers


def pinned_packages(submission: Submission) -> RunBase:
    """Return the part of a model's base that stands for the packages that the harness installs.

    It is empty for a model that brings its own image.
    """
    if not submission.is_python:
        return {}
    layers = plan_layers(submission.requirements)
    return {PINS_KEY: digest([layer.requirements for layer in layers])}


def uses_torch(requirements: Iterable[Requirement]) -> bool:
    """Return whether any of the requirements names torch or torchvision."""
    names = (canonicalize_name(requirement.name) for requirement in requirements)
    return any(name in TORCH_PACKAGES for name in names)


def preferred_versions(build: TorchBuild) -> dict[str, str]:
    """Return the versions of torch's packages that are known to have this build, by name."""
    return {pin.name: str(_pinned_version(pin)) for pin in _torch_pins(build)}


def _torch_pins(build: TorchBuild) -> tuple[Requirement, ...]:
    older_pins = tuple(map(Requirement, build.older_pins))
    return older_pins or read_requirements(resources.DOCKER / "torch-requirements.txt")


def _as_texts(requirements: Iterable[Requirement]) -> tuple[str, ...]:
    return tuple(map(str, requirements))


def _pinned_version(requirement: Requirement) -> str | None:
    versions = [clause.version for clause in requirement.specifier if clause.operator == "=="]
    return versions[0] if versions and "*" not in versions[0] else None


def _satisfies(pin: Requirement, wanted: Requirement) -> bool:
    return (
        canonicalize_name(wanted.name) == pin.name
        and not wanted.extras
        and wanted.specifier.contains(str(_pinned_version(pin)))
    )


def _accepts_pins(wanted: Sequence[Requirement], pins: Sequence[Requirement]) -> bool:
    """Return whether each pin satisfies all the requirements that name its package."""
    return all(
        _satisfies(pin, requirement)
        for pin in pins
        for requirement in wanted
        if canonicalize_name(requirement.name) == pin.name
    )
