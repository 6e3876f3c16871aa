"""Signals, a lost engine, a full disk and crowds: nothing is lost, and nothing half done shows."""

import os
import select
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest
from PIL import Image

from harness.models.engine import LEASE_LABEL
from harness.store.database import BUSY_TIMEOUT_S
from harness.store.writing import open_store
from tests.conftest import missing
from tests.helpers import PROCESS, our_containers, wait_for, write_model, write_study

pytestmark = pytest.mark.slow

SIGNALS = pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL], ids=["Ctrl-C", "kill"])
SLOW = "time.sleep(0.25); return image[..., 0]"


def assert_consistent(cli):
    assert cli.sql("PRAGMA integrity_check") == [("ok",)]
    assert cli.sql("PRAGMA foreign_key_check") == []
    assert "running" not in {run["state"] for run in cli.rows("runs")}
    counts = "SELECT part, count(*) FROM scores GROUP BY model, dataset, part, protocol, metric"
    assert set(cli.sql(counts)) <= {("held-out", 6), ("open", 2)}


def spawn_interruptible(cli, arguments):
    """A shell's background jobs, and so their children, would ignore Ctrl-C."""
    return cli.spawn(*arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))


def interrupt(cli, arguments, stage, how):
    """As soon as it says that it is at this stage."""
    process = spawn_interruptible(cli, arguments)
    seen = next((line for line in process.stderr if stage in line), None)
    assert seen, f"it never reached {stage}"
    process.send_signal(how)
    _, rest = process.communicate(timeout=60)
    assert process.returncode == (130 if how is signal.SIGINT else -how), rest
    assert "Traceback" not in rest


@SIGNALS
@pytest.mark.parametrize("command", ["submit", "nightly"])
def test_an_interrupted_command_is_carried_on_by_the_next(bench, engine, command, how):
    bench("submit", "center", *PROCESS, "--dataset", "scenes")
    before = bench.sql("SELECT * FROM scores WHERE model = 'center'")
    bench("register", write_model("mine", SLOW), "--team", "Lab")
    bench("publish", "mine")
    arguments = ("submit", "mine") if command == "submit" else ("nightly", "--model", "mine")
    for stage in ("Running mine", "Scoring mine"):
        interrupt(bench, arguments, stage, how)
        assert_consistent(bench)
        assert how is signal.SIGKILL or our_containers(engine) == []
    bench(*arguments)
    assert_consistent(bench)
    assert bench.ranked()["mine"] == {"scenes", "charts"}
    assert bench.sql("SELECT * FROM scores WHERE model = 'center'") == before
    assert "interrupted" in {run["state"] for run in bench.rows("runs")}
    assert our_containers(engine) == []
    assert list(bench.home.glob("private/scratch/*")) == []


@SIGNALS
def test_an_interrupted_build_is_carried_on_by_the_next(bench, engine, how):
    model = write_model("mine", prelude=f"# {os.urandom(8).hex()}")
    interrupt(bench, ("submit", model, "--dataset", "scenes"), "Building the image", how)
    assert_consistent(bench)
    bench("submit", model, "--dataset", "scenes")
    assert bench.ranked() == {"mine": {"scenes"}}
    for (image,) in bench.sql("SELECT image_id FROM predictions WHERE state = 'done'"):
        engine.images.remove(image)


@SIGNALS
def test_an_interrupted_import_leaves_no_data_set(bench, how):
    images, table = write_study(Path(), images=2, shape=(1500, 2000))
    for path in images.iterdir():  # In a form that has to be converted, which takes a while
        Image.open(path).save(path.with_suffix(".bmp"))
        path.unlink()
    add = ("dataset", "add", "new", "--from", images, "--fixations", table, "--held-out", 0.5)
    add += ("--domain", "natural", "--ppd", 8)
    interrupt(bench, add, "Importing new", how)
    assert {row["dataset"] for row in bench.rows("dataset", "list")} == {"scenes", "charts"}
    assert [row["version"] for row in bench.rows(*add)] == ["1", "1"]
    assert len(list(bench.home.glob("stimuli/*"))) == 6
    assert list(bench.home.glob("private/scratch/*")) == []


INTERRUPTED_IN_A_LIBRARY = """
import signal, time, weakref
from harness import cli
from harness.models.runners.process import ProcessRunner

def dropped(runner, job):
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    time.sleep(600)

def replaced(runner, job):
    try:
        signal.raise_signal(signal.SIGTERM)
    finally:
        raise RuntimeError("The clean-up has failed.")

ProcessRunner.run = %s
cli.main()
"""


@pytest.mark.parametrize("fate", ["dropped", "replaced"])
def test_an_interrupt_that_a_library_loses_still_ends_the_nightly(bench, fate):
    nightly = ("nightly", "--model", "center", *PROCESS, "--home", bench.home)
    command = [sys.executable, "-c", INTERRUPTED_IN_A_LIBRARY % fate, *nightly]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert result.returncode == 130
    assert "Traceback" not in result.stderr
    assert [run["state"] for run in bench.rows("runs")] == ["interrupted"]


