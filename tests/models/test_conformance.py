"""Every runner ends models that misbehave, and an isolated one also hides the host from them.

The tests run over all members of `RunnerName`, so a new runner is tested without a change here.
"""

import json
import os
import re
import shutil
import textwrap
from pathlib import Path

import pytest

from harness.core.choices import Device, RunnerName
from harness.models.runners.choosing import runner_class
from harness.models.runners.isolation import max_processes
from harness.models.runners.job import MAX_LOG_BYTES
from harness.models.runners.runner import RunnerUnavailableError
from harness.models.submission import load_submission
from tests.conftest import missing
from tests.helpers import PROCESS, Cli, is_running, our_containers, wait_for, write_model

pytestmark = pytest.mark.slow

ISOLATED = [name for name in RunnerName if runner_class(name).isolated]
NOT_ISOLATED = [name for name in RunnerName if name not in ISOLATED]
every_runner = pytest.mark.parametrize("runner", list(RunnerName), indirect=True)
isolated_runners = pytest.mark.parametrize("runner", ISOLATED, indirect=True)
other_runners = pytest.mark.parametrize("runner", NOT_ISOLATED, indirect=True)

TOO_MANY = 2 * max_processes()
GOOD = "return image[..., 0]"
LIMITS = "[resources]\nmemory_gb = 0.3\nstart_up_seconds = 60"
SHORT = "[resources]\nstart_up_seconds = 2\nseconds_per_image = 0.1"
FOR_EACH_MAP = """
import struct, zlib
for name in os.listdir(INPUT):
    out = f'{{OUTPUT}}/{{Path(name).stem}}'
{}
os._exit(0)
"""
HUGE_PNG = """
def chunk(kind, data):
    return struct.pack('>I', len(data)) + kind + data + struct.pack('>I', zlib.crc32(kind + data))
header = chunk(b'IHDR', struct.pack('>IIBBBBB', 60000, 60000, 8, 0, 0, 0, 0))
rest = chunk(b'IDAT', zlib.compress(bytes(99))) + chunk(b'IEND', b'')
Path(out + '.png').write_bytes(b'\\x89PNG\\r\\n\\x1a\\n' + header + rest)
"""
FILL_THE_LOG = "[print('x' * 9999) for _ in range(4000)]"


def writes(code):
    return FOR_EACH_MAP.format(textwrap.indent(code, "    "))


# Each case is the body of `predict`, the rest of the manifest, and a pattern for the error.
CASES = {
    "never ends": ("time.sleep(1e6)", SHORT, "stopped after 3 s"),
    "writes nothing": ("os._exit(0)", "", "No map for 6 of 6"),
    "writes half": (
        writes("if name in sorted(os.listdir(INPUT))[:3]: np.save(out, image[..., 0])"),
        "",
        "No map for 3 of 6",
    ),
    "fills its output": (
        "for n in range(500): Path(f'{OUTPUT}/{n}').write_bytes(bytes(2**22)); time.sleep(0.01)",
        "",
        "wrote more than",
    ),
    "fills it with files": (
        "[Path(f'{OUTPUT}/{n}').touch() for n in range(50_000)]",
        "",
        "wrote more than",
    ),
    "locks a folder": (
        "os.makedirs(f'{OUTPUT}/a/b'); os.chmod(f'{OUTPUT}/a', 0); sys.exit(3)",
        "",
        "status 3|unreadable",
    ),
    "links to private": (writes("os.symlink(PRIVATE, out + '.npy')"), "", "not a regular file"),
    "writes a FIFO": (writes("os.mkfifo(out + '.png')"), "", "not a regular file"),
    "writes a pickle": (writes("np.save(out, np.full((64, 96), print))"), "", "Cannot score"),
    "declares a huge size": (writes(HUGE_PNG), "", "3,600,000,000 pixels.*limit"),
    "writes NaN": ("return image[..., 0] * np.nan", "", "NaN"),
}
# Only an isolated runner has these limits. Under another, the first two would exhaust the host.
ISOLATED_CASES = {
    "runs out of memory": ("[np.ones(10**7) for _ in range(100)]", LIMITS, "out of its 0.3 GB"),
    "starts too many processes": (
        f"import subprocess; [subprocess.Popen(['sleep', '600']) for _ in range({TOO_MANY})]",
        "",
        "Resource temporarily unavailable",
    ),
    "fills its log": (f"{FILL_THE_LOG}; sys.exit(3)", "", "status 3"),
}


@pytest.fixture
def runner(request):
    """The name of a runner that this machine can use. Afterwards, no container may be left."""
    name = request.param
    engine = request.getfixturevalue("engine") if name in ISOLATED else None
    try:
        runner_class(name)(load_submission("center"))
    except RunnerUnavailableError as error:
        missing(str(error))
    yield name
    if engine:
        assert our_containers(engine) == []


