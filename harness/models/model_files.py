"""This module gathers a model's files from its folder, its repository and the shared code."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from harness.core.naming import is_workspace
from harness.models.manifest import MANIFEST, Manifest
from harness.support import resources
from harness.support.errors import HarnessError

ADAPTER = "harness_model.py"
"""The file with the class `Model`, where the code has a `model.py` or a Dockerfile of its own."""
MAIN_FILES = (ADAPTER, "Dockerfile", "model.py")
"""The files that say how a model is run. The first that exists is used."""
MAX_CODE_BYTES = 100 * 2**20
MAX_FILES = 20_000
LFS_POINTER = re.compile(rb"version https://git-lfs\S+\s+oid sha256:([0-9a-f]{64})")


@dataclass(frozen=True)
class ModelFiles:
    """A model's files by their relative paths."""

    code: dict[str, Path]
    local_assets: dict[str, Path]
    main_file: str | None
    """The one of `MAIN_FILES` that is used."""


def combine_files(
    manifest: Manifest, folder: Path, own: dict[str, Path], fetched: dict[str, Path]
) -> ModelFiles:
    """Put the folder's files over those fetched from the repository, and set the assets apart."""
    own = own | _shared_files(manifest)
    fetched = dict(fetched)
    local_assets = {}
    for asset in manifest.assets:
        in_repository = fetched.pop(asset.file, None)
        if asset.address is None:
            path = own.pop(asset.file, in_repository)
            if path is None:
                places = f"{folder} or in {manifest.code.git}" if manifest.code else folder
                raise HarnessError(f"The asset {asset.file} is not a file in {places}.")
            _refuse_lfs_pointer(asset.file, path)
            local_assets[asset.file] = path

    # The folder comes first, since the repository's Dockerfile may serve another purpose.
    main_file = _main_file(own)
    if main_file == "model.py":
        _check_no_module_is_hidden(folder, fetched)
        fetched.pop(ADAPTER, None)  # The entry point would prefer it.
    code = fetched | own
    for names in (code, {asset.file for asset in manifest.assets}):
        if clashes := folders_of(names).intersection(names):
            raise HarnessError(f"{min(clashes)} is both a file and a folder of the model.")
    _check_code_size(code, manifest)
    return ModelFiles(code, local_assets, main_file or _main_file(fetched))


def folders_of(names: Iterable[str]) -> set[str]:
    """Return the paths of all the folders that these relative paths lie in."""
    return {str(parent) for name in names for parent in PurePosixPath(name).parents}


def list_files(folder: Path) -> dict[str, Path]:
    """Return the folder's files by their relative paths, and refuse links and special files.

    Hidden files, caches, virtual environments and workspaces are left out.
    """
    if is_workspace(folder):
        raise HarnessError(f"{folder} is a workspace. Keep the model in a folder of its own.")
    files: dict[str, Path] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not _is_left_out(Path(parent, name))]
        paths = [Path(parent, name) for name in folders + names if not name.startswith(".")]
        for path in paths:
            if path.is_symlink() or not (path.is_file() or path.is_dir()):
                raise HarnessError(
                    f"{path} is a link or a special file. Remove it, or put a copy in its place."
                )
            if path.is_file():
                files[path.relative_to(folder).as_posix()] = path
        if len(files) > MAX_FILES:
            raise HarnessError(f"{folder} has over {MAX_FILES:,} files. Move the data out of it.")
    return dict(sorted(files.items()))


def _is_left_out(folder: Path) -> bool:
    return (
        folder.name.startswith(".")
        or folder.name == "__pycache__"
        or (folder / "pyvenv.cfg").exists()
        or is_workspace(folder)
    )


def _shared_files(manifest: Manifest) -> dict[str, Path]:
    """Return the shared modules and weights that the manifest names, by their file names."""
    files = {}
    for name in manifest.shared:
        path = resources.SHARED_CODE / (name if "." in name else f"{name}.py")
        if not path.is_file():
            raise HarnessError(
                f"{manifest.name} names the shared file {path.name}, which does not exist. "
                f"Correct `shared` in its {MANIFEST}."
            )
        files[path.name] = path
    return files


def _main_file(files: dict[str, Path]) -> str | None:
    return next((name for name in MAIN_FILES if name in files), None)


def _check_no_module_is_hidden(folder: Path, fetched: dict[str, Path]) -> None:
    """Raise if the repository has a module or a package `model`, which Python would confuse."""
    if any(name == "model.py" or re.fullmatch(r"model/.*\.py", name) for name in fetched):
        raise HarnessError(
            f"The repository has a module called model too. Rename {folder / 'model.py'} to "
            f"{ADAPTER}, which can then import it."
        )


def _refuse_lfs_pointer(name: str, path: Path) -> None:
    with path.open("rb") as file:
        pointer = LFS_POINTER.match(file.read(200))
    if pointer:
        raise HarnessError(
            f"The asset {name} is only a Git LFS pointer. In {MANIFEST}, give it the url of the "
            f'file itself, and sha256 = "{pointer[1].decode()}".'
        )


def _check_code_size(files: dict[str, Path], manifest: Manifest) -> None:
    sizes = {name: path.stat().st_size for name, path in files.items()}
    if sum(sizes.values()) > MAX_CODE_BYTES:
        advice = (
            "choose the code with `paths`" if manifest.code else "move the data out of the folder"
        )
        largest = max(sizes, key=lambda name: sizes[name])
        raise HarnessError(
            f"The model's code is over {MAX_CODE_BYTES // 2**20} MB; its largest file is "
            f"{largest}. List weights under [[assets]] in {MANIFEST}, and {advice}."
        )
