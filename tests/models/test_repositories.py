"""Other people's code as it is: in a folder that exists, or in a git repository on loopback."""

import shutil
from pathlib import Path

import pytest

from harness.models import model_files
from harness.models.manifest import Manifest
from harness.models.submission import load_submission
from harness.support.errors import HarnessError
from tests.helpers import PROCESS, mean_nss, write_model

NETWORK = """
from pathlib import Path

def saliency(image):
    weights = Path(__file__).resolve().parent / "weights" / "channel.txt"
    assert weights.read_text() == Path("weights/channel.txt").read_text()
    return image[..., int(weights.read_text())]
"""
THEIRS = {
    "model.py": NETWORK,
    "weights/channel.txt": "0",
    "Dockerfile": "FROM scratch\nCOPY absent /",
    "setup.py": "raise SystemExit('Nothing may run this.')",
}
ASSET = "[[assets]]\nfile = 'weights/channel.txt'\n"
PLAIN_MODEL = "class Model: ..."


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch, image_locks):
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "locks").symlink_to(image_locks)
    monkeypatch.setenv("HARNESS_CACHE", str(cache))
    monkeypatch.chdir(tmp_path)
    return cache


def wrap(url, commit, rest=ASSET):
    """Write a folder whose adapter calls the repository's own model.py."""
    manifest = f"[code]\ngit = '{url}'\ncommit = '{commit}'\n{rest}"
    folder = write_model("theirs", "return saliency(image)", manifest, "from model import saliency")
    (folder / "model.py").rename(folder / "harness_model.py")
    return folder


def load(folder):
    return load_submission(str(folder))