@pytest.fixture(scope="module")
def ranked_once(small_workspace, tmp_path_factory):
    root = tmp_path_factory.mktemp("conformance")
    cli = Cli(shutil.copytree(small_workspace, root / "workspace"))
    cli("submit", write_model("mine", root=root), *PROCESS, "--dataset", "scenes")
    return cli.home


@pytest.fixture
def ranked(cli, ranked_once):
    """A workspace in which an earlier version of the model `mine` is ranked."""
    shutil.copytree(ranked_once, cli.home)
    return cli


def submit(model, runner):
    return ("submit", model, "--runner", runner, "--dataset", "scenes")


def assert_no_files_are_left(cli):
    assert list(cli.home.glob("private/scratch/*")) == []
    assert {path.lstat().st_uid for path in cli.home.rglob("*")} == {os.getuid()}


@every_runner
def test_a_model_gets_its_parameters_as_they_were_written(bench, runner):
    text = "a,b=c $HOME $(id) `id` \\ 'é' \"q\"\n"
    expected = {"kept": 1, "text": text, "sizes": [1, 2.5], "file": "epoch-2.pt", "on": False}
    model = write_model("mine", manifest="[parameters]\nkept = 1\non = true")
    source = (model / "model.py").read_text()
    check = f"ppd, **given):\n        assert given == {expected!r}, given"
    (model / "model.py").write_text(source.replace("ppd):", check))
    settings = (f"text={json.dumps(text)}", "sizes=[1, 2.5]", "file=epoch-2.pt", "on=false")
    bench(*submit(model, runner), "--name", "variant", *(f"--set={one}" for one in settings))
    assert list(bench.ranked()) == ["variant"]


@every_runner
@pytest.mark.parametrize("thread_safe", [False, True])
def test_either_the_images_or_blas_get_the_cores(bench, runner, thread_safe):
    predict = f"""
        expected = 1 if {thread_safe} else len(os.sched_getaffinity(0))
        assert [pool['num_threads'] for pool in threadpool_info()] == [expected]
        return image[..., 0]
    """
    model = write_model("mine", predict, prelude="from threadpoolctl import threadpool_info")
    with (model / "model.py").open("a") as code:
        code.write(f"    thread_safe = {thread_safe}\n")
    bench("submit", model, "--runner", runner, "--dataset", "scenes")
    assert bench.ranked() == {"mine": {"scenes"}}


