"""This script runs in a container, and installs the packages that the host has unpacked.

Usage: install_layer.py FOLDER HOST_PYTHON

FOLDER is laid out like a virtual environment, and its programs name HOST_PYTHON as their
interpreter.
"""

import compileall
import re
import shutil
import subprocess
import sys
import sysconfig
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from importlib import metadata
from pathlib import Path

SITE_PACKAGES = Path(sysconfig.get_path("purelib"))
PREFIX = Path(sysconfig.get_path("data"))
# Libraries' own tests are a third of their modules, and no model imports them.
TESTS = re.compile("/tests/")
COPYING_THREADS = 4


def main(folder: Path, host_python: str) -> None:
    """Copy the folder's packages, programs and data files to their places, and compile them."""
    for packages in folder.glob("lib*/python*/site-packages"):
        uninstall_other_versions(packages)
        copy_tree(packages, SITE_PACKAGES)
        compile_copies(packages)
    for program in folder.glob("bin/*"):
        install_program(program, host_python)
    for data in folder.glob("*/"):
        if data.is_dir() and data.name not in ("bin", "lib", "lib64"):
            copy_tree(data, PREFIX / data.name)


def uninstall_other_versions(packages: Path) -> None:
    """Remove what lower layers have installed of the packages in this folder."""
    names = sorted(names_in(packages) & names_in(SITE_PACKAGES))
    if names:
        pip = [sys.executable, "-m", "pip", "uninstall", "--yes", "--break-system-packages"]
        subprocess.run([*pip, *names], check=True)


def names_in(packages: Path) -> set[str]:
    """Return the names of the packages in a folder."""
    found = metadata.distributions(path=[str(packages)])
    return {re.sub("[-_.]+", "-", package.name).lower() for package in found}


def copy_tree(source: Path, target: Path) -> None:
    """Copy a folder's content into another folder, with its permissions."""
    files: dict[str, str] = {}
    # This call only makes the folders, and lists the files that go into them.
    shutil.copytree(source, target, copy_function=files.__setitem__, dirs_exist_ok=True)
    with ThreadPoolExecutor(COPYING_THREADS) as pool:
        list(pool.map(copy_file, files.keys(), files.values()))


def copy_file(source: str, target: str) -> None:
    """Copy a file in large pieces, which on fuse-overlayfs is quicker than `shutil.copy`."""
    with Path(source).open("rb") as original, Path(target).open("wb") as copy:
        shutil.copyfileobj(original, copy, 2**20)
    shutil.copymode(source, target)


def compile_copies(packages: Path) -> None:
    """Compile the installed copies of this folder's modules, on all cores.

    A model's root file system is read-only, so Python would otherwise compile them in every run.
    """
    copies = [SITE_PACKAGES / path.relative_to(packages) for path in packages.rglob("*.py")]
    with ProcessPoolExecutor() as pool:
        list(pool.map(partial(compileall.compile_file, rx=TESTS, quiet=2), copies, chunksize=20))


def install_program(program: Path, host_python: str) -> None:
    """Copy a program onto the PATH, and have it start this container's Python."""
    content = program.read_bytes()
    if content.startswith(b"#!"):
        content = content.replace(host_python.encode(), sys.executable.encode(), 1)
    target = PREFIX / "bin" / program.name
    target.unlink(missing_ok=True)
    target.write_bytes(content)
    target.chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
