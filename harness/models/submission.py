"""This module reads a model's folder, and works out which files belong to it and its version."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement

from harness.core.choices import Reference
from harness.models.manifest import DESCRIPTIVE_KEYS, MANIFEST, Manifest
from harness.models.model_files import combine_files, folders_of, list_files
from harness.models.packed.image import CONFIG, STORED_IMAGE
from harness.models.repository import STORED_REPOSITORY, fetch_repository
from harness.support import resources
from harness.support.digests import digest, file_digest, files_digest, remembered_digest
from harness.support.errors import HarnessError
from harness.support.text import read_text

ENTRY_POINT = "_entrypoint.py"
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
    """The assets that lie in the model's folder or repository, by their paths there."""
    requirements: tuple[Requirement, ...]
    repository: Path | None = None
    """The folder with the files of the commit that the manifest names, if it names one."""
    build_rules: BuildRules = BuildRules()
    packed_image: Path | None = None
    """The folder with the image that came in a team's zip. It is loaded, and nothing is built."""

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
        return None if self.is_python or self.manifest.container else self.code.get("Dockerfile")

    @property
    def own_files(self) -> dict[str, Path]:
        """Return the code and the assets that lie in the model's folder, by their paths there."""
        files = self.code | self.local_assets
        return {name: path for name, path in files.items() if path == self.folder / name}

    @property
    def packed_image_digests(self) -> list[str]:
        """Return the digest of the packed image, or nothing if there is none."""
        return [file_digest(self.packed_image / CONFIG)] if self.packed_image else []

    def asset_links(self, assets: str) -> dict[str, str]:
        """Return the links, with their targets, that put each asset at its own path in the code.

        `assets` is the path at which the model sees its assets folder. No link takes the place of
        code, or of the Dockerfile with which the harness builds the image.
        """
        files = {*self.code, "Dockerfile"}
        taken = files | folders_of(files)
        return {
            asset.file: f"{assets}/{asset.file}"
            for asset in self.manifest.assets
            if asset.file not in taken and files.isdisjoint(folders_of([asset.file]))
        }

    @cached_property
    def local_assets_digest(self) -> str:
        """Return a digest of the names and contents of the local assets."""
        return digest({name: remembered_digest(path) for name, path in self.local_assets.items()})

    @cached_property
    def digest(self) -> str:
        """Return the model's version: a digest of its code, assets, manifest and packed image.

        The code includes the harness's entry point. The manifest's descriptions are left out.
        """
        code = {name: path for name, path in self.code.items() if name != MANIFEST}
        behaviour = self.manifest.model_dump(exclude=DESCRIPTIVE_KEYS, exclude_defaults=True)
        images = self.packed_image_digests
        return digest(files_digest(code), self.local_assets_digest, behaviour, *images)


def built_in_names() -> list[str]:
    """Return the names of the models that come with the harness, in alphabetical order."""
    return sorted(path.parent.name for path in resources.SUBMISSIONS.glob(f"*/{MANIFEST}"))


def check_name_is_free(name: str) -> None:
    """Raise if the name is that of a built-in model or of a reference row."""
    if name in built_in_names() or name in tuple(Reference):
        raise HarnessError(f"The name {name} belongs to a built-in row. Choose another.")


def load_submission(
    model: str, get_repository: Callable[[Manifest], Path] = fetch_repository
) -> Submission:
    """Read and check a model, given the name of a built-in one or the path of a folder.

    If the manifest names a git repository, `get_repository` returns the folder with its files.
    """
    folder = resources.SUBMISSIONS / model if model in built_in_names() else Path(model).resolve()
    if not (folder / MANIFEST).is_file():
        raise HarnessError(
            f"{model} is neither a built-in model ({', '.join(built_in_names())}) "
            f"nor a folder with a {MANIFEST}."
        )
    own = list_files(folder)
    manifest = Manifest.from_toml(folder / MANIFEST)
    built_in = folder.parent == resources.SUBMISSIONS
    if not built_in:
        check_name_is_free(manifest.name)
    repository = get_repository(manifest) if manifest.code else None
    files = combine_files(manifest, folder, own, list_files(repository) if repository else {})

    code = dict(files.code)
    requirements: tuple[Requirement, ...] = ()
    if files.main_file == "Dockerfile" or manifest.container:
        code.pop(ENTRY_POINT, None)
    elif files.main_file:
        code[ENTRY_POINT] = resources.ENTRY_POINT
        if "requirements.txt" in own:
            requirements = read_requirements(own["requirements.txt"])
        elif "requirements.txt" in code:
            requirements = _repositorys_requirements(code["requirements.txt"], folder)
    else:
        raise HarnessError(f"{folder} needs a model.py, a Dockerfile or a [container] image.")
    return Submission(
        manifest=manifest,
        folder=folder,
        built_in=built_in,
        code=code,
        local_assets=files.local_assets,
        requirements=requirements,
        repository=repository,
    )


def load_stored_submission(model: str) -> Submission:
    """Read a built-in model, or the workspace's copy of a team's model, without any download."""
    submission = load_submission(model, lambda _: Path(model, STORED_REPOSITORY))
    image = submission.folder / STORED_IMAGE
    return replace(submission, packed_image=image) if image.is_dir() else submission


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


def _repositorys_requirements(path: Path, folder: Path) -> tuple[Requirement, ...]:
    """Read the requirements that came from git, where the user cannot correct them."""
    try:
        return read_requirements(path)
    except HarnessError as error:
        raise HarnessError(
            f"{error} That file is the repository's. A requirements.txt in {folder} replaces it."
        ) from error


def _looks_like_archive(requirement: Requirement) -> bool:
    """Return whether pip would take it for a file, as it does the valid name `model.tar.gz`."""
    texts = (requirement.name, *(clause.version for clause in requirement.specifier))
    return any(text.lower().endswith(ARCHIVE_SUFFIXES) for text in texts)
