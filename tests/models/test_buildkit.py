"""A Dockerfile that needs BuildKit gets it, and a team's build keeps its limits there."""

import json
import shutil
import socket
import subprocess
import sys
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from harness.core.choices import Device
from harness.models.build import model_image as model_image_module
from harness.models.build.base_image import PYTHON_IMAGE
from harness.models.build.model_image import model_image
from harness.models.submission import BuildRules, load_submission
from harness.support.errors import HarnessError
from tests.conftest import missing
from tests.helpers import wait_for, write_model

TEAM = BuildRules(network=False, seconds=60, memory_gb=1)
MOUNT = "RUN --mount=type=tmpfs,target=/t"


@pytest.fixture
def buildx():
    plugin = subprocess.run("docker buildx version", shell=True, capture_output=True)
    if plugin.returncode != 0 and not shutil.which("docker-buildx"):
        missing("Docker's buildx plugin is not installed.")


def write_dockerfile(steps, top=""):
    folder = write_model("theirs")
    # The comment makes the image new, so that it is built in each run of the test.
    (folder / "Dockerfile").write_text(f"{top}FROM {PYTHON_IMAGE}\n{steps}\n# {uuid.uuid4()}\n")
    return folder


@pytest.fixture
def build(cli, engine):
    """A function that builds a Dockerfile with these steps, and returns the image's id."""

    def run(steps, rules=TEAM, top=""):
        submission = load_submission(str(write_dockerfile(steps, top)))
        return model_image(engine, replace(submission, build_rules=rules), Device.CPU)

    return run


def output(engine, image, script):
    options = {"network_mode": "none", "remove": True}
    return engine.containers.run(image, ["sh", "-c", script], **options).decode().split()


def test_a_teams_build_has_the_new_options_and_names_its_missing_limit(
    build, buildx, engine, capsys, monkeypatch, tmp_path
):
    proxies = {"default": {"httpProxy": "http://me:secret@127.0.0.1:1"}}
    plugins = [str(Path.home() / ".docker" / "cli-plugins")]
    config = {"proxies": proxies, "cliPluginsExtraDirs": plugins}
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setenv("DOCKER_CONFIG", str(tmp_path))
    monkeypatch.setenv("BUILDX_BUILDER", "one-of-the-users")
    steps = (
        "COPY --chmod=700 model.py /copy\n"
        "RUN --mount=target=/files "
        "echo $(ls /files/model.py /sys/class/net/eth* 2>/dev/null) $http_proxy $HTTP_PROXY >/seen"
    )
    with socket.create_server(("127.0.0.1", 0)) as registry:
        image = build(steps, top=f"# syntax=127.0.0.1:{registry.getsockname()[1]}/frontend\n")
        registry.setblocking(False)
        with pytest.raises(BlockingIOError):
            registry.accept()
    assert output(engine, image, "stat -c %a /copy; cat /seen") == ["700", "/files/model.py"]
    assert "not held to its 1 GB of memory" in capsys.readouterr().err


def test_ones_own_build_has_a_network_and_cache_mounts(build, buildx):
    with pytest.raises(HarnessError, match="Building theirs failed") as error:
        build("RUN --mount=type=cache,target=/c ls /sys/class/net && false", BuildRules())
    assert "eth0" in str(error.value)


@pytest.mark.parametrize("rules", [TEAM, replace(TEAM, network=True)])
def test_a_team_may_not_use_the_shared_cache_or_the_hosts_network(build, rules):
    for flag in ("--mount=type=cache,target=/c", "--network=host"):
        with pytest.raises(HarnessError, match=f"may not use `RUN {flag}`"):
            build(f"RUN {flag} true", rules)


def test_a_heredoc_is_built_unless_the_engine_is_too_old(build, buildx, engine):
    steps = "RUN python3 <<EOF >/seen\nfrom math import e\nprint(round(e))\nEOF"
    if int(engine.version()["Version"].partition(".")[0]) >= 23:
        assert output(engine, build(steps), "cat /seen") == ["3"]
    else:
        with pytest.raises(HarnessError, match="needs Docker Engine 23 or newer"):
            build(steps)


def test_without_buildx_only_a_dockerfile_that_needs_it_is_refused(build, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert build("", top="# syntax=docker/dockerfile:1\n")
    with pytest.raises(HarnessError, match="`COPY --chmod=700 . /` needs BuildKit.*docker-buildx"):
        build("COPY --chmod=700 . /")


def test_an_image_from_an_unrecorded_source_is_not_kept(build, buildx, monkeypatch):
    monkeypatch.setattr(model_image_module, "parent_images", lambda _: [])
    with pytest.raises(HarnessError, match=f"{PYTHON_IMAGE}, whose id is not recorded"):
        build(f"{MOUNT} false\nFROM {PYTHON_IMAGE}")


@pytest.mark.parametrize("ending", ["time limit", "kill -9"])
def test_a_slow_build_is_stopped(cli, buildx, engine, ending):
    marker = f"600.{uuid.uuid4().int % 10**9}"
    folder = write_dockerfile(f"{MOUNT} sleep {marker}")
    seconds = 8 if ending == "time limit" else 60
    script = f"""if True:
        from dataclasses import replace
        from harness.models.build.model_image import model_image
        from harness.models.engine import connect
        from harness.models.submission import BuildRules, load_submission
        team = replace(load_submission({str(folder)!r}), build_rules=BuildRules(False, {seconds}))
        model_image(connect(), team, "cpu")
    """

    def is_building():
        return marker in subprocess.check_output(["ps", "-eo", "args"], text=True)

    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as harness:
        wait_for(is_building)
        if ending == "kill -9":
            harness.kill()
        else:
            assert b"stopped after 8 s" in harness.communicate()[1]
    wait_for(lambda: not is_building(), 30)
