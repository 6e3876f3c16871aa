"""A model gets the right wheels from the right index. Every index here is on the loopback."""

import os
import shutil
import socket
import ssl
import subprocess
import sys
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib import metadata
from pathlib import Path
from tempfile import mkdtemp

import pytest

from harness.models.build import uv as uv_module
from harness.models.build.index_settings import read_index_settings
from harness.models.build.installing import install_layer
from harness.models.build.packages import Layer
from harness.models.build.torch_builds import CPU_BUILD, CUDA_BUILDS
from harness.models.build.uv import Uv
from harness.models.runners.process import ProcessRunner
from harness.models.submission import load_submission
from harness.support.errors import HarnessError
from tests.helpers import write_model
from tests.models.indexes import publish, write_wheel

NEWEST_CUDA, _, OLDEST_CUDA = CUDA_BUILDS


class Indexes:
    """The default index, PyTorch's and one of the user's, as folders of one server."""

    def __init__(self, folder, address):
        self.folder, self.address = folder, address
        self.default, self.pytorch, self.own = folder / "default", folder / "whl", folder / "own"

    def install(self, *requirements, build=CPU_BUILD, below=None, machine="x86_64"):
        """Install a layer, and return the name and version of each package that it holds."""
        settings = read_index_settings()
        if not settings.names_an_index:
            default = {"UV_DEFAULT_INDEX": f"{self.address}/default"}
            settings = replace(settings, environment=settings.environment | default)
        scratch = Path(mkdtemp(dir=self.folder.parent))
        platform = f"{machine}-manylinux_2_36"
        prefix = scratch / "prefix"
        uv = Uv(
            settings, scratch, scratch / "cache", Path(sys.executable), "3.11", platform, prefix
        )
        install_layer(uv, Layer("test", requirements, build), below or {})
        self.site_packages = uv.site_packages()
        found = metadata.distributions(path=[str(self.site_packages)])
        return {package.name: package.version for package in found}


@pytest.fixture
def indexes(server, tmp_path, monkeypatch):
    """The indexes, for a user who has no settings for pip or uv."""
    for name in os.environ:
        if name.startswith(("PIP_", "UV_", "SSL_CERT")) or name.endswith("_CA_BUNDLE"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("UV_NO_CONFIG", "1")
    folder, address = server
    monkeypatch.setenv("HARNESS_TORCH_INDEX", f"{address}/whl")
    return Indexes(folder, address)


@pytest.fixture
def torch(indexes):
    """The indexes with stand-ins for torch, whose ordinary wheels bring CUDA's libraries."""
    publish(indexes.default, "nvidia-cublas", "1")
    publish(indexes.default, "sympy", "2")
    publish(indexes.default, "triton", "3")
    publish(indexes.default, "timm", "1", ["torch"])
    for version in ("2.7.1", "2.16.0"):
        publish(indexes.default, "torch", version, ["nvidia-cublas", "sympy", "triton"])
    for build in ("2.16.0+cpu", "2.7.1+cpu", "2.16.0+cu132", "2.7.1+cu126"):
        publish(indexes.pytorch / build.partition("+")[2], "torch", build, ["sympy"])
    publish(indexes.pytorch / "cpu", "sympy", "1")
    return indexes


@pytest.mark.parametrize(
    ("requirement", "build", "expected"),
    [
        ("torch", CPU_BUILD, "2.16.0+cpu"),
        ("torch==2.7.1", CPU_BUILD, "2.7.1+cpu"),
        ("timm", CPU_BUILD, "2.16.0+cpu"),
        ("torch", NEWEST_CUDA, "2.16.0+cu132"),
        ("timm", OLDEST_CUDA, "2.7.1+cu126"),
    ],
)
def test_only_torch_comes_from_pytorchs_index(torch, requirement, build, expected):
    installed = torch.install(requirement, build=build)
    installed.pop("timm", None)
    assert installed == {"torch": expected, "sympy": "2"}


@pytest.mark.parametrize(
    "fault", ["refuses", "never answers", "lacks the build", "broken wheel", "is no folder"]
)
def test_the_default_index_alone_is_enough(torch, monkeypatch, capsys, fault):
    monkeypatch.setitem(uv_module.IMPATIENT, "UV_HTTP_TIMEOUT", "1")
    wheel = next(torch.pytorch.glob("cpu/torch/*2.16*"))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if fault == "never answers":
            silent.listen()
        if fault == "lacks the build":
            wheel.unlink()
        elif fault == "broken wheel":
            wheel.write_bytes(wheel.read_bytes().replace(b"VERSION", b"DAMAGED"))
        elif fault == "is no folder":
            monkeypatch.setenv("HARNESS_TORCH_INDEX", "file:///dev/null")
        else:
            monkeypatch.setenv("HARNESS_TORCH_INDEX", f"http://127.0.0.1:{silent.getsockname()[1]}")
        assert torch.install("torch") == {"torch": "2.16.0", "nvidia-cublas": "1", "sympy": "2"}
    assert "CPU build of torch cannot be had from PyTorch's index" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("variable", "file", "text"),
    [
        ("PIP_INDEX_URL", None, "{}"),
        ("UV_DEFAULT_INDEX", None, "{}"),
        ("UV_INDEX_URL", None, "{}"),
        ("PIP_CONFIG_FILE", "pip.conf", "[global]\nindex-url = {}"),
        ("PIP_CONFIG_FILE", "pip.conf", "[install]\nindex_url = {}"),
        ("UV_CONFIG_FILE", "uv.toml", '[[index]]\nurl = "{}"\ndefault = true'),
        ("XDG_CONFIG_HOME", "uv/uv.toml", '[pip]\nindex-url = "{}"'),
    ],
)
def test_a_users_index_is_the_only_one_used(torch, monkeypatch, tmp_path, variable, file, text):
    publish(torch.own, "torch", "2.16.0")
    value = text.format(f"{torch.address}/own")
    if file:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(value)
        value = tmp_path if variable == "XDG_CONFIG_HOME" else tmp_path / file
        monkeypatch.delenv("UV_NO_CONFIG")
    monkeypatch.setenv(variable, str(value))
    assert torch.install("torch") == {"torch": "2.16.0"}


