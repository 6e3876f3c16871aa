"""On an unusual host a model runs, or `doctor` and `submit` name the cause before any download."""

import csv
import hashlib
import io
import json
import os
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness.core.choices import Device
from harness.models.runners import isolation
from harness.models.runners.devices import choose_device
from harness.models.runners.docker import DockerRunner
from harness.models.submission import load_submission
from tests.helpers import write_model
from tests.models.stand_ins import LOCAL_IMAGE, NOTHING_STARTS, serving_engine, simulate_gpu

SCENES = ("--dataset", "scenes")
OWN_IMAGE = f'[container]\nimage = "{LOCAL_IMAGE}"'
ROOTLESS = {"SecurityOptions": ["name=seccomp,profile=builtin", "name=rootless"]}


@pytest.fixture
def docker_settings(tmp_path, monkeypatch):
    """Docker's config.json, which is empty at first."""
    path = tmp_path / "docker" / "config.json"
    path.parent.mkdir()
    path.write_text("{}")
    monkeypatch.setenv("DOCKER_CONFIG", str(path.parent))
    monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
    return path


@pytest.fixture
def stand_in(docker_settings, monkeypatch):
    with serving_engine() as engine:
        monkeypatch.setenv("DOCKER_HOST", engine.address)
        yield engine


def findings(cli):
    rows = csv.DictReader(io.StringIO(cli.run("doctor", "--format", "csv").out))
    return "\n".join(f"{row['what']}, {row['state']}: {row['detail']}" for row in rows)


def requested_container(bench, stand_in):
    assert NOTHING_STARTS in bench.error("submit", write_model("mine", manifest=OWN_IMAGE), *SCENES)
    return json.loads(stand_in.posts["/containers/create"])


def assert_protected(container):
    limits = container["HostConfig"]
    assert limits["SecurityOpt"] == ["no-new-privileges"]
    assert (limits["CapDrop"], limits["NetworkMode"], limits["Init"]) == (["ALL"], "none", True)


