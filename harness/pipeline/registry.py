"""This module keeps copies of teams' models in the workspace, and finds them again by name."""

import io
import shutil
from dataclasses import replace
from pathlib import Path

from harness.core.records import ModelVersion
from harness.models.manifest import Manifest
from harness.models.packed.image import STORED_IMAGE
from harness.models.packed.listing import IMAGE_FOLDER, MODEL_FOLDER, PACK_AGAIN
from harness.models.packed.unpacking import unpack
from harness.models.repository import STORED_REPOSITORY, fetch_repository
from harness.models.submission import (
    BuildRules,
    Submission,
    built_in_names,
    load_stored_submission,
    load_submission,
)
from harness.pipeline.tasks import version_of
from harness.store import entries, identity, teams
from harness.store.settings import Settings
from harness.store.workspace import Workspace
from harness.store.writing import Store
from harness.support.errors import HarnessError
from harness.support.files import move_into_place
from harness.support.leases import lease, remove_tree


def register(store: Store, source: Path, team: str) -> Submission:
    """Copy a model's folder or zip into the workspace as the team's model, and return the copy.

    If the team has a model of that name already, the copy becomes its next version. It includes the
    files of the model's git repository, so that neither the nightly nor a worker fetches them.
    """
    if source.is_file():
        return register_zip(store, io.FileIO(source), team)
    if not source.exists():
        raise HarnessError(f"There is no {source}. Name a model's folder, or its zip.")
    return _keep(store, _load(store, source), team)


def register_zip(store: Store, file: io.FileIO, team: str, unattended: bool = False) -> Submission:
    """Register the model in an open zip from `harness pack`, which is not trusted.

    If it is `unattended`, no maintainer has seen the zip, and the error's message goes to the team.
    """
    with lease(store.scratch) as unpacked:
        unpack(file, unpacked, store.settings.max_zip_gb)
        submission = _load_unpacked(store, unpacked)
        if unattended:
            with store.database.read() as db:
                most = store.settings.models_per_team
                teams.check_may_enter(db, submission.name, team.strip(), most)
        return _keep(store, submission, team)


def _load(store: Store, folder: Path) -> Submission:
    def fetch_from_listed_host(manifest: Manifest) -> Path:
        store.settings.check_code_host(manifest)
        return fetch_repository(manifest)

    return load_submission(str(folder.resolve()), fetch_from_listed_host)


def _load_unpacked(store: Store, unpacked: Path) -> Submission:
    """Return a zip's model. It must bring its own image, so that nothing is pulled or built."""
    try:
        submission = _load(store, unpacked / MODEL_FOLDER)
    except HarnessError as error:
        # The message is to name files as the zip does.
        raise HarnessError(str(error).replace(f"{unpacked}/", "")) from error
    store.settings.check_asset_hosts(submission.manifest)
    image = unpacked / IMAGE_FOLDER
    if submission.is_python and image.exists():
        raise HarnessError(f"The zip has an image, which a model.py does not use. {PACK_AGAIN}")
    if submission.is_python:
        return submission
    if not image.exists():
        raise HarnessError(f"The zip lacks the model's built image. {PACK_AGAIN}")
    return replace(submission, packed_image=image)


def _keep(store: Store, submission: Submission, team: str) -> Submission:
    """Make the submission the latest copy of the team's model, and return that copy."""
    if submission.built_in:
        raise HarnessError(f"{submission.name} is built in, and belongs to no team.")
    team = team.strip()
    if not 1 <= len(team) <= 100 or not team.isprintable():
        raise HarnessError("A team's name must have 1 to 100 printable characters.")
    store.settings.check_caps(submission.manifest)
    with lease(store.scratch) as scratch:
        draft = scratch / "submission"
        for name, path in submission.own_files.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, draft / name)
        if submission.repository:
            shutil.copytree(submission.repository, draft / STORED_REPOSITORY)
        version = version_of(submission)
        if submission.packed_image:
            submission.packed_image.rename(draft / STORED_IMAGE)
        _add_copy(store, version, draft, team)
    return registered_submission(store, submission.name)


def _add_copy(store: Store, model: ModelVersion, draft: Path, team: str) -> None:
    # Each copy gets a numbered folder, so that it appears in one step. The previous copy is kept,
    # because a run may be using it.
    copies = store.workspace.registered / model.name
    with store.workspace.files_lock():
        with store.database.write() as db:
            teams.assign(db, model.name, model.version, team)
            entries.describe(db, model)
            copies.mkdir(parents=True, exist_ok=True)
            numbers = _copy_numbers(copies)
            move_into_place(draft, copies / str(max(numbers, default=0) + 1))
            may_delete = not identity.state(db).is_older
        if may_delete:
            for number in numbers[:-1]:
                remove_tree(copies / str(number))


def find_submission(store: Store, model: str) -> Submission:
    """Return the submission for the name of a built-in or registered model, or for a folder.

    A folder whose model has a registered name must match the team's latest copy, which is then
    returned in its place.
    """
    with store.database.read() as db:
        if original := teams.original_of(db, model):
            raise HarnessError(
                f"{model} is a variant. Submit {original} with --name {model} and its --set."
            )
        if model not in built_in_names() and teams.team_of(db, model):
            return registered_submission(store, model)
    submission = load_submission(model)
    with store.database.read() as db:
        is_registered = submission.name in teams.registered_names(db)
    if is_registered:
        registered = registered_submission(store, submission.name)
        if submission.digest == registered.digest:
            return registered
    check_name_not_registered(store, submission.name)
    return submission


def claim_variant(store: Store, original: Submission, variant: Submission) -> None:
    """Give a variant to its original's team, whose quota it uses. Raise if its name is taken."""
    if variant.digest == original.digest:
        return
    with store.database.write() as db:
        if team := teams.team_of(db, original.name):
            teams.assign(db, variant.name, variant.digest, team, variant_of=original.name)
            return
    check_name_not_registered(store, variant.name)


def registered_submission(store: Store, name: str) -> Submission:
    """Return the latest copy of a team's model, with the limits on building a team's Dockerfile."""
    return latest_copy(store.workspace, store.settings, name)


def latest_copy(workspace: Workspace, settings: Settings, name: str) -> Submission:
    """Do the work of `registered_submission`, for a caller that has not opened the database."""
    submission = load_stored_submission(str(latest_copy_folder(workspace, name)))
    rules = BuildRules(
        network=name in settings.build_network,
        seconds=submission.manifest.resources.start_up_seconds,
        memory_gb=submission.manifest.resources.memory_gb,
    )
    return replace(submission, build_rules=rules)


def latest_copy_folder(workspace: Workspace, name: str) -> Path:
    """Return the folder of the latest copy of a team's model."""
    copies = workspace.registered / name
    return copies / str(max(_copy_numbers(copies), default=1))


def check_name_not_registered(store: Store, name: str) -> None:
    """Raise if a team has registered a model under this name."""
    with store.database.read() as db:
        if team := teams.team_of(db, name):
            raise HarnessError(
                f"The name {name} belongs to the team {team}. Add its new version with "
                "`harness register`, or choose another name."
            )


def _copy_numbers(copies: Path) -> list[int]:
    return sorted(int(path.name) for path in copies.glob("[0-9]*"))