@every_runner
def test_a_model_gets_its_settings_and_its_run_is_recorded_and_reused(bench, runner, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # Dask sets this in its workers.
    predict = """
        assert int(os.environ['OMP_NUM_THREADS']) == len(os.sched_getaffinity(0))
        assert (self.device, self.ppd) == ('cpu', 8)
        assert (self.assets / 'weights.txt').read_text() == 'the weights'
        return image[..., 0]
    """
    model = write_model("mine", predict, '[[assets]]\nfile = "weights.txt"')
    (model / "weights.txt").write_text("the weights")
    bench(*submit(model, runner))
    assert "stored result" in bench(*submit(model, runner)).err
    (run,) = bench.rows("runs")
    assert run["isolated"] == ("yes" if runner in ISOLATED else "no")
    assert "Predicting" in bench("runs", 1).out
    assert_no_files_are_left(bench)


@every_runner
def test_the_base_known_beforehand_is_part_of_the_base_that_is_recorded(runner):
    submission = load_submission("center")
    known = runner_class(runner).known_base(submission)
    prepared = runner_class(runner)(submission)
    prepared.prepare(Device.CPU)
    assert known.items() <= prepared.base().items()


@pytest.mark.parametrize("name", RunnerName)
def test_a_runner_describes_itself_without_its_software(name, no_engine, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert runner_class(name).known_base(load_submission("center"))
    assert runner_class(name).gpu_requirement


@every_runner
@pytest.mark.parametrize("case", CASES)
def test_a_misbehaving_model_fails_cleanly(ranked, runner, case):
    assert_fails_cleanly(ranked, runner, *CASES[case])


@isolated_runners
@pytest.mark.parametrize("case", ISOLATED_CASES)
def test_a_model_that_exhausts_its_container_fails_cleanly(ranked, runner, case):
    assert_fails_cleanly(ranked, runner, *ISOLATED_CASES[case])


def write_case(cli, code, manifest=""):
    """A model whose `predict` has this body. That is an asset, so that the cases share images."""
    private = os.path.relpath(next(cli.home.glob("private/*.npz")), cli.home / "runs/2/maps")
    prelude = "INPUT, OUTPUT = sys.argv[1:]\nprint('the log begins')"
    predict = "exec((self.assets / 'case.py').read_text(), globals()); return predict(image)"
    model = write_model("mine", predict, f'{manifest}\n[[assets]]\nfile = "case.py"', prelude)
    body = textwrap.indent(code, "    ")
    (model / "case.py").write_text(f"PRIVATE = {private!r}\ndef predict(image):\n{body}\n")
    return model


def assert_fails_cleanly(ranked, runner, code, manifest, message):
    before = ranked.rows("leaderboard")
    model = write_case(ranked, code, manifest)
    assert re.search(message, ranked.error(*submit(model, runner)))
    assert ranked.rows("runs")[-1]["state"] == "failed"
    assert 0 < (ranked.home / "runs/2/log.txt").stat().st_size <= MAX_LOG_BYTES
    assert ranked.rows("leaderboard") == before
    assert_no_files_are_left(ranked)


@isolated_runners
@pytest.mark.parametrize(
    "demand",
    [
        "Path('/dev/shm/tensors').write_bytes(bytes(500 * 2**20))",
        "import subprocess; subprocess.Popen(['sleep', '600'], start_new_session=True)",
    ],
    ids=["needs 500 MB of shared memory", "leaves a child running"],
)
def test_a_demanding_model_succeeds(ranked, runner, demand):
    ranked(*submit(write_case(ranked, f"{demand}; {GOOD}"), runner))
    assert ranked.rows("runs")[-1].items() >= {"state": "done", "isolated": "yes"}.items()
    assert_no_files_are_left(ranked)


@other_runners
def test_without_a_container_a_model_that_fills_its_log_is_stopped(ranked, runner):
    model = write_model("mine", f"{FILL_THE_LOG}; time.sleep(600)")
    assert "its log is over" in ranked.error(*submit(model, runner))


@other_runners
def test_without_a_container_the_models_children_are_ended_too(ranked, runner):
    prelude = "import subprocess; print(subprocess.Popen(['sleep', '600']).pid)"
    model = write_model("mine", "time.sleep(1e6)", SHORT, prelude)
    assert "stopped after" in ranked.error(*submit(model, runner))
    child = int(ranked("runs", 2).out.split()[0])
    assert wait_for(lambda: not is_running(child))


LOOK_AROUND = """
import json, socket
def files():
    for parent, folders, names in os.walk('/'):
        folders[:] = [f for f in folders if parent != '/' or f not in ('proc', 'sys', 'usr')]
        yield from (os.path.join(parent, name) for name in names + folders)
status = dict(line.split(':\\t', 1) for line in open('/proc/self/status').read().splitlines())
print(json.dumps({
    'interfaces': [name for _, name in socket.if_nameindex()],
    'files': list(files()),
    'mounts': open('/proc/self/mountinfo').read().splitlines(),
    'writable': [path for path in ('/', '/model', '/input', '/assets', '/output', '/tmp')
                 if not os.statvfs(path).f_flag & os.ST_RDONLY],
    'uid': os.getuid(), 'capabilities': int(status['CapBnd'], 16),
    'no_new_privileges': status['NoNewPrivs'], 'environment': dict(os.environ),
}))
"""


@isolated_runners
def test_a_container_has_no_network_and_sees_nothing_private(bench, runner, monkeypatch):
    monkeypatch.setenv("A_SECRET", "of the host")
    # The workspace lies inside the model's folder, as with `harness submit .`.
    for path in write_model("mine", prelude=LOOK_AROUND).iterdir():
        path.rename(path.name)
    Path("mine").rmdir()
    bench(*submit(".", runner))
    seen = json.loads(bench("runs", 1).out.splitlines()[0])
    assert seen["interfaces"] == ["lo"]
    secrets = {path.name for path in bench.home.glob("private/*.npz")}
    assert len(secrets) == 4
    assert not {Path(path).name for path in seen["files"]} & (secrets | {"results.sqlite"})
    assert len([path for path in seen["files"] if path.startswith("/input/")]) == 6
    workspace_mounts = [line.split()[4] for line in seen["mounts"] if "/workspace/" in line]
    assert sorted(workspace_mounts) == ["/input", "/output"]
    assert seen["writable"] == ["/output", "/tmp"]
    assert (seen["uid"], seen["capabilities"]) == (os.getuid() or 65534, 0)
    assert seen["no_new_privileges"] == "1"
    assert "A_SECRET" not in seen["environment"]
    assert seen["environment"].items() >= {"SALIENCY_PPD": "8.0", "HOME": "/tmp"}.items()
