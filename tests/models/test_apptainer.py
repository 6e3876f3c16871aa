"""Models reach hosts that have no Docker as converted images, and run isolated there."""

import csv
import io
import json
import os
import signal
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from harness.models.build.base_image import PYTHON_IMAGE
from harness.models.runners import host_limits
from harness.models.runners.job import Job
from harness.support import resources
from tests.helpers import PROCESS, Cli, is_running, wait_for, write_model
from tests.models.stand_ins import simulate_gpu
from tests.models.test_images import PERL_MODEL, THE_SAME_IN_PYTHON, means
from tests.pipeline.test_nightly import ALL_SCORES, nightly

APPTAINER = ("--runner", "apptainer")
SUBMIT = ("submit", "mine", *APPTAINER, "--dataset", "scenes")


@contextmanager
def without_docker():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_HOST", f"unix://{Path('none.sock').resolve()}")
        yield


def write_scripted_model(code):
    """A model that runs this code as it starts. It is an asset, so all these share one image."""
    prelude = "exec(Path(os.environ['SALIENCY_ASSETS'], 'script.py').read_text())"
    manifest = 'devices = ["cpu", "cuda"]\nassets = [{file = "script.py"}]'
    model = write_model("mine", manifest=f"{manifest}\nresources.memory_gb = 0.5", prelude=prelude)
    (model / "script.py").write_text(code)
    return model


@pytest.fixture
def listed_apptainer(tmp_path, monkeypatch):
    """A program of that name, for tests that must end before it is started."""
    (tmp_path / "apptainer").touch(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")


def test_a_missing_apptainer_is_named(bench, monkeypatch):
    monkeypatch.setenv("PATH", "/usr/bin/absent")
    assert "not on the PATH" in bench.error("check", "center", *APPTAINER)
    assert bench.error("convert").count("not on the PATH") == 1


def test_root_is_refused(bench, listed_apptainer, monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 0)
    assert "as an ordinary user" in bench.error("check", "center", *APPTAINER)


def test_convert_names_its_mistakes(cli, listed_apptainer, no_engine):
    assert "not one of cpu, cu" in cli.error("convert", "--torch", "cuda")
    assert cli.error("convert").count("Cannot reach the Docker engine") == 1
    assert "Failed: absent." in cli.error("convert", "absent")
    assert not cli.home.exists()


def test_a_cluster_without_docker_gives_the_local_scores(bench, apptainer, cluster):
    address, start_worker = cluster
    bench("register", write_scripted_model("print('converted')"), "--team", "ours")
    bench("publish", "mine")
    local = Cli(Path("local").resolve())
    bench("backup", local.home)
    local(*nightly("mine"), *PROCESS)
    command = (*nightly("mine"), *APPTAINER, "--scheduler", address)
    bench("convert", "mine")
    with without_docker():
        for _ in range(2):
            start_worker("--nthreads", "1")
        bench(*command)
        assert "up to date" in bench(*command).err
        assert bench.sql(ALL_SCORES) == local.sql(ALL_SCORES)
        assert {(run["state"], run["isolated"]) for run in bench.rows("runs")} == {("done", "yes")}

        bench("register", write_model("mine", "return image[..., 1]"), "--team", "ours")
        assert "Run `harness convert mine` on a machine that has Docker" in bench.error(*command)
        assert bench.sql(ALL_SCORES) == local.sql(ALL_SCORES)


def test_doctor_accepts_a_host_without_docker(cli, apptainer):
    with without_docker():
        rows = csv.DictReader(io.StringIO(cli.run("doctor", "--format", "csv").out))
    states = {row["what"]: row["state"] for row in rows}
    assert (states["Docker"], states["Apptainer"]) == ("absent", "ok")


def test_docker_and_apptainer_share_their_results(bench, apptainer):
    write_scripted_model("")
    bench("submit", "mine", "--runner", "docker", "--dataset", "scenes")
    assert "stored result" in bench(*SUBMIT).err
    bench(*SUBMIT, "--rerun")
    assert len(bench.sql("SELECT DISTINCT image_id, maps_digest FROM predictions")) == 1


def test_an_authors_image_runs_as_it_is_until_its_tag_moves(bench, apptainer, engine):
    expected = means(bench.rows("submit", write_model("mine", THE_SAME_IN_PYTHON), *PROCESS))
    repository = f"saliency-harness-test-{os.getpid()}"
    command = ["sh", "-c", 'touch "/a,b/$NAME" && perl files/model.pl /data/in /data/out']

    def build(name):
        lines = [f"FROM {PYTHON_IMAGE}", 'VOLUME ["/a,b"]', "WORKDIR /opt", f"ENV NAME={name}"]
        dockerfile = "\n".join([*lines, f"CMD {json.dumps(command)}"])
        return engine.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=repository, rm=True)

    manifest = f"""
        assets = [{{file = "model.pl"}}]
        [container]
        image = "{repository}"
        input = "/data/in"
        output = "/data/out"
        assets = "/opt/files"
    """
    model = write_model("mine", manifest=manifest)
    (model / "model.py").unlink()
    (model / "model.pl").write_text(PERL_MODEL)
    images = []
    try:
        for name in ("first", "second"):
            images.append(build(name)[0].id)
            assert means(bench.rows("submit", model, *APPTAINER)) == expected
        recorded = bench.sql("SELECT DISTINCT image_id FROM predictions WHERE isolated ORDER BY id")
        assert recorded == [(image,) for image in images]
        before = set(resources.cache("apptainer").glob("*.sif"))
        bench("prune", "--older-than-days", 0)
        (removed,) = before - set(resources.cache("apptainer").glob("*.sif"))
        assert removed.stem in images[0]
    finally:
        for image in images:
            engine.images.remove(image)


