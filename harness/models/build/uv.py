"""This module runs uv, which chooses versions and installs wheels for any platform.

uv is only ever allowed wheels, so no package's code runs.
"""

import re
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.models.build.index_settings import IndexSettings
from harness.support.errors import HarnessError

Pins = dict[str, str]
"""Versions by the canonical names of their packages."""

_PIN = re.compile(r"^([a-z0-9-]+)==([^\s;]+)", re.MULTILINE)
_LACKS_WHEEL = re.compile(r"no usable wheels|no wheels with a matching")
NO_WHEEL_ADVICE = (
    "A package has no wheel for Python {python}, and the harness never builds one, because that "
    "would run the package's code on this machine. Do one of these:\n"
    "- Allow a newer version in requirements.txt, for example with >= in place of ==.\n"
    "- If the package is pure Python, copy its code into the model's folder.\n"
    "- Write a Dockerfile that installs it."
)
# An index that we chose for the user may lie behind a firewall that never answers.
IMPATIENT = {"UV_HTTP_CONNECT_TIMEOUT": "5", "UV_HTTP_TIMEOUT": "10", "UV_HTTP_RETRIES": "0"}


class PackageError(HarnessError):
    """uv could not find or install what it was asked for."""


@dataclass(frozen=True)
class Uv:
    """Runs uv for one target: an image's platform, or a virtual environment of this machine."""

    settings: IndexSettings
    scratch: Path
    """An empty folder for uv's input and output files."""
    cache: Path
    python: Path
    """The interpreter of the virtual environment. For an image, any interpreter will do."""
    python_version: str = f"{sys.version_info.major}.{sys.version_info.minor}"
    platform: str | None = None
    prefix: Path | None = None
    """The folder that gets the packages, if the interpreter's environment does not."""

    def resolve(
        self,
        requirements: Iterable[str],
        preferred: Pins,
        constraints: Iterable[str] = (),
        excluded: Iterable[str] = (),
        links: Sequence[str] = (),
    ) -> Pins:
        """Return a version of each required package and of each of their dependencies.

        Args:
            requirements: What is needed.
            preferred: The versions to take where the requirements allow it.
            constraints: Limits on versions, which apply only to packages that are needed.
            excluded: The names of packages to leave out, together with their dependencies.
            links: Pages that list more wheels. uv soon gives up on one that does not answer.
        """
        output = self._write("resolved.txt", (f"{name}=={preferred[name]}" for name in preferred))
        arguments: list[str | Path] = [
            "compile",
            self._write("requirements.txt", requirements),
            f"--output-file={output}",
            f"--excludes={self._write('excluded.txt', excluded)}",
            f"--constraints={self._write('constraints.txt', constraints)}",
            *self._users_constraints(),
        ]
        self._run(arguments, links, IMPATIENT if links else {})
        return dict(_PIN.findall(output.read_text()))

    def install(self, pins: Pins, links: Sequence[str] = ()) -> None:
        """Download and unpack exactly these packages."""
        arguments: list[str | Path] = ["install", "--no-deps", "--link-mode=hardlink"]
        # With two equals signs, version 1.0 would also match its other builds, such as 1.0+cpu.
        exact = self._write("pins.txt", (f"{name}==={pins[name]}" for name in pins))
        arguments.append(f"--requirements={exact}")
        if self.prefix:
            arguments.append(f"--prefix={self.prefix}")
        self._run(arguments, links, {})

    def site_packages(self) -> Path:
        """Return the folder into which `install` has put modules."""
        root = self.prefix or self.python.parents[1]
        return next(root.glob("lib*/python*/site-packages"))

    def _users_constraints(self) -> list[str]:
        """Return options for the user's constraints, since our option overrides the variable."""
        files = self.settings.environment.get("UV_CONSTRAINT", "").split()
        return [f"--constraints={file}" for file in files]

    def _write(self, name: str, lines: Iterable[str]) -> Path:
        path = self.scratch / name
        path.write_text("".join(f"{line}\n" for line in lines))
        return path

    def _run(
        self, arguments: Sequence[str | Path], links: Sequence[str], variables: dict[str, str]
    ) -> None:
        command = [sys.executable, "-P", "-m", "uv", "pip", *arguments, *self.settings.options]
        command += ["--only-binary=:all:", "--quiet", "--color=never"]
        command += [f"--python={self.python}", f"--cache-dir={self.cache}"]
        # The current folder may be a stranger's, so uv must not look for settings in it.
        command.append(f"--project={self.scratch}")
        if self.platform:
            command.append(f"--python-platform={self.platform}")
            command.append(f"--python-version={self.python_version}")
        environment = self.settings.environment | variables
        if links:
            all_links = filter(None, [environment.get("UV_FIND_LINKS"), *links])
            environment["UV_FIND_LINKS"] = ",".join(all_links)
        result = subprocess.run(
            command,
            env=environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise PackageError(self._explain(result.stderr))

    def _explain(self, log: str) -> str:
        """Return the message for a failure of uv, which wrote this log."""
        if _LACKS_WHEEL.search(" ".join(log.split())):
            # uv's hints are about its own options, which the user cannot change.
            reason = log.partition("\nhint:")[0]
            advice = NO_WHEEL_ADVICE.format(python=self.python_version)
        elif "URL dependency" in log:
            reason = log.partition(" Consider adding")[0]
            advice = "A package that depends on a URL needs a Dockerfile."
        elif "No solution found" in log:
            reason = log
            advice = "Check the names and versions in requirements.txt, and your package index."
        else:
            reason = log
            advice = "Check the network, and pip's or uv's settings for the package index."
        return f"Cannot get the model's packages.\n{reason.strip()[-1500:]}\n{advice}"
