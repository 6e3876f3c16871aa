"""This module finds out what kind of engine answers for Docker, and what keeps it from its job.

None of these checks starts a container or downloads anything.
"""

import shutil
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import docker
from docker.auth import load_config

from harness.support.errors import HarnessError

_LIMITS = {"MemoryLimit": "memory", "PidsLimit": "processes"}


@dataclass(frozen=True)
class EngineFacts:
    """What an engine reports about itself."""

    version: str
    is_podman: bool
    is_rootless: bool
    remaps_users: bool
    """Whether an engine that runs as root puts its containers into a user namespace."""
    has_selinux: bool
    missing_limits: tuple[str, ...]
    data_folder: Path
    """Where the engine keeps its images, which may be inside a virtual machine."""


@lru_cache(maxsize=1)
def engine_facts(client: docker.DockerClient) -> EngineFacts:
    """Return what the engine reports about itself."""
    info = client.info()
    components = client.version().get("Components") or ()
    security = {option.partition(",")[0] for option in info.get("SecurityOptions") or ()}
    is_rootless = "name=rootless" in security
    # Version 1 of cgroups is for root alone, but rootless Podman claims its limits all the same.
    has_no_cgroups = is_rootless and info.get("CgroupVersion") == "1"
    missing_limits = [name for key, name in _LIMITS.items() if has_no_cgroups or not info.get(key)]
    return EngineFacts(
        version=info["ServerVersion"],
        is_podman=any(component["Name"] == "Podman Engine" for component in components),
        is_rootless=is_rootless,
        remaps_users="name=userns" in security,
        has_selinux="name=selinux" in security,
        missing_limits=tuple(missing_limits),
        data_folder=Path(info["DockerRootDir"]),
    )


def why_not_isolating(facts: EngineFacts) -> str | None:
    """Return why this engine cannot give a container all its protections, or None if it can."""
    if facts.data_folder.is_relative_to("/var/snap"):
        return (
            "Docker is installed as a snap, whose AppArmor profile refuses containers that have an "
            "init process or may not gain privileges. Replace it by the package docker.io or "
            "docker-ce."
        )
    if facts.missing_limits:
        controllers = "the memory and pids controllers of cgroups"
        if facts.is_rootless:
            fix = f"Have systemd delegate {controllers} v2 to your user"
        else:
            fix = f"Enable {controllers}"
        return f"Docker cannot limit a container's {' or '.join(facts.missing_limits)}. {fix}."
    return None


def check_credential_helpers() -> None:
    """Raise if Docker's settings name a helper program that is missing, as all builds then fail."""
    settings = load_config()
    named = {"credsStore": [settings.creds_store], "credHelpers": settings.cred_helpers.values()}
    for key, helpers in named.items():
        for helper in filter(None, helpers):
            if shutil.which(f"docker-credential-{helper}") is None:
                raise HarnessError(
                    f"Docker's config.json names the program docker-credential-{helper}, which is "
                    f'not installed. Install it, or remove "{helper}" under "{key}" from that '
                    "file, which is usually in ~/.docker."
                )


def free_disk_gb(facts: EngineFacts) -> float | None:
    """Return the free space on the engine's own disk, or None if this host cannot see that."""
    try:
        return shutil.disk_usage(facts.data_folder).free / 2**30
    except OSError:
        return None


def check_disk(facts: EngineFacts, needed_gb: float, purpose: str) -> None:
    """Raise if the engine's own disk is known to have less free space than `purpose` needs."""
    free_gb = free_disk_gb(facts)
    if free_gb is not None and free_gb < needed_gb:
        raise HarnessError(
            f"Only {free_gb:.1f} GB are free at {facts.data_folder}, where Docker keeps its "
            f"images, and {purpose} takes up to {needed_gb:g} GB. Free some space there, or move "
            "Docker's data-root."
        )
