"""This module implements `harness convert`, which readies models for hosts that lack Docker.

It reads a workspace's files but not its database, which may lie on the coordinator's own disk.
"""

from collections.abc import Sequence
from pathlib import Path

from harness.core.choices import Device
from harness.models.assets import stage_assets
from harness.models.build.torch_builds import CPU_BUILD, CUDA_BUILDS, TorchBuild
from harness.models.runners.converted_images import converted_image, find_apptainer
from harness.models.submission import Submission, built_in_names, load_submission
from harness.pipeline.registry import latest_copy
from harness.store.settings import read_settings
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError


def torch_builds_named(names: Sequence[str]) -> list[TorchBuild]:
    """Return the builds of torch with these names or, if there are none, the one for the CPU."""
    builds = {build.name: build for build in (CPU_BUILD, *CUDA_BUILDS)}
    for name in names:
        if name not in builds:
            raise HarnessError(
                f"--torch {name} is not one of {', '.join(builds)}. On a node with a GPU, "
                "`harness doctor` names the right one."
            )
    return [builds[name] for name in dict.fromkeys(names)] or [CPU_BUILD]


def all_model_names(workspace: Workspace) -> list[str]:
    """Return the names of the built-in models, and of those that the workspace has copies of."""
    return built_in_names() + sorted(path.name for path in workspace.registered.glob("*/"))


def convert(workspace: Workspace, model: str, builds: Sequence[TorchBuild]) -> list[Path]:
    """Put a model's assets and converted images into the cache, and return the images' files.

    A model that runs only on the CPU gets the CPU's build of torch, whatever `builds` holds.
    """
    find_apptainer()
    submission = _find_submission(workspace, model)
    if Device.CUDA not in submission.manifest.devices:
        builds = [CPU_BUILD]
    files = [converted_image(submission, build)[0].file for build in builds]
    stage_assets(submission)
    return list(dict.fromkeys(files))


def _find_submission(workspace: Workspace, model: str) -> Submission:
    if model in built_in_names() or model not in all_model_names(workspace):
        return load_submission(model)
    settings = read_settings(workspace)
    submission = latest_copy(workspace, settings, model)
    settings.check_caps(submission.manifest)
    return submission
