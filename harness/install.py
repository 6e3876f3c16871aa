"""Installs packages into this Python with uv: `python -m harness.install ARGUMENTS`.

The Makefile installs the harness in this way, because uv takes a fraction of pip's time. It runs
before the harness's dependencies are there, so it may import none of them.
"""

import subprocess
import sys

from harness.models.build.index_settings import read_index_settings
from harness.support.errors import HarnessError


def install(arguments: list[str]) -> int:
    """Run `uv pip install` with the index that the user's pip or uv has, and return its status."""
    settings = read_index_settings()
    command = [sys.executable, "-m", "uv", "pip", "install", f"--python={sys.executable}"]
    return subprocess.call([*command, *settings.options, *arguments], env=settings.environment)


if __name__ == "__main__":
    try:
        sys.exit(install(sys.argv[1:]))
    except HarnessError as error:
        sys.exit(str(error))
