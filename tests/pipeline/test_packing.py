"""`harness pack`, and what `harness register` makes of zips."""

import gzip
import io
import json
import random
import stat
import uuid
import zipfile
from pathlib import Path

import pytest

from harness.models.build import packed_image
from harness.models.build.base_image import PYTHON_IMAGE
from harness.models.packed import image, listing, unpacking
from harness.models.submission import load_stored_submission, load_submission
from harness.pipeline.packing import write_zip
from harness.support.errors import HarnessError
from tests.helpers import PROCESS, Cli, write_model
from tests.pipeline.zips import DOCKER_MODEL, PYTHON_MODEL, image_of, layer_of, zip_of

LINK = zipfile.ZipInfo("model/link")
LINK.external_attr = (stat.S_IFLNK | 0o777) << 16
LAYER = layer_of()
TAGS = json.dumps([{"Config": "config.json", "RepoTags": ["a:b"], "Layers": ["0.tar"]}])
WRITE_BLANK_MAPS = """
import pathlib, struct
for path in pathlib.Path("/input").iterdir():
    shape = struct.unpack(">II", path.read_bytes()[16:24])[::-1]
    header = repr({"descr": "|u1", "fortran_order": False, "shape": shape}).encode().ljust(118)
    start = b"\\x93NUMPY\\1\\0" + struct.pack("<H", len(header)) + header
    pathlib.Path("/output", path.stem + ".npy").write_bytes(start + bytes(shape[0] * shape[1]))
"""
BAD_ZIPS = {
    "no model": ({"submission.toml": ""}, "has no model/submission.toml"),
    "a path upwards": (PYTHON_MODEL | {"model/../../x": ""}, "start with a dot"),
    "an absolute path": (PYTHON_MODEL | {"/x": ""}, "outside model/"),
    "an empty name": (PYTHON_MODEL | {"model//x": ""}, "may be empty"),
    "a backslash": (PYTHON_MODEL | {"model/a\\b": ""}, "backslash"),
    "a line break": (PYTHON_MODEL | {"model/a\nb": ""}, "control character"),
    "a hidden image": (PYTHON_MODEL | {"model/.image/config.json": ""}, "start with a dot"),
    "a long name": (PYTHON_MODEL | {"model/" + "é" * 128: ""}, "too long"),
    "a deep path": (PYTHON_MODEL | {"model" + "/a" * 33: ""}, "too long"),
    "a link": (PYTHON_MODEL | {LINK: "model.py"}, "is a link"),
    "a file and a folder": (PYTHON_MODEL | {"model/model.py/x": ""}, "twice"),
    "a file twice": (PYTHON_MODEL | {zipfile.ZipInfo("model/model.py"): ""}, "twice"),
    "a team's name": (PYTHON_MODEL | {"model/submission.toml": "team = 'A'"}, "team: no such key"),
    "no image": (DOCKER_MODEL, "lacks the model's built image"),
    "an image too many": (PYTHON_MODEL | image_of(LAYER), "does not use"),
    "tags": (DOCKER_MODEL | image_of(LAYER) | {"image/manifest.json": TAGS}, "not those that"),
    "a borrowed layer": (DOCKER_MODEL | image_of(LAYER) | {"image/0.tar": ""}, "its digest"),
    "a compressed layer": (DOCKER_MODEL | image_of(gzip.compress(LAYER)), "not a plain tar"),
    "a huge header": (DOCKER_MODEL | image_of(layer_of(note="x" * 10**5)), "not a plain tar"),
    "a sparse file": (
        DOCKER_MODEL | image_of(layer_of(**{"GNU.sparse.realsize": str(2**40)})),
        "Make it smaller",
    ),
    "a Windows image": (DOCKER_MODEL | image_of(LAYER, os="windows"), "for Linux"),
}


def unpack(path, folder, max_gb=1):
    folder.mkdir()
    unpacking.unpack(io.FileIO(path), folder, max_gb)


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_bad_zips_are_refused_and_leave_nothing(bench):
    for case, (files, message) in BAD_ZIPS.items():
        assert message in bench.error("register", zip_of(files), "--team", "Lab"), case
    assert not list(bench.home.glob("submissions/*"))
    assert not list(bench.home.glob("private/scratch/*"))
    assert not bench.sql("SELECT * FROM listings")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (listing, "SMALL_BYTES", "over 100 times its size"),
        (listing, "MAX_FILES", "over 0 files"),
        (unpacking, "MAX_LISTING_BYTES", "lists too many files"),
    ],
)
def test_a_zip_past_a_limit_is_not_unpacked(tmp_path, monkeypatch, module, limit, message):
    path = zip_of(PYTHON_MODEL | {"model/zeros": bytes(10**6)}, tmp_path / "a.zip")
    unpack(path, tmp_path / "within")
    monkeypatch.setattr(module, limit, 0)
    with pytest.raises(HarnessError, match=message):
        unpack(path, tmp_path / "past")
    assert not list((tmp_path / "past").iterdir())


