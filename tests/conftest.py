"""The fixtures that all tests share, and the choice of tests for `make test-quick`."""

import os
import shutil
import socket
import subprocess
import sys
import threading
from functools import cache, partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import typer.testing
from hypothesis import HealthCheck, settings
from threadpoolctl import threadpool_limits

from harness.core.choices import Device
from harness.models.engine import connect
from harness.models.runners.docker import DockerRunner
from harness.models.submission import load_submission
from harness.support import retrying
from harness.support.errors import HarnessError
from tests.helpers import Cli, add_own_set, wait_for
from tests.servers import serving

SHARED = Path(__file__).resolve().parents[2] / "shared"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 60)),
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    """Mark the tests that start containers, and those that read the real data sets as slow."""
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    if "engine" in item.fixturenames or parameters.get("runner") == "docker":
        item.add_marker("containers")
    if "apptainer" in item.fixturenames or parameters.get("runner") == "apptainer":
        item.add_marker("containers")
        item.add_marker("apptainer")
        reason = "the runner refuses root, so .ci/test-apptainer runs this as an ordinary user"
        item.add_marker(pytest.mark.skipif(os.getuid() == 0, reason=reason))
    if "shared" in item.fixturenames:
        item.add_marker("slow")


def missing(reason):
    """In CI, a test without its tools has failed."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def image_locks(tmp_path_factory, worker_id):
    """A folder of locks that all workers share, since they all build images on one engine."""
    own = tmp_path_factory.getbasetemp()
    folder = (own if worker_id == "master" else own.parent) / "image-locks"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def own_environment(tmp_path_factory, image_locks):
    """No test touches the user's cache or workspace, or asks a registry if it can do without."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as refusing:
        for name in ("HARNESS_HOME", "HARNESS_DATABASE", "HARNESS_MIRROR"):
            patch.delenv(name, raising=False)
        own_cache = tmp_path_factory.mktemp("cache")
        (own_cache / "locks").symlink_to(image_locks)
        patch.setenv("HARNESS_CACHE", str(own_cache))
        # Typer builds all commands anew for each call, which takes longer than most of them run.
        patch.setattr(typer.testing, "_get_command", cache(typer.main.get_command))
        # The workers keep every core busy, so a library's idle threads must not spin.
        threadpool_limits(1, user_api="blas")
        patch.setenv("OPENBLAS_NUM_THREADS", "1")
        patch.setenv("OMP_WAIT_POLICY", "PASSIVE")
        refusing.bind(("127.0.0.1", 0))
        patch.setenv("HARNESS_TORCH_INDEX", f"http://127.0.0.1:{refusing.getsockname()[1]}")
        if os.geteuid() == 0 and shutil.which("apt-get"):
            patch.setenv("HARNESS_PYTHON_IMAGE", f"127.0.0.1:{refusing.getsockname()[1]}/python:3")
        yield


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data is not beside the checkout")
    return SHARED


@pytest.fixture(scope="session")
def engine(own_environment):
    """The Docker client. The base layers are built here, outside any test's time limit."""
    try:
        client = connect()
    except HarnessError as error:
        missing(str(error))
    DockerRunner(load_submission("center")).prepare(Device.CPU)
    return client


@pytest.fixture(scope="session")
def apptainer(engine):
    """For tests that run Apptainer. They also need Docker, which builds the images to convert."""
    if not shutil.which("apptainer"):
        missing("Apptainer is not installed")


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler on loopback, and a way to start its worker processes."""
    from distributed import LocalCluster

    workers = []
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as local:

        def start_worker(*options):
            command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
            command += ["--host", "127.0.0.1", "--no-nanny", "--no-dashboard", *options]
            workers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            wait_for(lambda: len(local.scheduler.workers) == len(workers))
            return workers[-1]

        yield local.scheduler_address, start_worker
        for worker in workers:
            worker.kill()
            worker.wait()


@pytest.fixture
def no_engine(monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/none.sock")


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """The command line, in an empty folder with an empty workspace."""
    monkeypatch.chdir(tmp_path)
    return Cli(tmp_path / "workspace")


@pytest.fixture(scope="session")
def small_workspace(tmp_path_factory):
    root = tmp_path_factory.mktemp("small")
    cli = Cli(root / "workspace")
    add_own_set(cli, root, "scenes", "natural", seed=1)
    add_own_set(cli, root, "charts", "visualization", seed=2, ppd=10)
    return cli.home


@pytest.fixture
def bench(cli, small_workspace):
    """The same, with two small data sets of 6 held-out and 2 open images each."""
    shutil.copytree(small_workspace, cli.home)
    return cli


@pytest.fixture
def remote(tmp_path, monkeypatch):
    """A loopback server of files and git repositories. Retries do not pause."""
    monkeypatch.setattr(retrying, "FIRST_WAIT_S", 0)
    folder = tmp_path / "remote"
    folder.mkdir()
    with serving(folder) as running:
        yield running


@pytest.fixture
def server(tmp_path):
    """A folder, and the loopback address that serves it."""
    folder = tmp_path / "served"
    folder.mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)
    ) as http:
        threading.Thread(target=http.serve_forever, args=[0.02]).start()
        yield folder, f"http://127.0.0.1:{http.server_port}"
        http.shutdown()