def test_a_gpu_is_asked_for_and_named_to_the_model(bench, apptainer, monkeypatch):
    """The GPU is simulated, so this shows no more than that Apptainer accepts the options."""
    simulate_gpu(monkeypatch)
    write_scripted_model("assert os.environ['CUDA_VISIBLE_DEVICES'] == '0'")
    bench(*SUBMIT)
    assert bench.rows("runs")[0]["device"] == "cuda"


def test_a_node_names_the_build_of_torch_that_it_lacks(bench, apptainer, monkeypatch):
    simulate_gpu(monkeypatch, driver="550.54.15")
    with without_docker():
        message = bench.error("submit", "edn", "--name", "variant", *APPTAINER)
    assert "`harness convert edn --torch cu126`" in message


def test_the_hosts_settings_add_nothing_to_a_container(bench, apptainer, monkeypatch):
    monkeypatch.setenv("APPTAINER_BIND", str(bench.home))
    monkeypatch.setenv("APPTAINERENV_SECRET", "of the host")
    monkeypatch.setenv("ftp_proxy", "of the host")
    write_scripted_model(
        f"assert not os.path.exists({str(bench.home)!r})\n"
        "assert 'of the host' not in os.environ.values()\n"
        "assert os.listdir('/sys/fs/cgroup') == []\n"
        "Path('/tmp/more than the default of 64 MB').write_bytes(bytes(100 * 2**20))"
    )
    bench(*SUBMIT)


@pytest.mark.parametrize(
    ("path", "megabytes", "message"),
    [
        ("/tmp", 20, "too much to /tmp"),
        ("/dev/shm", 20, "too much to /dev/shm"),
        ("/dev/shm", 600, "out of its 0.5 GB"),
    ],
)
def test_temporary_files_are_limited(bench, apptainer, monkeypatch, path, megabytes, message):
    if megabytes < 100:
        monkeypatch.setattr(host_limits, "SCRATCH_BYTES", 10 * 2**20)
    write_scripted_model(
        f"for n in range({megabytes}): Path('{path}', str(n)).write_bytes(bytes(2**20))\n"
        "time.sleep(60)"
    )
    assert message in bench.error(*SUBMIT)


def test_memory_that_forked_workers_share_counts_once(bench, apptainer):
    write_scripted_model(
        "weights = np.ones(200 * 2**20, 'u1')\n"
        "for _ in range(4):\n"
        "    if os.fork() == 0: time.sleep(600)\n"
        "time.sleep(1.5)"
    )
    bench(*SUBMIT)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL], ids=str)
def test_the_container_ends_with_the_harness(bench, apptainer, signal_number):
    write_scripted_model("Path('/output/started').touch(); time.sleep(600)")
    command = bench.spawn(*SUBMIT)
    wait_for(lambda: list(bench.home.glob("private/scratch/**/started")))
    started = psutil.Process(command.pid).children(recursive=True)
    command.send_signal(signal_number)
    command.communicate(timeout=60)
    assert wait_for(lambda: not any(is_running(process.pid) for process in started), 20)


def test_the_time_limit_holds_without_the_watchdog(bench, apptainer, monkeypatch):
    monkeypatch.setattr(Job, "time_limit_s", 0.5)
    monkeypatch.setattr(
        "harness.models.runners.apptainer.supervise", lambda _, exit_code: wait_for(exit_code, 30)
    )
    write_scripted_model("time.sleep(600)")
    assert "status -9" in bench.error(*SUBMIT)
