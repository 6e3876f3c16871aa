"""This module makes the image that has one layer of packages on top of another image."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import docker
from docker.types import Mount

from harness.models.build.index_settings import read_index_settings
from harness.models.build.installing import install_layer
from harness.models.build.packages import Layer
from harness.models.build.uv import Uv
from harness.models.containers import running_container
from harness.models.engine import REPOSITORY
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease, remove_tree
from harness.support.progress import step

PYTHON_VERSION = "3.11"
PLATFORMS = {"amd64": "x86_64-manylinux_2_36", "arm64": "aarch64-manylinux_2_36"}
"""uv's name for Debian bookworm, which has glibc 2.36, on each of Docker's architectures."""
PINS_LABEL = f"{REPOSITORY}.packages"
"""The label that lists the packages of an image's layers, for the layers that follow."""
INSTALLER = "install_layer.py"


def build_layer(client: docker.DockerClient, parent: str, layer: Layer, tag: str) -> str:
    """Install the layer's packages on top of `parent`, and return the id of the new image.

    The host unpacks the wheels as they arrive, and a container without a network copies them in.
    """
    image = client.images.get(parent)
    below = json.loads(image.labels.get(PINS_LABEL, "{}"))
    with lease(resources.cache("wheels")) as scratch:
        unpacked = scratch / "unpacked"
        uv = Uv(
            settings=read_index_settings(),
            scratch=scratch,
            cache=scratch / "cache",
            python=Path(sys.executable),
            python_version=PYTHON_VERSION,
            platform=_platform(image.attrs["Architecture"]),
            prefix=unpacked,
        )
        with step(f"Downloading wheels for the {layer.name} layer (once)"):
            pins = install_layer(uv, layer, below)
        unpacked.mkdir(exist_ok=True)
        # Half of the files in torch's layer would be C++ headers, and the image has no compiler.
        for headers in unpacked.glob("lib*/python*/site-packages/torch/include"):
            shutil.rmtree(headers)
        shutil.copy(resources.DOCKER / INSTALLER, unpacked)
        # Models run as another user, and some packages hold programs, which must stay executable.
        subprocess.run(["chmod", "-R", "u=rwX,go=rX", unpacked], check=True)

        command = ["python3", "-I", f"/unpacked/{INSTALLER}", "/unpacked", sys.executable]
        mount = Mount("/unpacked", str(unpacked), type="bind", read_only=True)
        with (
            step(f"Building the {layer.name} layer (once)"),
            running_container(client, parent, command=command, mounts=[mount]) as container,
        ):
            if container.wait()["StatusCode"] != 0:
                log = container.logs(tail=15).decode(errors="replace")
                raise HarnessError(f"Installing the {layer.name} layer failed:\n{log}")
            # Committing makes another copy of the packages, so this one makes room for it.
            remove_tree(scratch)
            repository, version = tag.split(":")
            settings = {"Cmd": ["python3"], "Labels": {PINS_LABEL: json.dumps(pins)}}
            return str(container.commit(repository, version, conf=settings).id)


def _platform(architecture: str) -> str:
    if architecture not in PLATFORMS:
        raise HarnessError(
            f"The harness builds images for amd64 and arm64, but not for {architecture}. "
            "Write a Dockerfile, or use --runner process."
        )
    return PLATFORMS[architecture]
