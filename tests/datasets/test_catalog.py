"""Every catalog file keeps the same contract, and a new file is all that a new data set needs."""

import hashlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat

from harness.core.choices import Layout
from harness.datasets.catalog import CATALOG, defaults_for
from harness.datasets.pinning import print_digests
from harness.store import history
from harness.support import resources
from harness.support.errors import HarnessError
from tests.helpers import PROCESS, images_in

TINY = """
name = "tiny"
title = "Tiny"
citation = "Nobody, 2020."
licence = "CC0"
show_pictures = true
domain = "visualization"
ppd = 5
sigma_px = 6
layout = "osie"
images = 2
open_images = 1

[[archives]]
url = "ADDRESS/tiny.zip"
members = '/data/'
"""
TINY_PARTS = {"open": (1, 3, "2"), "held-out": (1, 3, "2")}
DESCRIPTION = "SELECT title, citation, domain, ppd, sigma_px, show_pictures FROM datasets"


def write_osie_layout(root):
    """Write two images, on each of which two observers have three fixations in all."""
    subjects = [{"fix_x": [1.0, 40.0], "fix_y": [1.5, 30.0]}, {"fix_x": 7.0, "fix_y": 9.0}]
    Path(root, "data/stimuli").mkdir(parents=True)
    Path(root, "data/eye").mkdir()
    records = []
    for file, colour in (("a.jpg", "white"), ("b.jpg", "black")):
        Image.new("RGB", (40, 30), colour).save(Path(root, "data/stimuli", file))
        records.append({"img": file, "subjects": np.array(subjects, object)})
    savemat(Path(root, "data/eye/fixations.mat"), {"fixations": np.array(records, object)})


def add_and_count(cli, *arguments):
    rows = cli.rows("dataset", "add", *arguments)
    return {
        row["part"]: (int(row["images"]), int(row["fixations"]), row["observers"]) for row in rows
    }


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.fixture
def tiny(cli, server, monkeypatch):
    """Return the file of a new set in a copy of the catalog. A loopback server has its archive."""
    served, address = server
    write_osie_layout("archive/repository-commit")
    shutil.make_archive(served / "tiny", "zip", "archive")
    catalog = shutil.copytree(resources.CATALOG, Path("catalog").absolute())
    monkeypatch.setattr(resources, "CATALOG", catalog)
    (catalog / "tiny.toml").write_text(TINY.replace("ADDRESS", address))
    return catalog / "tiny.toml"


@pytest.mark.parametrize("name", CATALOG)
def test_every_file_is_valid_pinned_and_consistent(name):
    entry = CATALOG[name]
    assert entry.citation
    assert entry.licence or not entry.show_pictures
    if name in tuple(Layout):
        assert entry.layout == name, "it would give its description to users of that layout"
    for archive in entry.archives:
        assert archive.checksum or entry.digests.content

    pictures = entry.digests.pictures
    if pictures and entry.archives:
        assert len(pictures.get("open", ())) == entry.open_images
        assert len(pictures.get("held-out", ())) == entry.images - entry.open_images
    assert not set(pictures.get("open", ())) & set(pictures.get("held-out", ()))
    read_by_store = dict(history.catalog_pictures())
    for part, digests in pictures.items():
        assert read_by_store[f"{name}:{part}"] == set(digests)


def test_the_help_and_the_list_follow_the_files(cli):
    assert ", ".join(CATALOG) in " ".join(cli("dataset", "add", "--help").out.split())
    offered = cli("dataset", "list").err
    for name, entry in CATALOG.items():
        assert (name in offered) == bool(entry.archives)


def test_the_help_parses_no_catalog_file():
    code = "import sys, harness.cli; print(*sys.modules)"
    imported = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"harness.datasets", "tomllib", "pydantic", "platformdirs"} & set(imported)


def test_a_new_file_gives_a_set_that_is_downloaded_imported_and_ranked(cli, tiny):
    assert "tiny" in cli("dataset", "list").err
    assert add_and_count(cli, "tiny") == TINY_PARTS
    assert list(cli.home.glob("private/downloads/tiny/*.zip"))
    assert images_in(cli, "tiny", "open") == {"a"}
    assert cli.sql(DESCRIPTION) == [("Tiny", "Nobody, 2020.", "visualization", 5, 6, True)]
    cli("submit", "center", *PROCESS)
    assert cli.ranked() == {"center": {"tiny"}}