def test_ctrl_c_does_not_wait_for_a_transaction_that_it_cut_off(bench):
    holder = sqlite3.connect(bench.home / "results.sqlite", isolation_level=None)
    with closing(holder), suppress(KeyboardInterrupt), open_store(bench.home):
        holder.execute("BEGIN IMMEDIATE")
        started = time.monotonic()
        raise KeyboardInterrupt
    assert time.monotonic() - started < BUSY_TIMEOUT_S / 2


class Relay:
    """A socket of our own in front of the engine, which can go away as the engine might."""

    def __init__(self, path, on_data=lambda data: None):
        engine_address = os.environ.get("DOCKER_HOST", "/var/run/docker.sock")
        self.engine_path = engine_address.removeprefix("unix://")
        self.address = f"unix://{Path(path).resolve()}"
        self.on_data = on_data
        self.is_up = True
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(path)
        self.listener.listen()
        self.thread = threading.Thread(target=self.serve)
        self.thread.start()

    def serve(self):
        peers = {}
        while self.is_up:
            for ready in select.select([self.listener, *peers], [], [], 0.02)[0]:
                if ready is self.listener:
                    near, far = ready.accept()[0], socket.socket(socket.AF_UNIX)
                    far.connect(self.engine_path)
                    peers |= {near: far, far: near}
                elif ready in peers:
                    with suppress(ConnectionError):
                        if data := ready.recv(2**16):
                            peers[ready].sendall(data)
                            self.on_data(data)
                            continue
                    peers.pop(other := peers.pop(ready)).close()
                    other.close()
        for one in (self.listener, *peers):
            one.close()

    def stop(self):
        self.is_up = False
        self.thread.join()


def test_the_engine_going_away(bench, engine, monkeypatch):
    relay = Relay("relay.sock")
    try:
        with monkeypatch.context() as patch:
            patch.setenv("DOCKER_HOST", relay.address)
            process = bench.spawn("submit", write_model("mine", "time.sleep(600)"))
        wait_for(lambda: any(one["State"] == "running" for one in our_containers(engine)))
    finally:
        relay.stop()
    _, message = process.communicate(timeout=60)
    assert "Lost the Docker engine" in message
    assert "Traceback" not in message
    assert_consistent(bench)
    bench("submit", "center", "--dataset", "scenes")
    assert our_containers(engine) == []


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "stop"])
def test_an_interrupt_while_the_engine_creates_a_container(bench, engine, monkeypatch, how):
    def interrupt_the_creation(data):
        if b'"StopSignal": "SIGCONT"' in data:
            process.send_signal(how)

    relay = Relay("relay.sock", interrupt_the_creation)
    started = time.time()
    try:
        with monkeypatch.context() as patch:
            patch.setenv("DOCKER_HOST", relay.address)
            process = spawn_interruptible(bench, ("submit", write_model("mine")))
        process.communicate(timeout=60)
    finally:
        relay.stop()
    assert process.returncode == 130
    events = engine.events(started, time.time() + 1, {"type": "container"}, decode=True)
    actions = [
        event["Action"]
        for event in events
        if event["Actor"]["Attributes"].get(LEASE_LABEL, "").startswith(os.environ["HARNESS_CACHE"])
    ]
    assert actions == ["create", "destroy"]


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "small", disk]).returncode:
        (missing if os.geteuid() == 0 else pytest.skip)("a small disk cannot be mounted")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.parametrize("free_kb", [0, 60, 120, 200])
def test_a_full_disk(cli, small_workspace, small_disk, free_kb):
    cli.home = shutil.copytree(small_workspace, small_disk / "workspace")
    cli("submit", write_model("first"), *PROCESS, "--dataset", "scenes")
    before = cli.sql("SELECT * FROM scores WHERE model = 'first'")
    filler = small_disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - free_kb * 1024))
    process = cli.spawn("submit", "center", *PROCESS)
    _, message = process.communicate()
    assert process.returncode == 1
    assert "Traceback" not in message.partition("The end of its log")[0]
    assert any(cause in message for cause in ("No space left", "disk")), message
    filler.unlink()
    assert_consistent(cli)
    cli("submit", "center", *PROCESS)
    assert cli.sql("SELECT * FROM scores WHERE model = 'first'") == before


def test_eight_submissions_at_once_while_a_reader_queries(bench, engine):
    models = [write_model(f"m{number}") for number in range(8)]
    writers = [bench.spawn("submit", model, "--dataset", "scenes") for model in models]
    counts = "SELECT count(*) AS n FROM scores WHERE metric = 'cc' GROUP BY model, protocol"
    seen = set()

    def finished():
        seen.update(row["n"] for row in bench.rows("query", counts))
        time.sleep(0.1)  # The writers need the cores.
        return all(writer.poll() is not None for writer in writers)

    wait_for(finished, 400)
    for writer in writers:
        assert writer.returncode == 0, writer.communicate()[1]
    assert seen == {"6"}
    assert len(bench.ranked()) == 8
    assert_consistent(bench)
    assert our_containers(engine) == []
