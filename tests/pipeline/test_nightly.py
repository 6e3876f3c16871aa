"""The nightly does only what is stale, with any runner, on this machine or on a Dask cluster."""

import os
import shutil
import signal
import sys
from enum import StrEnum
from pathlib import Path

import pytest

from harness.models import runners
from harness.pipeline import executors
from harness.pipeline.nightly import run_nightly
from harness.pipeline.predicting import RunOptions
from harness.scoring import revision
from harness.store.writing import open_store
from tests.helpers import PROCESS, Cli, wait_for, write_maps, write_model, write_study
from tests.models.stand_ins import simulate_gpu

pytestmark = pytest.mark.slow

ALL_SCORES = "SELECT * FROM scores ORDER BY model, dataset, part, protocol, metric, image"


def register(cli, name, *arguments, **options):
    cli("register", write_model(name, *arguments, **options), "--team", name)
    cli("publish", name)


def nightly(*models):
    return ("nightly", *(word for model in models for word in ("--model", model)))


def events(rows, kind):
    return [row["what"] for row in rows if row["event"] == kind]


def test_only_what_is_stale_is_done(bench, monkeypatch):
    command = (*nightly("center", "mine"), *PROCESS)
    register(bench, "mine", "return 255 - image[..., 0]")
    assert len(events(bench.rows(*command), "new row")) == (2 + 3) * 4
    assert "up to date" in bench(*command).err

    register(bench, "mine")
    rows = bench.rows(*command)
    assert {what.split()[0] for what in events(rows, "new row")} == {"mine"}
    assert "center on scenes:held-out" in events(rows, "rank change")
    assert len(bench.rows("runs")) == 12

    monkeypatch.setattr(revision, "REVISION", revision.REVISION + 1)
    assert len(events(bench.rows(*command), "new row")) == (2 + 3) * 4
    assert len(bench.rows("runs")) == 12


def test_new_fixations_are_only_scored_and_new_images_are_run(cli):
    images, table = write_study(Path())
    add = ("dataset", "add", "lab", "--from", images, "--fixations", table)
    add += ("--domain", "natural", "--ppd", 8)
    cli(*add)
    cli("submit", "center", *PROCESS)
    cli("submit", "theirs", "--maps", write_maps(cli, Path("maps"), lambda red: red))
    table.write_text(table.read_text() + "i0-0,p9,5,5\n")
    cli(*add)
    cli("nightly", *PROCESS, "--model", "center")
    assert len(cli.rows("runs")) == 2
    shutil.copy(images / "i0-1.png", images / "i0-0.png")
    cli(*add)
    cli("nightly", *PROCESS, "--model", "center")
    assert len(cli.rows("runs")) == 3
    assert cli.ranked() == {"center": {"lab"}}


def test_by_default_every_model_runs_and_stored_maps_are_scored_again(bench, monkeypatch):
    monkeypatch.setattr("harness.pipeline.nightly.built_in_names", lambda: ["center"])
    register(bench, "mine")
    bench("submit", "theirs", "--maps", write_maps(bench, Path("maps"), lambda red: red))
    monkeypatch.setattr(revision, "REVISION", revision.REVISION + 1)
    bench("nightly", *PROCESS)
    assert set(bench.ranked()) == {"center", "mine", "theirs"}


def test_one_failing_model_stops_no_other(bench, engine):
    bench("dataset", "remove", "charts", "--yes")
    register(bench, "broken", "raise ValueError('no luck')")
    result = bench.run(*nightly("broken", "center"))
    assert result.code == 1
    assert "no luck" in result.err
    assert result.out.count("failure") == 2
    assert bench.ranked() == bench.ranked("open") == {"center": {"scenes"}}


# This runner only calls itself isolated, which is all that the nightly may go by.
THIRD_RUNNER = """
import os, subprocess, sys

from harness.models.runners.runner import Runner
from harness.models.submission import ENTRY_POINT


class SandboxRunner(Runner):
    isolated = True
    gpu_requirement = "a sandbox with a GPU"

    @classmethod
    def known_base(cls, submission):
        return {"sandbox": os.environ["SANDBOX_VERSION"]}

    def has_gpu(self):
        return False

    def prepare(self, device):
        return None

    def run(self, job):
        command = [sys.executable, "-B", self.submission.code[ENTRY_POINT], job.images, job.output]
        environment = job.environment(str(job.assets)) | {"PYTHONPATH": str(self.submission.folder)}
        job.log.write_bytes(subprocess.check_output(command, env=os.environ | environment))
"""


@pytest.fixture
def third_runner(tmp_path, monkeypatch):
    """The name of a runner that was added as any is: one file, and one member of an enum."""
    folder = tmp_path / "runners"
    folder.mkdir()
    (folder / "sandbox.py").write_text(THIRD_RUNNER)
    monkeypatch.setattr(runners, "__path__", [*runners.__path__, str(folder)])
    yield StrEnum("RunnerName", {"SANDBOX": "sandbox"}).SANDBOX
    sys.modules.pop(f"{runners.__name__}.sandbox", None)