def test_the_printed_digests_pin_the_content_and_name_the_pictures(cli, tiny, capsys):
    unpinned = tiny.read_text()
    tiny.write_text(f'{unpinned}[digests]\ncontent = "{"0" * 64}"')
    assert "not those of the pinned tiny" in cli.error("dataset", "add", "tiny")
    assert cli.rows("dataset", "list") == []

    print_digests("tiny", None)
    tiny.write_text(unpinned + capsys.readouterr().out)
    assert CATALOG["tiny"].digests.content
    cli("dataset", "add", "mine", "--layout", "osie", "--from", "archive", "--held-out", 0)
    ((shared_with,),) = cli.sql("SELECT shares_pictures_with FROM parts")
    assert "tiny:open" in shared_with
    assert "tiny:held-out" in shared_with

    elsewhere = type(cli)(Path("elsewhere"))
    assert add_and_count(elsewhere, "tiny") == TINY_PARTS
    Image.new("RGB", (40, 30), "red").save("archive/repository-commit/data/stimuli/a.jpg")
    message = elsewhere.error("dataset", "add", "tiny", "--from", "archive")
    assert "not those of the pinned tiny. To add it as it is, give --layout osie." in message


def test_no_digests_are_printed_for_a_copy_with_another_number_of_images(tiny, capsys):
    edit(tiny, "images = 2", "images = 3")
    with pytest.raises(HarnessError, match="2 images have fixations"):
        print_digests("tiny", Path("archive"))
    assert not capsys.readouterr().out


def test_an_archive_must_have_its_checksum(cli, tiny, server):
    tiny.write_text(f'{tiny.read_text()}checksum = "sha256:{"0" * 64}"')
    assert "pinned checksum" in cli.error("dataset", "add", "tiny")
    edit(tiny, "0" * 64, hashlib.sha256((server[0] / "tiny.zip").read_bytes()).hexdigest())
    assert add_and_count(cli, "tiny") == TINY_PARTS


@pytest.mark.parametrize("zip_in", [None, "mirror/tiny", "workspace/private/downloads/tiny"])
def test_of_a_commit_only_the_members_are_downloaded_unless_its_zip_is_at_hand(
    cli, tiny, server, remote, monkeypatch, capsys, zip_in
):
    print_digests("tiny", Path("archive"))
    shutil.copytree("archive/repository-commit", remote.folder / "tiny")
    url, commit = remote.commit("tiny", {"results/large": np.random.default_rng(0).bytes(10**6)})
    edit(tiny, f'{server[1]}/tiny.zip"', f'{url}"\ncommit = "{commit}"')
    tiny.write_text(tiny.read_text() + capsys.readouterr().out)
    remote.faults = [404]
    message = cli.error("dataset", "add", "tiny")
    assert "HTTP 404" in message
    assert f"DIR/tiny/{commit}.zip" in message
    if zip_in:
        monkeypatch.setenv("HARNESS_MIRROR", "mirror")
        Path(zip_in).mkdir(parents=True, exist_ok=True)
        shutil.copy(server[0] / "tiny.zip", f"{zip_in}/{commit}.zip")
    assert add_and_count(cli, "tiny") == TINY_PARTS
    assert remote.bytes_sent < (1 if zip_in else 50_000)


@pytest.fixture
def small_mit1003(tiny, server):
    """Give mit1003 two images. A loopback server has their archive, and a file of fixations."""
    served, address = server
    Path("authors/ALLSTIMULI").mkdir(parents=True)
    for image in Path("archive/repository-commit/data/stimuli").iterdir():
        shutil.copy(image, f"authors/ALLSTIMULI/{image.stem}.jpeg")
    shutil.make_archive(served / "ALLSTIMULI", "zip", "authors")
    subjects = [{"fix_x": [0.25, 39.5], "fix_y": [1.5, 29.0]}, {"fix_x": 7.0, "fix_y": 9.0}]
    records = [{"img": file, "subjects": np.array(subjects, object)} for file in ("a.jpg", "b.jpg")]
    savemat(served / "fixations.mat", {"fixations": np.array(records, object)})

    text = tiny.with_name("mit1003.toml").read_text().partition("[digests.pictures]")[0]
    text = re.sub(r'url = "https://.*/', f'url = "{address}/', text)
    for archive in CATALOG["mit1003"].archives:
        checksum = hashlib.sha256((served / archive.file).read_bytes()).hexdigest()
        text = text.replace(archive.checksum, f"sha256:{checksum}")
    tiny.with_name("mit1003.toml").write_text(text.replace("images = 1003", "images = 2"))
    return served


