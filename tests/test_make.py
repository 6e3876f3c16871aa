"""`make` says what is wrong with the user's Python, and installs from the user's index."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.models.indexes import write_wheel

ROOT = Path(__file__).resolve().parents[1]
IS_PYTHON_3_10 = "import sys; sys.version_info = (3, 10, 13)"
LACKS_VENV = "import sys; sys.modules['ensurepip'] = None"


def failed_make(folder, fault):
    """Run `make install` with a Python that runs this code as it starts, and return the message."""
    shutil.copy(ROOT / "Makefile", folder)
    shutil.copy(ROOT / "pyproject.toml", folder)
    (folder / "harness").mkdir()
    (folder / "sitecustomize.py").write_text(fault)
    result = subprocess.run(
        ["make", "install", f"PYTHON={sys.executable}"],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(folder)},
        capture_output=True,
        text=True,
    )
    assert result.returncode != 0
    return result.stderr


@pytest.mark.parametrize(
    ("fault", "advice"),
    [(IS_PYTHON_3_10, "make PYTHON=python3.12 install"), (LACKS_VENV, "apt install python3-venv")],
)
def test_an_unfit_python_is_named_and_leaves_nothing(tmp_path, fault, advice):
    assert advice in failed_make(tmp_path, fault)
    assert not (tmp_path / ".venv").exists()


def test_an_existing_environment_of_an_old_python_is_named(tmp_path):
    venv.create(tmp_path / ".venv", symlinks=True)
    (tmp_path / ".venv/bin/pip").touch()
    assert "Remove that folder" in failed_make(tmp_path, IS_PYTHON_3_10)


def test_the_installer_needs_no_dependency_and_uses_pips_settings(tmp_path):
    write_wheel(tmp_path, "local", "1")
    # Without `site`, the installer itself can import only the standard library.
    command = [sys.executable, "-S", "-m", "harness.install", f"--target={tmp_path}", "local"]
    settings = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path), "UV_NO_CACHE": "1"}
    subprocess.run(command, cwd=ROOT, env=os.environ | settings, check=True)
    assert (tmp_path / "local.py").read_text() == "VERSION = '1'"