def test_a_new_isolated_runner_is_used_and_its_runs_are_kept(
    bench, third_runner, no_engine, monkeypatch
):
    def run_with_third_runner():
        with open_store(bench.home) as store:
            outcome = run_nightly(store, RunOptions(runner=third_runner), only=["center"])
        assert outcome.failures == []
        return outcome

    def isolation_of_runs():
        return [run["isolated"] for run in bench.rows("runs")]

    monkeypatch.setenv("SANDBOX_VERSION", "1")
    bench("dataset", "remove", "charts", "--yes")
    bench(*nightly("center"), *PROCESS)
    run_with_third_runner()
    assert isolation_of_runs() == ["no"] * 2 + ["yes"] * 2
    leaderboard = bench("leaderboard").out
    assert "center" in leaderboard
    assert "not isolated" not in leaderboard

    assert run_with_third_runner().is_empty
    assert "up to date" in bench(*nightly("center"), *PROCESS).err
    assert len(isolation_of_runs()) == 4

    monkeypatch.setenv("SANDBOX_VERSION", "2")
    run_with_third_runner()
    assert isolation_of_runs() == ["no"] * 2 + ["yes"] * 4


def test_planning_for_docker_needs_no_engine(bench, engine, request):
    """A cluster's coordinator may have no Docker, and must still see that nothing is stale."""
    bench("dataset", "remove", "charts", "--yes")
    bench(*nightly("center"))
    request.getfixturevalue("no_engine")
    assert "up to date" in bench(*nightly("center")).err


def test_two_at_once_do_the_work_once(bench):
    both = [bench.spawn(*nightly("center"), *PROCESS) for _ in range(2)]
    messages = [process.communicate()[1] for process in both]
    assert [process.returncode for process in both] == [0, 0]
    assert sum("up to date" in message for message in messages) == 1
    assert len(bench.rows("runs")) == 4


def test_pruning_keeps_what_the_leaderboards_need(bench, engine):
    for predict in ("return image[..., 0] + 0 * len('pruned')", "return image[..., 1]"):
        bench("submit", write_model("mine", predict), "--dataset", "scenes")
    before = bench.rows("leaderboard")
    assert "of 0 runs" in bench("prune").err
    assert "of 1 runs, and 1 images" in bench("prune", "--older-than-days", 0).err
    assert [path.parent.name for path in bench.home.glob("runs/*/maps")] == ["2"]
    assert bench.rows("leaderboard") == before
    assert "Predicting" in bench("runs", 1).out


def test_a_cluster_that_loses_a_worker_gives_the_local_scores(bench, cluster):
    address, start_worker = cluster
    workers = {start_worker("--nthreads", "1").pid for _ in range(2)}
    marker = Path("running-on").resolve()
    # The very first run writes down its worker's process id, and then stalls.
    stall = f"""
        try:
            with open({str(marker)!r}, 'x') as marker:
                marker.write(str(os.getppid()))
            time.sleep(600)
        except FileExistsError:
            pass
    """
    register(bench, "mine", prelude=stall)
    local = Cli(shutil.copytree(bench.home, Path("local").resolve()))
    command = (*nightly("mine", "center"), *PROCESS)
    coordinator = bench.spawn(*command, "--scheduler", address)
    stalled_worker = int(wait_for(lambda: marker.exists() and marker.read_text()))
    assert stalled_worker in workers
    os.kill(stalled_worker, signal.SIGKILL)
    _, messages = coordinator.communicate(timeout=300)
    assert coordinator.returncode == 0, messages
    local(*command)
    assert bench.sql(ALL_SCORES) == local.sql(ALL_SCORES)
    assert set(bench.ranked()) == {"mine", "center"}
    assert {run["state"] for run in bench.rows("runs")} == {"done"}


def test_a_gpu_is_held_by_one_run_at_a_time(bench, cluster, monkeypatch):
    """The GPU is simulated: by a worker's resource, and an nvidia-smi that lists one."""
    simulate_gpu(monkeypatch)
    address, start_worker = cluster
    start_worker("--nthreads", "4", "--resources", "GPU=1")
    hold = f"os.mkdir(held := {str(Path('held').resolve())!r}); time.sleep(0.4); os.rmdir(held)"
    register(bench, "mine", manifest='devices = ["cpu", "cuda"]', prelude=hold)
    bench(*nightly("mine", "center"), *PROCESS, "--scheduler", address)
    devices = {(run["model"], run["device"]) for run in bench.rows("runs")}
    assert devices == {("mine", "cuda"), ("center", "cpu")}


def test_a_gpu_left_unused_on_a_cluster_counts_as_it_does_locally(bench, cluster, monkeypatch):
    simulate_gpu(monkeypatch)
    address, start_worker = cluster
    start_worker("--nthreads", "2", "--resources", "GPU=1")
    marker = "assert self.device == 'cuda'; Path(sys.argv[2], '.ran-on-cpu').touch()"
    register(bench, "mine", f"{marker}; return image[..., 0]", 'devices = ["cpu", "cuda"]')
    command = (*nightly("mine"), *PROCESS, "--scheduler", address)
    assert "left the GPU unused" in bench.error(*command, "--device", "cuda")
    bench(*command)
    assert {run["device"] for run in bench.rows("runs") if run["state"] == "done"} == {"cpu"}


def test_a_cluster_whose_jobs_have_expired_ends_the_nightly(bench, cluster, monkeypatch):
    monkeypatch.setattr(executors, "WORKER_TIMEOUT_S", 0.5)
    monkeypatch.setattr(executors, "WORKER_CHECK_INTERVAL_S", 0.05)
    address, start_worker = cluster
    command = (*nightly("mine"), *PROCESS, "--scheduler", address)
    # The model ends its worker, as the end of a batch job would.
    register(bench, "mine", prelude="os.kill(os.getppid(), 9)")
    assert "has had no worker" in bench.error(*command)
    start_worker("--nthreads", "1")
    assert "has had no worker" in bench.error(*command)
    assert {run["state"] for run in bench.rows("runs")} == {"failed"}
