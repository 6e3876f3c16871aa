"""This module reads a model's folder, and works out which files belong to it and its version."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from harness.core.choices import Reference
from harness.core.naming import is_workspace
from harness.models.manifest import DESCRIPTIVE_KEYS, MANIFEST, Manifest
from harness.support import resources
from harness.support.digests import digest, files_digest, remembered_digest
from harness.support.errors import HarnessError
from harness.support.text import read_text

ENTRY_POINT = "_entrypoint.py"
MAX_CODE_BYTES = 100 * 2**20
MAX_FILES = 20_000
ARCHIVE_SUFFIXES = (
    ".whl", ".zip", ".tar", ".gz", ".tgz", ".bz2", ".tbz", ".xz", ".txz", ".tlz", ".lz", ".lzma",
)  # fmt: skip


@dataclass(frozen=True)
class BuildRules:
    """The limits on building a Dockerfile. The defaults, for the user's own models, set none."""

    network: bool = True
    seconds: float | None = None
    memory_gb: float | None = None


@dataclass(frozen=True)
class Submission:
    """A model that can be run: its manifest, its files and the packages that it needs."""

    manifest: Manifest
    folder: Path
    built_in: bool
    code: dict[str, Path]
    """The files that go into the image, by their paths there."""
    local_assets: dict[str, Path]
    """The assets that lie in the model's folder, by their paths in the assets folder."""
    requirements: tuple[Requirement, ...]
    build_rules: BuildRules = BuildRules()

    @property
    def name(self) -> str:
        """Return the name that the manifest gives the model."""
        return self.manifest.name

    @property
    def is_python(self) -> bool:
        """Return whether the harness's entry point runs a `model.py`, not the author's image."""
        return ENTRY_POINT in self.code

    @property
    def dockerfile(self) -> Path | None:
        """Return the author's Dockerfile, or None if the image is not built from one."""
        return None if self.manifest.container else self.code.get("Dockerfile")

    @cached_property
    def local_assets_digest(self) -> str:
        """Return a digest of the names and contents of the local assets."""
        return digest({name: remembered_digest(path) for name, path in self.local_assets.items()})

    @cached_property
    def digest(self) -> str:
        """Return the model's version, which is a digest of its code, assets and manifest.

        The code includes the harness's entry point. The title, citation and licence are left out.
        """
        code = {name: path for name, path in self.code.items() if name != MANIFEST}
        behaviour = self.manifest.model_dump(exclude=DESCRIPTIVE_KEYS, exclude_defaults=True)
        return digest(files_digest(code), self.local_assets_digest, behaviour)


def built_in_names() -> list[str]:
    """Return the names of the models that come with the harness, in alphabetical order."""
    return sorted(path.parent.name for path in resources.SUBMISSIONS.glob(f"*/{MANIFEST}"))


def check_name_is_free(name: str) -> None:
    """Raise if the name is that of a built-in model or of a reference row."""
    if name in built_in_names() or name in tuple(Reference):
        raise HarnessError(f"The name {name} belongs to a built-in row. Choose another.")


def load_submission(model: str) -> Submission:
    """Read and check a model, given the name of a built-in one or the path of a folder."""
    folder = resources.SUBMISSIONS / model if model in built_in_names() else Path(model).resolve()
    if not (folder / MANIFEST).is_file():
        raise HarnessError(
            f"{model} is neither a built-in model ({', '.join(built_in_names())}) "
            f"nor a folder with a {MANIFEST}."
        )
    files = _own_files(folder)
    manifest = Manifest.from_toml(folder / MANIFEST)
    built_in = folder.parent == resources.SUBMISSIONS
    if not built_in:
        check_name_is_free(manifest.name)
    files |= _shared_files(manifest)

    local_assets = {}
    for asset in manifest.assets:
        if asset.address is None:
            if asset.file not in files:
                raise HarnessError(f"The asset {asset.file} is not a file in {folder}.")
            local_assets[asset.file] = files.pop(asset.file)
    _check_code_size(files)

    code = dict(files)
    requirements: tuple[Requirement, ...] = ()
    if "Dockerfile" in files or manifest.container:
        code.pop(ENTRY_POINT, None)
    elif "model.py" in files:
        code[ENTRY_POINT] = resources.ENTRY_POINT
        if "requirements.txt" in files:
            requirements = read_requirements(files["requirements.txt"])
    else:
        raise HarnessError(f"{folder} needs a model.py, a Dockerfile or a [container] image.")
    return Submission(
        manifest=manifest,
        folder=folder,
        built_in=built_in,
        code=code,
        local_assets=local_assets,
        requirements=requirements,
    )


def read_requirements(path: Path) -> tuple[Requirement, ...]:
    """Return the requirements in a file, which may hold only names, versions and markers.

    Paths, URLs and options are refused, since they could make pip run a package's code on the host.
    """
    requirements = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        text = line.partition("#")[0].strip()
        if not text:
            continue
        try:
            requirement = Requirement(text)
            is_plain = requirement.url is None and not _looks_like_archive(requirement)
        except InvalidRequirement:
            is_plain = False
        if not is_plain:
            raise HarnessError(
                f"{path}, line {number}: {text!r} is not a package name with an optional version "
                "and marker. Paths, URLs and options need a Dockerfile."
            )
        requirements.append(requirement)
    return tuple(requirements)


def _looks_like_archive(requirement: Requirement) -> bool:
    """Return whether pip would take it for a file, as it does the valid name `model.tar.gz`."""
    texts = (requirement.name, *(clause.version for clause in requirement.specifier))
    return any(text.lower().endswith(ARCHIVE_SUFFIXES) for text in texts)


def _own_files(folder: Path) -> dict[str, Path]:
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
                raise HarnessError(f"{path} is a link or a special file. Put a copy in its place.")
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


def _check_code_size(files: dict[str, Path]) -> None:
    sizes = {name: path.stat().st_size for name, path in files.items()}
    if sum(sizes.values()) > MAX_CODE_BYTES:
        largest = max(sizes, key=lambda name: sizes[name])
        raise HarnessError(
            f"The model's code is over {MAX_CODE_BYTES // 2**20} MB; its largest file is "
            f"{largest}. List weights under [[assets]] in {MANIFEST}."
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