@pytest.mark.parametrize(("build", "expected"), [(CPU_BUILD, "1.0+cpu"), (NEWEST_CUDA, "1.0")])
def test_the_build_is_chosen_among_all_of_a_users_indexes(indexes, monkeypatch, build, expected):
    publish(indexes.default, "torch", "1.0")
    publish(indexes.own, "torch", "1.0+cpu")
    monkeypatch.setenv("PIP_INDEX_URL", f"{indexes.address}/default")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", f"{indexes.address}/own")
    assert indexes.install("torch", build=build) == {"torch": expected}


def test_triton_is_left_out_only_where_nothing_can_want_it(torch, monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", f"{torch.address}/default")
    assert "triton" in torch.install("torch", build=NEWEST_CUDA)
    assert "triton" in torch.install("triton", below={"torch": "2.16.0"})
    assert "triton" in torch.install("torch", "triton")


def test_pips_folders_and_constraints_are_used(indexes, monkeypatch, tmp_path):
    for version in "12":
        write_wheel(tmp_path / "wheels", "local", version)
    (tmp_path / "limits.txt").write_text("local<2")
    monkeypatch.setenv("PIP_FIND_LINKS", f"{tmp_path}/absent {tmp_path}/wheels")
    monkeypatch.setenv("PIP_CONSTRAINT", f"{tmp_path}/limits.txt")
    assert indexes.install("local") == {"local": "1"}


@pytest.fixture
def private_index(indexes, tmp_path, monkeypatch):
    """An index with a certificate from an authority of its own, whose file this yields."""
    publish(indexes.own, "private", "1")
    new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
    for options in (
        "-subj /CN=authority -keyout authority.key -out authority.pem",
        "-subj /CN=index -keyout index.key -out index.pem -CA authority.pem -CAkey authority.key "
        "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ):
        subprocess.run(f"{new} {options}".split(), cwd=tmp_path, capture_output=True, check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "index.pem", tmp_path / "index.key")
    handler = partial(SimpleHTTPRequestHandler, directory=indexes.own)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as https:
        https.socket = context.wrap_socket(https.socket, server_side=True)
        threading.Thread(target=https.serve_forever, args=[0.02]).start()
        monkeypatch.setenv("PIP_INDEX_URL", f"https://me:secret@127.0.0.1:{https.server_port}")
        yield tmp_path / "authority.pem"
        https.shutdown()


@pytest.mark.parametrize("variable", ["PIP_CERT", "REQUESTS_CA_BUNDLE", "PIP_TRUSTED_HOST"])
def test_pips_certificate_settings_are_used(indexes, private_index, monkeypatch, variable):
    monkeypatch.setenv(variable, "127.0.0.1" if "HOST" in variable else str(private_index))
    assert indexes.install("private") == {"private": "1"}


def test_an_unknown_certificate_is_refused_and_the_password_not_shown(indexes, private_index):
    with pytest.raises(HarnessError, match="certificate") as error:
        indexes.install("private")
    assert "secret" not in str(error.value)


def test_settings_in_the_current_folder_are_ignored(indexes, monkeypatch, tmp_path):
    publish(indexes.default, "tool", "1")
    write_wheel(tmp_path / "model", "tool", "2")
    (tmp_path / "model" / "uv.toml").write_text('find-links = ["."]')
    monkeypatch.chdir(tmp_path / "model")
    monkeypatch.delenv("UV_NO_CONFIG")
    assert indexes.install("tool") == {"tool": "1"}


def test_wheels_are_for_the_images_platform_and_not_the_hosts(indexes):
    needs = ['arm; platform_machine == "aarch64"', 'windows; os_name == "nt"']
    publish(indexes.default, "top", "1", needs)
    publish(indexes.default, "arm", "1", tag="cp311-cp311-manylinux_2_17_aarch64")
    publish(indexes.default, "arm", "2", tag="cp311-cp311-manylinux_2_17_x86_64")
    assert indexes.install("top", machine="aarch64") == {"arm": "1", "top": "1"}


def test_what_a_lower_layer_has_is_not_installed_again(torch):
    assert torch.install("timm", below={"torch": "2.7.1+cpu", "sympy": "2"}) == {"timm": "1"}


def test_a_package_that_needs_another_torch_than_the_layer_below_is_refused(torch):
    publish(torch.default, "picky", "1", ["torch>=2.16"])
    with pytest.raises(HarnessError, match="Check the names and versions"):
        torch.install("picky", below={"torch": "2.7.1+cpu"})


@pytest.mark.parametrize(
    ("requirements", "expected"),
    [
        (["opencv-python"], "opencv-python-headless 5"),
        (["opencv-python==4"], "opencv-python-headless 4"),
        (["ocr"], "opencv-python-headless 4"),
        (["ocr", "opencv-python-headless"], "opencv-python-headless 5"),
        (["opencv-contrib-python"], "opencv-contrib-python-headless 5"),
        (["ocr", "opencv-contrib-python==4"], "opencv-contrib-python-headless 4"),
    ],
)
def test_one_headless_opencv_takes_the_place_of_the_others(indexes, requirements, expected):
    for desktop in ("opencv-python", "opencv-contrib-python"):
        for name in (desktop, f"{desktop}-headless"):
            for version in "45":
                publish(indexes.default, name, version, files={"cv2.py": f"{name} {version}"})
    publish(indexes.default, "ocr", "1", ["opencv-python<5"])
    installed = indexes.install(*requirements)
    assert (indexes.site_packages / "cv2.py").read_text() == expected
    assert {text.partition("=")[0] for text in requirements} <= installed.keys()


@pytest.mark.parametrize(
    ("requirement", "opencv_loads", "expected"),
    [
        ("opencv-python", True, True),
        ("opencv-python", False, False),
        ("ocr", False, False),
        ("viewer[video]", False, False),
        ("viewer", False, True),
        ("torch", False, True),
    ],
)
def test_the_harnesss_own_python_is_used_unless_its_opencv_is_needed_and_broken(
    cli, tmp_path, monkeypatch, requirement, opencv_loads, expected
):
    write_wheel(tmp_path, "opencv-python", "5", files={"cv2.py": f"assert {opencv_loads}"})
    write_wheel(tmp_path, "ocr", "1", ["opencv_python"])
    write_wheel(tmp_path, "viewer", "1", ["ocr; extra == 'video'"])
    for wheel in tmp_path.glob("*.whl"):
        shutil.unpack_archive(wheel, tmp_path / "installed", "zip")
    monkeypatch.syspath_prepend(tmp_path / "installed")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    model = write_model("mine")
    (model / "requirements.txt").write_text(requirement)
    runner = ProcessRunner(load_submission(str(model)))
    assert (runner.python == Path(sys.executable)) == expected


@pytest.fixture
def source_only(indexes, tmp_path):
    """The address of a package's source, whose build would leave a file. None may be left."""
    (tmp_path / "setup.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (indexes.default / "source").mkdir(parents=True)
    with tarfile.open(indexes.default / "source/source-1.0.tar.gz", "w:gz") as archive:
        archive.add(tmp_path / "setup.py", "source-1.0/setup.py")
    yield f"{indexes.address}/default/source/source-1.0.tar.gz"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("requirement", ["source==1.0", "needs-source", "old==1"])
def test_a_pin_without_a_wheel_says_what_to_do(indexes, source_only, requirement):
    publish(indexes.default, "needs-source", "1", ["source"])
    publish(indexes.default, "old", "1", tag="cp37-cp37m-manylinux_2_17_x86_64")
    with pytest.raises(HarnessError, match="no wheel for Python 3.11") as error:
        indexes.install(requirement)
    assert requirement in str(error.value)
    assert "Allow a newer version" in str(error.value)


def test_a_dependency_on_an_address_is_refused(indexes, source_only):
    publish(indexes.default, "top", "1", [f"source @ {source_only}"])
    with pytest.raises(HarnessError, match="Dockerfile"):
        indexes.install("top")