def test_mit1003_is_downloaded_with_its_observers(cli, small_mit1003):
    original = (small_mit1003 / "fixations.mat").read_bytes()
    (small_mit1003 / "fixations.mat").write_bytes(original + b"\0")
    assert "fixations.mat does not have the pinned" in cli.error("dataset", "add", "mit1003")
    (small_mit1003 / "fixations.mat").write_bytes(original)
    assert add_and_count(cli, "mit1003") == {"held-out": (2, 6, "2")}
    ((citation,),) = cli.sql("SELECT citation FROM datasets")
    assert "Judd" in citation
    assert "third party's repackaging" in citation

    cli("dataset", "add", "mit1003", "--citation", citation.partition(" Fixations")[0])
    cli("dataset", "add", "mit1003")
    assert cli.sql("SELECT citation FROM datasets") == [(citation,)]


def test_the_authors_mit1003_needs_no_download_and_gets_its_observers_later(cli, small_mit1003):
    fixations = shutil.move(small_mit1003 / "fixations.mat", "fixations.mat")
    (small_mit1003 / "ALLSTIMULI.zip").unlink()
    Path("authors/ALLFIXATIONMAPS").mkdir()
    marks = np.zeros((30, 40), np.uint8)
    marks[5, 6] = 255
    for file in ("a_fixPts.jpg", "b_fixPts.jpg"):
        Image.fromarray(marks).save(f"authors/ALLFIXATIONMAPS/{file}")
    assert "--fixations fixations.mat" in cli("dataset", "add", "mit1003", "--from", "authors").err
    assert add_and_count(cli, "mit1003", "--fixations", fixations) == {"held-out": (2, 6, "2")}


def test_a_layout_gives_the_defaults_of_the_set_that_it_is_named_after(cli, tiny):
    cli("dataset", "add", "mine", "--layout", "osie", "--from", "archive")
    assert cli.sql(DESCRIPTION) == [("mine", CATALOG["osie"].citation, "natural", 24, 24, False)]
    edit(tiny, 'layout = "osie"', 'layout = "pysaliency"')
    assert defaults_for("mine", Layout.PYSALIENCY) is None


@pytest.mark.parametrize("name", ["tiny", "mit1003"])
def test_a_catalog_name_keeps_its_description_in_another_sets_layout(cli, tiny, name):
    cli("dataset", "add", name, "--layout", "osie", "--from", "archive")
    own = CATALOG[name]
    assert cli.sql(DESCRIPTION) == [
        (own.title, own.citation, own.domain, own.ppd, own.sigma_px, False)
    ]


def test_a_set_without_archives_is_read_from_the_users_copy(cli, tiny):
    tiny.write_text(TINY.partition("images = 2")[0])
    assert "where the images of tiny are" in cli.error("dataset", "add", "tiny")
    assert add_and_count(cli, "tiny", "--from", "archive") == {"held-out": (2, 6, "2")}
    assert cli.sql(DESCRIPTION) == [("Tiny", "Nobody, 2020.", "visualization", 5, 6, False)]


def test_trained_on_knows_the_name_of_a_new_file(cli, tiny):
    cli("dataset", "add", "mine", "--layout", "osie", "--from", "archive")
    Path("maps").mkdir()
    for image in ("a", "b"):
        np.save(f"maps/{image}.npy", np.eye(30, 40))
    submit = ("submit", "theirs", "--maps", "maps", "--trained-on", "tiny")
    assert "trained_on has tiny" not in cli(*submit).err
    tiny.unlink()
    assert "trained_on has tiny" in cli(*submit).err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("licence =", "license =", "license: no such key"),
        ("members =", "files =", "archives.files: no such key"),
        ('name = "tiny"', 'name = "small"', "Call it small.toml"),
        ('layout = "osie"', 'layout = "tiny"', "layout: Input should be"),
        ('layout = "osie"', 'layout = "table"', "does not say where the fixations are"),
        ("images = 2\n", "", "needs images"),
        ("open_images = 1", "open_images = 3", "cannot be more than images"),
        ("'/data/'", "'('", "regular expression"),
        ("members = '/data/'", "checksum = 'abc'", "write sha256: or md5:"),
        ("members = '/data/'", "[digests.pictures]\ntest = []", "digests.pictures.test"),
    ],
)
def test_a_mistake_in_a_file_is_named(cli, tiny, old, new, message):
    edit(tiny, old, new)
    error = cli.error("dataset", "add", "tiny")
    assert "tiny.toml" in error
    assert message in error
