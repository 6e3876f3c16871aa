"""This module puts OpenCV's headless packages in the place of its desktop ones.

The desktop packages load X11 and OpenGL libraries, which neither our images nor most servers have.
The headless ones are built from the same code, with the same versions, but cannot open windows.
"""

import subprocess
import sys
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from harness.models.build.uv import Pins

PLAIN = "opencv-python-headless"
WITH_EXTRA_MODULES = "opencv-contrib-python-headless"
HEADLESS_NAMES = {"opencv-python": PLAIN, "opencv-contrib-python": WITH_EXTRA_MODULES}
"""The name of the headless package for each desktop package."""


def with_headless_opencv(pins: Pins) -> Pins:
    """Return the pins with one headless OpenCV package in place of all that they hold.

    All four packages write the same folder, `cv2`, so only one of them can be installed.
    """
    result = dict(pins)
    for desktop, headless in HEADLESS_NAMES.items():
        if desktop in result:
            result.setdefault(headless, result.pop(desktop))
    if WITH_EXTRA_MODULES in result:
        result.pop(PLAIN, None)
    return result


def needs_broken_opencv(requirements: Iterable[Requirement]) -> bool:
    """Return whether these need OpenCV, and our own Python has a desktop one that does not load."""
    if not any(list(metadata.distributions(name=name)) for name in HEADLESS_NAMES):
        return False
    if _with_dependencies(requirements).isdisjoint([*HEADLESS_NAMES, *HEADLESS_NAMES.values()]):
        return False
    probe = subprocess.run([sys.executable, "-c", "import cv2"], capture_output=True, check=False)
    return probe.returncode != 0


def record_as_installed(site_packages: Path, name: str, version: str) -> None:
    """List a replaced package as installed, for libraries that look it up before importing it."""
    folder = site_packages / f"{name.replace('-', '_')}-{version}.dist-info"
    folder.mkdir(exist_ok=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def _with_dependencies(requirements: Iterable[Requirement]) -> set[str]:
    """Return the names of these packages and of all that they need, as our Python has them."""
    names: set[str] = set()
    waiting = list(requirements)
    while waiting:
        requirement = waiting.pop()
        name = canonicalize_name(requirement.name)
        if name in names:
            continue
        names.add(name)
        extras = requirement.extras or {""}
        for package in metadata.distributions(name=name):
            for needed in map(Requirement, package.requires or ()):
                marker = needed.marker
                if not marker or any(marker.evaluate({"extra": extra}) for extra in extras):
                    waiting.append(needed)
    return names
