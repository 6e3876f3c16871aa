"""A team's Dockerfile is built within limits, and a killed harness leaves no container running."""

import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

import pytest

from harness.models.build.base_image import PYTHON_IMAGE
from tests.helpers import our_containers, wait_for, write_model

pytestmark = pytest.mark.usefixtures("engine")

LIST_INTERFACES = "RUN echo interfaces: $(ls /sys/class/net) && false"


def register(cli, steps, start_up_seconds=60):
    folder = write_model("theirs", manifest=f"[resources]\nstart_up_seconds = {start_up_seconds}")
    (folder / "Dockerfile").write_text(f"FROM {PYTHON_IMAGE}\n{steps}\n")
    cli("register", folder, "--team", "Lab")
    return folder


def interfaces(message):
    return {
        name
        for line in message.splitlines()
        if line.startswith("interfaces:")
        for name in line.split()
    }


def test_a_teams_build_has_no_network_unless_the_maintainer_allows_it(bench):
    folder = register(bench, LIST_INTERFACES)
    for command in (("submit", "theirs"), ("submit", folder), ("nightly", "--model", "theirs")):
        message = bench.error(*command)
        assert "lo" in interfaces(message)
        assert "eth0" not in interfaces(message)
        assert "build_network" in message
    (bench.home / "benchmark.toml").write_text('build_network = ["theirs"]')
    assert "eth0" in interfaces(bench.error("submit", "theirs"))


@pytest.mark.parametrize(
    "steps",
    [
        "ADD {} /file",
        'add --chown=1:1 \\\n ["{}", "/file"]',
        "ARG ADDRESS={}\nADD $ADDRESS /file",
        f"FROM {PYTHON_IMAGE} AS first\nONBUILD ADD {{}} /file\nFROM first",
    ],
)
def test_a_teams_build_cannot_download_through_add(bench, server, steps):
    folder, address = server
    (folder / "file").touch()
    register(bench, steps.format(f"{address}/file"))
    assert "could download a file" in bench.error("submit", "theirs")


def test_a_slow_build_is_stopped_and_holds_up_no_other_model(bench, engine):
    bench("dataset", "remove", "charts", "--yes")
    bench("submit", "center")
    marker = uuid.uuid4().hex
    register(bench, f"RUN sleep 600 # {marker}", start_up_seconds=15)

    def is_building():
        return any(marker in container["Command"] for container in engine.api.containers())

    bench("register", write_model("quick"), "--team", "Other")
    nightly = bench.spawn("nightly", "--model", "theirs", "--model", "quick")
    wait_for(is_building)
    bench("submit", "center", "--rerun")
    wait_for(lambda: bench.sql("SELECT * FROM current_entries WHERE model = 'quick'"))
    assert is_building()
    _, message = nightly.communicate(timeout=120)
    assert "stopped after 15 s" in message
    assert message.count("Building the image of theirs") == 1
    wait_for(lambda: not is_building(), 30)


def running(engine):
    """Return the running models, without the containers in which their images are made."""
    return [
        container
        for container in our_containers(engine)
        if container["State"] == "running"
        and any(mount["Destination"] == "/output" for mount in container["Mounts"])
    ]


def start_endless_model(bench, engine, limits=""):
    process = bench.spawn("submit", write_model("mine", "time.sleep(600)", limits))
    wait_for(lambda: running(engine))
    time.sleep(0.5)
    return process


def kill_with_children(process):
    children = subprocess.check_output(["ps", "-o", "pid=", "--ppid", str(process.pid)])
    for pid in (*map(int, children.split()), process.pid):
        os.kill(pid, signal.SIGKILL)
    process.wait()


def test_the_container_is_removed_at_once_when_the_harness_is_killed(bench, engine):
    start_endless_model(bench, engine).kill()
    wait_for(lambda: not our_containers(engine), 30)


def test_with_all_our_processes_killed_any_command_removes_the_container(bench, engine):
    kill_with_children(start_endless_model(bench, engine))
    assert running(engine)
    bench("new", Path("unrelated"))
    assert our_containers(engine) == []


def test_with_all_our_processes_killed_docker_stops_the_container_at_its_time_limit(bench, engine):
    limits = "[resources]\nstart_up_seconds = 3\nseconds_per_image = 0.01"
    kill_with_children(start_endless_model(bench, engine, limits))
    assert running(engine)
    wait_for(lambda: not running(engine), 30)
    bench("runs")