def test_sizes_and_methods_are_limited(tmp_path, monkeypatch):
    path = zip_of(PYTHON_MODEL | {"model/zeros": bytes(2**21)}, tmp_path / "a.zip")
    with pytest.raises(HarnessError, match="max_zip_gb"):
        unpack(path, tmp_path / "large", max_gb=0.001)
    with pytest.raises(HarnessError, match="other than Deflate"):
        unpack(zip_of(PYTHON_MODEL, path, zipfile.ZIP_BZIP2), tmp_path / "bzip2")
    monkeypatch.setattr(image, "MAX_IMAGE_FILES", 0)
    with pytest.raises(HarnessError, match="over 0 files"):
        unpack(zip_of(DOCKER_MODEL | image_of(LAYER), path), tmp_path / "files")


def test_a_damaged_zip_never_ends_in_a_traceback(tmp_path):
    path = zip_of(DOCKER_MODEL | image_of(LAYER), tmp_path / "a.zip")
    whole, chance, refused = path.read_bytes(), random.Random(0), 0
    for attempt in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(256)
        path.write_bytes(damaged)
        try:
            unpack(path, tmp_path / str(attempt))
        except HarnessError:
            refused += 1
    assert refused > 150


def test_a_zip_takes_assets_only_from_listed_hosts(bench, server):
    _, address = server
    asset = f'[[assets]]\nfile = "w"\nurl = "{address}/w"\nsha256 = "{"0" * 64}"'
    path = zip_of(PYTHON_MODEL | {"model/submission.toml": f'name = "theirs"\n{asset}'})
    assert "asset_hosts" in bench.error("register", path, "--team", "Lab")
    (bench.home / "benchmark.toml").write_text(f"asset_hosts = ['{address.split('/')[-1]}']")
    bench("register", path, "--team", "Lab")


def test_a_zip_gives_the_same_version_as_its_folder(bench):
    folder = write_model("theirs", manifest='[[assets]]\nfile = "weights/a.bin"')
    (folder / "weights").mkdir()
    for name in ("weights/a.bin", "naïve.sh", ".env"):
        (folder / name).write_text(name)
    (folder / "naïve.sh").chmod(0o755)
    write_zip(load_submission(str(folder)), None, Path("theirs.zip"))
    assert not zipfile.Path("theirs.zip", "model/.env").exists()
    bench("register", "theirs.zip", "--team", "Lab")
    copy = load_stored_submission(str(bench.home / "submissions/theirs/1"))
    assert copy.digest == load_submission(str(folder)).digest
    assert copy.code["naïve.sh"].stat().st_mode & stat.S_IXUSR


def test_pack_overwrites_nothing_else_and_packs_no_broken_model(cli):
    folder = write_model("theirs", "raise ValueError('no luck')")
    other = zip_of({"thesis.tex": "text"}, "other.zip")
    assert "not a packed model" in cli.error("pack", folder, "--out", other, *PROCESS)
    assert "outside its folder" in cli.error("pack", folder, "--out", folder / "a.zip", *PROCESS)
    assert "no luck" in cli.error("pack", folder, "--out", "a.zip", *PROCESS)
    assert not Path("a.zip").exists()


def test_a_layer_that_docker_saved_compressed_is_packed_plain():
    target = io.BytesIO()
    packed_image._copy_uncompressed(io.BytesIO(gzip.compress(LAYER)), target)
    assert target.getvalue() == LAYER


def test_an_image_for_another_processor_is_not_loaded(engine, tmp_path):
    path = zip_of(DOCKER_MODEL | image_of(LAYER, architecture="mips"), tmp_path / "a.zip")
    unpack(path, tmp_path / "unpacked")
    with pytest.raises(HarnessError, match="is for mips"):
        packed_image.load_image(engine, tmp_path / "unpacked/image", "unused:tag")


@pytest.mark.slow
def test_a_packed_image_runs_from_a_backup_on_a_cluster_and_is_pruned(bench, engine, cluster):
    name = f"boxed-{uuid.uuid4().hex[:8]}"
    folder = Path(name)
    folder.mkdir()
    (folder / "submission.toml").write_text(f'name = "{name}"')
    (folder / "run.py").write_text(WRITE_BLANK_MAPS)
    steps = (f"FROM {PYTHON_IMAGE}", "COPY run.py /", f"LABEL own={name}", "CMD python3 /run.py")
    (folder / "Dockerfile").write_text("\n".join(steps))

    def own_images():
        return engine.images.list(filters={"label": f"own={name}"})

    bench("pack", folder, "--out", "boxed.zip")
    (built,) = own_images()
    engine.images.remove(built.id)  # The benchmark's machine has never built it.
    bench("register", "boxed.zip", "--team", "Lab")
    bench("backup", "restored")
    restored = Cli(Path("restored").resolve())
    address, start_worker = cluster
    start_worker()
    restored("nightly", "--model", name, "--scheduler", address)
    (loaded,) = own_images()
    (tag,) = loaded.tags
    assert tag.startswith(f"saliency-harness/model:{name}-")
    assert tag not in built.tags
    assert restored.sql("SELECT DISTINCT image_id FROM predictions") == [(loaded.id,)]

    (folder / "Dockerfile").unlink()
    restored("register", write_model(name), "--team", "Lab")
    restored("nightly", "--model", name, *PROCESS)
    restored("prune", "--older-than-days", 0)
    assert not own_images()
