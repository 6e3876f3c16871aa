"""This module installs pysaliency, which needs older packages than ours, in its own environment."""

import subprocess
import sysconfig
import venv
from pathlib import Path

from harness.support.progress import step

HERE = Path(__file__).parent


def pysaliency_python() -> Path:
    """Return the interpreter of the environment, which is made on the first call."""
    environment = HERE / ".peers"
    python = environment / "bin" / "python"
    # This file lets the environment import our packages. It also marks the installation as done.
    site_packages = sysconfig.get_path("purelib", vars={"base": str(environment)})
    path_file = Path(site_packages, "ours.pth")
    if not path_file.exists():
        with step("Installing pysaliency (once)"):
            venv.create(environment, with_pip=True)
            requirements = HERE / "peer-requirements.txt"
            subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], check=True)
        path_file.write_text(sysconfig.get_path("purelib"))
    return python