def write_files(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


@pytest.mark.slow
@pytest.mark.parametrize("runner", ["process", "docker"])
def test_a_repository_runs_and_finds_its_weights_at_their_own_path(bench, remote, runner, request):
    if runner == "docker":
        request.getfixturevalue("engine")
    folder = wrap(*remote.commit("r", THEIRS))
    bench("submit", folder, "--runner", runner, "--dataset", "scenes")
    bench("submit", write_model("red"), *PROCESS, "--dataset", "scenes")
    assert mean_nss(bench, "theirs") == mean_nss(bench, "red")
    assert "weights/channel.txt" not in load(folder).code


def test_the_commit_is_fetched_once_and_is_part_of_the_version(remote):
    first = remote.commit("r", THEIRS)
    version = load(wrap(*first)).digest
    assert load(wrap(*remote.commit("r", {"weights/channel.txt": "1"}))).digest != version
    remote.requests.clear()
    assert load(wrap(*first)).digest == version
    assert not remote.requests


def test_paths_choose_the_files_and_the_folder_replaces_them(remote):
    files = {"src/a.py": "", "src/b.py": "", "src2/c.py": "", "requirements.txt": "-e ."}
    source = remote.commit("r", THEIRS | files)
    folder = wrap(*source, f"paths = ['src/', 'requirements.txt']\n{ASSET}")
    with pytest.raises(HarnessError, match="A requirements.txt in .* replaces it"):
        load(folder)
    write_files(folder, {"src/b.py": "patched", "requirements.txt": "scipy"})
    submission = load(folder)
    assert [name for name in submission.code if "/" in name] == ["src/a.py", "src/b.py"]
    assert submission.code["src/b.py"].read_text() == "patched"
    assert list(map(str, submission.requirements)) == ["scipy"]
    assert submission.local_assets["weights/channel.txt"].read_text() == "0"


@pytest.mark.parametrize(("main_file", "is_python"), [("model.py", True), ("Dockerfile", False)])
def test_a_manifest_alone_runs_a_repository_that_keeps_the_contract(remote, main_file, is_python):
    folder = wrap(*remote.commit("r", {main_file: ""}), rest="")
    (folder / "harness_model.py").unlink()
    assert load(folder).is_python == is_python


def test_each_mistake_is_named(remote, monkeypatch):
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"
    url, commit = remote.commit("r", THEIRS | {"lfs.pt": pointer, "link.pt": Path("setup.py")})

    def refusal(folder):
        with pytest.raises(HarnessError) as caught:
            load(folder)
        return str(caught.value)

    assert "HTTP 404 Not Found). Check [code]" in refusal(wrap(f"{url}x", commit))
    assert "does not offer that commit" in refusal(wrap(url, "1" * 40))
    assert "has no absent at" in refusal(wrap(url, commit, "paths = ['absent']"))
    assert f"or in {url}" in refusal(wrap(url, commit, "[[assets]]\nfile = 'link.pt'"))
    assert f'sha256 = "{"a" * 64}"' in refusal(wrap(url, commit, "[[assets]]\nfile = 'lfs.pt'"))

    folder = wrap(url, commit, rest="")
    (folder / "weights").touch()
    assert "weights is both a file and a folder" in refusal(folder)
    (folder / "harness_model.py").rename(folder / "model.py")
    assert "model.py to harness_model.py" in refusal(folder)
    (folder / "weights").unlink()
    monkeypatch.setattr(model_files, "MAX_CODE_BYTES", 100)
    assert "choose the code with `paths`" in refusal(wrap(url, commit))


def test_a_download_takes_the_place_of_the_repositorys_file(remote):
    download = f"{ASSET}url = '{remote.address}/weights'\nsha256 = '{'a' * 64}'"
    submission = load(wrap(*remote.commit("r", THEIRS), download))
    assert "weights/channel.txt" not in submission.code | submission.local_assets
    assert submission.asset_links("/a") == {"weights/channel.txt": "/a/weights/channel.txt"}


@pytest.mark.parametrize("name", ["Dockerfile", "_entrypoint.py", "model.py", "model.py/a", "src"])
def test_an_asset_never_takes_the_place_of_code(name):
    asset = f"[[assets]]\nfile = '{name}'\nhub = 'a/b'\nsha256 = '{'a' * 64}'"
    folder = write_model("mine", manifest=asset)
    write_files(folder, {"src/a.py": ""})
    assert load(folder).asset_links("/assets") == {}


@pytest.mark.parametrize(
    "code",
    [
        {"git": "/srv/private.git"},
        {"git": "file:///srv/private.git"},
        {"git": "git@example.org:a/b"},
        {"git": "ext::command"},
        {"git": "https://github.com@example.org/a"},
        {"git": "https://example.org/a\n"},
        {"commit": "main"},
        {"paths": ["../a"]},
    ],
    ids=str,
)
def test_only_a_web_address_and_a_full_commit_are_taken(code):
    valid = {"git": "https://example.org/a", "commit": "a" * 40}
    with pytest.raises(HarnessError, match=f"code.{next(iter(code))}: give"):
        Manifest.checked({"name": "a", "code": valid | code}, "manifest")


@pytest.mark.parametrize(
    "link", ["javascript:a()", " https://a.org", "https://a b", "a.org", "http://"]
)
@pytest.mark.parametrize("key", ["paper_url", "code_url"])
def test_a_link_is_a_web_address(key, link):
    with pytest.raises(HarnessError, match=f"{key}: give an address that starts with http"):
        Manifest.checked({"name": "a", key: link}, "manifest")


def test_a_team_reaches_only_the_listed_hosts(bench, remote):
    url, commit = remote.commit("r", THEIRS)
    register = ("register", wrap(url, commit), "--team", "Lab")
    load(register[1])  # Not even the maintainer's cached copy is handed to a team.
    remote.requests.clear()
    assert "add it to code_hosts" in bench.error(*register)
    assert not remote.requests

    (bench.home / "benchmark.toml").write_text(f"code_hosts = ['{remote.host}']")
    wrap(f"{url}-moved", commit)
    remote.faults = [(301, {"Location": f"{url}/info/refs?service=git-upload-pack"})]
    assert "redirects" in bench.error(*register)
    assert len(remote.requests) == 1


@pytest.mark.slow
def test_a_registered_model_needs_neither_the_server_nor_the_cache(bench, remote, own_cache):
    (bench.home / "benchmark.toml").write_text(f"code_hosts = ['{remote.host}']")
    folder = wrap(*remote.commit("r", THEIRS))
    write_files(folder, {".repository/model.py": "This is not what the commit holds."})
    bench("register", folder, "--team", "Lab")
    bench("publish", "theirs")
    shutil.rmtree(own_cache / "repositories")
    shutil.rmtree(folder)
    remote.requests.clear()
    bench("nightly", "--model", "theirs", *PROCESS)
    assert bench.ranked() == {"theirs": {"scenes", "charts"}}
    assert not remote.requests


@pytest.mark.parametrize(
    ("files", "model_file"),
    [
        ({"train.py": "theirs"}, "model.py"),
        ({"model.py": "theirs", "requirements.txt": "scipy"}, "harness_model.py"),
        ({"model/net.py": "theirs"}, "harness_model.py"),
        ({"Dockerfile": "theirs"}, "harness_model.py"),
        ({"harness_model.py": PLAIN_MODEL}, "harness_model.py"),
    ],
)
def test_new_adds_to_a_folder_and_overwrites_nothing(cli, files, model_file):
    folder = Path("Their Net")
    write_files(folder, files)
    result = cli("new", folder)
    assert f"Edit {folder / model_file}." in result.out + result.err
    assert {name: (folder / name).read_text() for name in files} == files
    assert "class Model" in (folder / model_file).read_text()
    submission = load(folder)
    assert (submission.name, submission.is_python) == ("their-net", True)
    assert submission.dockerfile is None


def test_new_refuses_what_cannot_be_a_models_folder(bench):
    Path("file").touch()
    assert "not a folder" in bench.error("new", "file")
    assert "is a workspace" in bench.error("new", bench.home)
    assert "built-in" in bench.error("new", "gbvs")
    assert not Path("gbvs").exists()
    bench("new", "gbvs", "--name", "our-gbvs")
    assert load("./gbvs").name == "our-gbvs"
