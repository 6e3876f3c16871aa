"""This module makes a model's Docker image, layer by layer.

Each image is tagged with a digest of its inputs, so nothing is built twice.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import docker
from filelock import FileLock

from harness.models.build.base_image import PYTHON_IMAGE, python_image
from harness.models.build.buildkit import build_with_buildkit
from harness.models.build.code_image import add_code
from harness.models.build.docker_build import build_image, is_executable
from harness.models.build.dockerfile import Instruction, parent_images, read_instructions
from harness.models.build.layer_image import build_layer
from harness.models.build.packages import Layer, plan_layers
from harness.models.build.packed_image import load_image
from harness.models.build.refusals import refuse_downloads, refuse_host_access
from harness.models.build.torch_builds import CPU_BUILD, TorchBuild
from harness.models.engine import REPOSITORY, find_image, find_or_pull_image
from harness.models.engine_checks import check_disk, engine_facts
from harness.models.manifest import ASSETS_MOUNT
from harness.models.submission import BuildRules, Submission
from harness.support import resources
from harness.support.digests import digest, files_digest, short_digest
from harness.support.progress import step

MODEL_REPOSITORY = f"{REPOSITORY}/model"


def source_image_names(submission: Submission) -> list[str]:
    """Return the names of the images that the model's image is built from, or that it runs in."""
    if submission.packed_image:
        return []
    if submission.manifest.container:
        return [submission.manifest.container.image]
    if submission.dockerfile:
        return parent_images(submission.dockerfile)
    return [PYTHON_IMAGE]


def model_image(client: docker.DockerClient, submission: Submission, torch: TorchBuild) -> str:
    """Return the id of the submission's image, after pulling or building it if necessary.

    A `[container]` image is used as it is, and an author's Dockerfile is built. A `model.py` is
    copied on top of layers of packages, which hold this build of torch. The image in a team's zip
    is loaded, under a tag that follows from its content.
    """
    if packed := submission.packed_image:
        load = partial(load_image, client, packed)
        return _find_or_build(
            client, submission.name, {}, {}, submission.packed_image_digests, load
        )
    parents = [_source_image(client, name) for name in source_image_names(submission)]
    if submission.manifest.container:
        return parents[0]
    if submission.dockerfile:
        return _dockerfile_image(client, submission, submission.dockerfile, parents)
    (parent,) = parents
    for layer in plan_layers(submission.requirements, torch):
        parent = _layer_image(client, parent, layer)
    links = submission.asset_links(ASSETS_MOUNT)

    def build(tag: str) -> None:
        add_code(client, parent, tag, submission.code, links)

    return _find_or_build(client, submission.name, submission.code, links, [parent], build)


def _dockerfile_image(
    client: docker.DockerClient, submission: Submission, dockerfile: Path, parents: Sequence[str]
) -> str:
    """Return the id of the image of an author's Dockerfile, building it if it is absent.

    BuildKit is used only if the Dockerfile needs it, since it cannot limit a build's memory.
    """
    name, files, rules = submission.name, submission.code, submission.build_rules
    instructions = read_instructions(dockerfile)
    # Builders differ on what is a heredoc, so the lines of heredocs are checked too.
    suspects = instructions + read_instructions(dockerfile, heredocs=False)
    suspects += map(Instruction.parse, _onbuild_instructions(client, parents))
    if not rules.network:
        refuse_downloads(suspects)
    if rules != BuildRules():
        refuse_host_access(suspects)

    def build(tag: str) -> None:
        if needing := [each for each in instructions if each.needs_buildkit]:
            build_with_buildkit(client, name, tag, files, parents, rules, needing)
        else:
            build_image(name, tag, files, rules)

    return _find_or_build(client, name, files, {}, parents, build)


def _source_image(client: docker.DockerClient, name: str) -> str:
    """Return the id of the named image, after pulling or bootstrapping it if necessary."""
    if name != PYTHON_IMAGE:
        return find_or_pull_image(client, name)
    with _build_lock(name):
        return python_image(client)


def _onbuild_instructions(client: docker.DockerClient, images: Sequence[str]) -> list[str]:
    instructions: list[str] = []
    for image in images:
        instructions += client.images.get(image).attrs["Config"].get("OnBuild") or []
    return instructions


def _build_lock(tag: str) -> FileLock:
    """Return a lock that makes commands wait for each other, so only one builds the image."""
    return FileLock(resources.cache("locks") / short_digest(digest(tag)))


def _layer_image(client: docker.DockerClient, parent: str, layer: Layer) -> str:
    """Return the id of the image that has this layer's packages on top of `parent`."""
    inputs = digest(parent, layer.requirements, layer.torch_build.name)
    tag = f"{REPOSITORY}/{layer.name}:{short_digest(inputs)}"
    with _build_lock(tag):
        if image_id := find_image(client, tag):
            return image_id
        if layer.name == "torch":
            # While a layer is committed, Docker holds its packages twice.
            needed_gb = 2 if layer.torch_build == CPU_BUILD else 12
            check_disk(engine_facts(client), needed_gb, "the torch layer")
        return build_layer(client, parent, layer, tag)


def _find_or_build(
    client: docker.DockerClient,
    model_name: str,
    files: Mapping[str, Path],
    links: Mapping[str, str],
    parents: Sequence[str],
    build: Callable[[str], None],
) -> str:
    """Return the id of the image of these files on these parents. If absent, `build` tags it."""
    executables = [name for name, path in files.items() if is_executable(path)]
    inputs_digest = digest(parents, files_digest(files), executables, *links)
    tag = f"{MODEL_REPOSITORY}:{model_name}-{short_digest(inputs_digest)}"
    with _build_lock(tag):
        if not find_image(client, tag):
            with step(f"Building the image of {model_name}"):
                build(tag)
        return str(client.images.get(tag).id)