@pytest.mark.parametrize(
    ("info", "cause"),
    [
        ({"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}, "installed as a snap"),
        ({"MemoryLimit": False}, "cannot limit a container's memory. Enable"),
        (ROOTLESS | {"PidsLimit": False}, "processes. Have systemd delegate"),
        (ROOTLESS | {"CgroupVersion": "1"}, "cannot limit a container's memory or processes"),
    ],
    ids=["snap", "no cgroups", "no delegation", "rootless Podman's false claim"],
)
def test_an_engine_that_cannot_isolate_is_refused(bench, stand_in, info, cause):
    stand_in.info |= info
    assert cause in findings(bench)
    assert cause in bench.error("submit", write_model("mine"), *SCENES)
    assert stand_in.posts == {}


def test_a_built_in_model_says_that_it_does_without_such_an_engine(bench, stand_in):
    stand_in.info["DockerRootDir"] = "/var/snap/docker/common/var-lib-docker"
    assert "snap" in bench.error("submit", "center", "--runner", "docker", *SCENES)
    images = next(bench.home.glob("stimuli/*"))
    messages = bench("predict", "center", "--images", images, "--out", "maps").err
    assert "snap" in messages
    assert "not isolated" in messages


@pytest.mark.parametrize(("option", "user"), [("rootless", "0:0"), ("userns", "65534:65534")])
def test_a_large_user_id_stays_out_of_a_user_namespace(bench, stand_in, monkeypatch, option, user):
    """Such a namespace has only the ids up to 65,536."""
    stand_in.info["SecurityOptions"] = [f"name={option}"]
    large_ids = SimpleNamespace(getuid=lambda: 1_234_567, getgid=lambda: 1_234_567)
    monkeypatch.setattr("harness.models.runners.docker.os", large_ids)
    container = requested_container(bench, stand_in)
    assert container["User"] == user
    assert_protected(container)


def test_under_selinux_the_folders_are_labelled_and_no_protection_is_dropped(bench, stand_in):
    stand_in.info["SecurityOptions"] = ["name=selinux"]
    container = requested_container(bench, stand_in)
    binds = [bind.partition(":")[2] for bind in container["HostConfig"]["Binds"]]
    assert binds == ["/input:ro,z", "/assets:ro,z", "/output:rw,Z"]
    assert "Mounts" not in container["HostConfig"]
    assert_protected(container)


@pytest.mark.parametrize(
    "settings", [{"credsStore": "gone"}, {"credHelpers": {"127.0.0.1:1": "gone"}}], ids=str
)
def test_a_missing_credential_helper_is_named(bench, stand_in, docker_settings, settings):
    docker_settings.write_text(json.dumps(settings))
    assert "docker-credential-gone" in findings(bench)
    assert "docker-credential-gone" in bench.error("submit", "center", *SCENES)
    assert stand_in.posts == {}


def test_a_broken_credential_helper_is_named(bench, stand_in, docker_settings, monkeypatch):
    docker_settings.write_text('{"credsStore": "broken"}')
    helper = docker_settings.with_name("docker-credential-broken")
    helper.write_text("#!/bin/sh\necho the keyring is locked; exit 1\n")
    helper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{helper.parent}:{os.environ['PATH']}")
    model = write_model("mine", manifest='[container]\nimage = "absent"')
    assert "the keyring is locked" in bench.error("submit", model, *SCENES)


def test_the_current_context_chooses_the_engine(cli, stand_in, docker_settings, monkeypatch):
    monkeypatch.delenv("DOCKER_HOST")
    docker_settings.write_text('{"currentContext": "other"}')
    folder = docker_settings.parent / "contexts/meta" / hashlib.sha256(b"other").hexdigest()
    folder.mkdir(parents=True)
    endpoints = {"docker": {"Host": stand_in.address, "SkipTLSVerify": False}}
    context = {"Name": "other", "Metadata": {}, "Endpoints": endpoints}
    (folder / "meta.json").write_text(json.dumps(context))
    assert "Engine 99.1 is running" in findings(cli)


def test_a_pull_that_fails_midway_gives_its_reason(bench, stand_in):
    stand_in.pull_events = [{"status": "Downloading"}, {"error": "no space left on device"}]
    model = write_model("mine", manifest='[container]\nimage = "absent:1"')
    assert "no space left on device" in bench.error("submit", model, *SCENES)


def test_the_engines_own_disk_is_measured(bench, stand_in, monkeypatch):
    folder = Path(stand_in.info["DockerRootDir"])

    def disk_usage(path):
        return SimpleNamespace(free=2**29 if path == folder else 2**40)

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "disk_usage", disk_usage)
        assert f"Docker's disk, problem: Only 0.5 GB are free at {folder}" in findings(bench)
        stand_in.images = ["/python:", "/base:"]
        assert f"Only 0.5 GB are free at {folder}" in bench.error("submit", "edn", *SCENES)
        assert stand_in.posts == {}
    stand_in.info["DockerRootDir"] = str(folder / "inside a virtual machine")
    assert "cannot be measured from here" in findings(bench)


def test_podman_is_not_taken_to_pass_a_gpu_through(bench, stand_in, monkeypatch):
    simulate_gpu(monkeypatch)
    stand_in.product = "Podman Engine"
    assert "Podman ignores" in findings(bench)
    assert "Podman ignores" in bench.error("submit", "edn", "--device", "cuda", *SCENES)
    assert stand_in.posts == {}


@pytest.mark.parametrize(("driver", "capability"), [("470.256.02", "8.0"), ("580.65.06", "3.7")])
def test_a_gpu_that_torch_cannot_use_is_named(bench, stand_in, monkeypatch, driver, capability):
    simulate_gpu(monkeypatch, driver, capability)
    described = f"driver {driver}, compute capability {capability}"
    assert described in findings(bench)
    assert described in bench.error("submit", "edn", "--device", "cuda", *SCENES)
    assert stand_in.posts == {}
    submission = load_submission("edn")
    assert choose_device(Device.AUTO, submission.manifest, DockerRunner(submission)) is Device.CPU


@pytest.mark.slow
def test_on_64_cores_each_of_16_threads_may_have_two_teams_of_64(bench, engine, monkeypatch):
    monkeypatch.setattr(isolation, "available_cores", lambda: 64)
    prelude = """
        import threading
        for _ in range(16 * 2 * 64):
            threading.Thread(target=time.sleep, args=[600], daemon=True).start()
        print(threading.active_count())
    """
    bench("submit", write_model("mine", prelude=prelude), *SCENES)
    assert bench("runs", 1).out.split()[0] == "2049"
