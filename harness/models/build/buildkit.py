"""This module builds an image with BuildKit, through Docker's buildx plugin."""

import os
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path

import docker

from harness.models.build.docker_build import build_context, build_error, timeout_reason
from harness.models.build.dockerfile import Instruction, parser_directives
from harness.models.engine import find_image
from harness.models.process_group import running_process_group
from harness.models.submission import BuildRules
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease
from harness.support.progress import note
from harness.support.text import read_text

FIRST_ENGINE_WITH_HEREDOCS = 23
PROXY_VARIABLES = ("ALL_PROXY", "FTP_PROXY", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
_USED_IMAGE = re.compile(r"#\d+ \[[^]]*internal\] load metadata for (\S+)")


def _find_buildx(client: docker.DockerClient, needing: Sequence[Instruction]) -> list[str]:
    """Return the command that runs buildx, or raise if this machine cannot build these steps."""
    with_heredoc = next((each for each in needing if each.heredocs), None)
    if with_heredoc and _lacks_heredocs(engine_version := client.version()["Version"]):
        raise HarnessError(
            f"The Dockerfile's `{with_heredoc.text}` has a heredoc, which needs Docker Engine "
            f"{FIRST_ENGINE_WITH_HEREDOCS} or newer, and this is {engine_version}. Upgrade Docker, "
            "or put the text in a file and COPY that."
        )
    # A package manager such as conda puts the plugin on the PATH, where Docker does not look.
    for command in (["docker", "buildx"], ["docker-buildx"]):
        probe = [*command, "version"]
        if shutil.which(command[0]) and subprocess.run(probe, capture_output=True).returncode == 0:
            return command
    raise HarnessError(
        f"The Dockerfile's `{needing[0].text}` needs BuildKit, and Docker's buildx plugin is not "
        "installed. Install the package docker-buildx or docker-buildx-plugin."
    )


def build_with_buildkit(
    client: docker.DockerClient,
    name: str,
    tag: str,
    files: Mapping[str, Path],
    parents: Sequence[str],
    rules: BuildRules,
    needing: Sequence[Instruction],
) -> None:
    """Build an image and tag it, or raise a HarnessError that holds the end of the build's log.

    Args:
        client: The engine that gets the image.
        name: The model's name, for messages.
        tag: The tag that the new image gets.
        files: The whole build context, including the Dockerfile, by each file's path in it.
        parents: The ids of the images that are recorded as the build's sources.
        rules: The limits on the build. BuildKit has none on memory, which the user is told.
        needing: The instructions that need BuildKit.
    """
    buildx = _find_buildx(client, needing)
    if rules.memory_gb:
        note(
            f"{name}'s build is not held to its {rules.memory_gb:g} GB of memory. Its "
            f"`{needing[0].text}` needs BuildKit, which cannot limit memory.",
            "yellow",
        )
    with lease(resources.cache("scratch")) as scratch:
        dockerfile = scratch / "Dockerfile"
        dockerfile.write_text(_without_directives(read_text(files["Dockerfile"])))
        context = build_context({**files, "Dockerfile": dockerfile}, links={})
        (scratch / "context.tar").write_bytes(context.getbuffer())
        failure = _run(buildx, scratch, rules)
        used_images: set[str] = set()
        last_lines: deque[str] = deque(maxlen=100)
        with (scratch / "log").open(errors="replace") as log:
            for line in log:
                last_lines.append(line)
                if match := _USED_IMAGE.match(line):
                    used_images.add(match[1])
        if failure:
            raise build_error(name, failure, "".join(last_lines), rules)
        image_id = (scratch / "id").read_text().strip()

    # BuildKit has the last word on what a Dockerfile means, so its own list of sources is checked.
    for used in used_images:
        if find_image(client, used) not in parents:
            raise HarnessError(
                f"{name} was built from {used}, whose id is not recorded. Name that image in a "
                "FROM line of the Dockerfile, and try again."
            )
    client.api.tag(image_id, tag)


def _lacks_heredocs(engine_version: str) -> bool:
    # Podman's versions are lower than any of Docker's that has BuildKit.
    return int(engine_version.partition(".")[0]) in range(18, FIRST_ENGINE_WITH_HEREDOCS)


def _without_directives(text: str) -> str:
    """Return a Dockerfile's text with an empty comment on top, after which no directive counts.

    A `# syntax=` line names a program that Docker would pull and run in place of its own reader.
    That program could ignore every limit, and its id would not be recorded.
    """
    if parser_directives(text).get("escape", "\\") != "\\":
        raise HarnessError("A Dockerfile that needs BuildKit may not have a `# escape=` line.")
    if text[:1].isalpha():
        return text
    # A first line that is a comment is replaced, so that messages give the right line numbers.
    return "#\n" + re.sub(r"\A#.*\n", "", text)


def _run(buildx: Sequence[str], scratch: Path, rules: BuildRules) -> str | None:
    """Build the folder's `context.tar`, write `log` and `id`, and return why it failed, if so."""
    command = [*buildx, "build", "--progress=plain", f"--iidfile={scratch / 'id'}"]
    if not rules.network:
        command.append("--network=none")
        # buildx would otherwise pass on the user's proxy settings, passwords included.
        for variable in PROXY_VARIABLES:
            command += [f"--build-arg={variable}=", f"--build-arg={variable.lower()}="]
    # With no settings of its own, buildx uses the engine's builder, which sees the local images.
    environment = {key: value for key, value in os.environ.items() if key != "BUILDX_BUILDER"}
    environment["BUILDX_CONFIG"] = str(scratch / "settings")
    environment["BUILDX_NO_DEFAULT_ATTESTATIONS"] = "1"
    # Docker cancels a build whose client has gone.
    with (
        (scratch / "context.tar").open("rb") as context,
        (scratch / "log").open("wb") as log,
        running_process_group([*command, "-"], scratch, environment, log, context) as process,
    ):
        try:
            status = process.wait(rules.seconds)
        except subprocess.TimeoutExpired:
            return timeout_reason(rules)
    return f"buildx exited with status {status}." if status else None
