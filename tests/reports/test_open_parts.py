"""The Submit page: its install command, and its downloads of the open parts."""

import shlex
import zipfile
from html import unescape
from pathlib import Path

import pytest

from harness.reports.site import open_parts
from harness.store.opening import stored_parts
from harness.store.settings import Settings
from harness.store.workspace import Workspace
from tests.helpers import Cli, add_own_set, images_in


def write(cli, folder, *shared):
    workspace = Workspace(cli.home)
    settings = Settings(share_open_parts=shared)
    return open_parts.write_open_parts(workspace, settings, stored_parts(workspace), Path(folder))


def names_in(folder):
    names = []
    for path in Path(folder).iterdir():
        with zipfile.ZipFile(path) as archive:
            names += archive.namelist()
    return sorted(names)


def test_only_open_parts_that_may_be_passed_on_are_offered(bench):
    in_order = ("--columns", "index=@row")
    add_own_set(bench, Path(), "shown", "natural", "--show-pictures", *in_order, seed=3)
    bench("dataset", "derive", "later", "--of", "shown", "--skip-first", 1)
    assert write(bench, "none") == []
    (offered,) = write(bench, "site", "shown", "later", "scenes")
    assert offered.part.label == "shown:open"
    pictures = [f"shown/open/stimuli/{name}.png" for name in images_in(bench, "shown", "open")]
    assert names_in("site") == ["shown/dataset.json", "shown/open/fixations.csv", *sorted(pictures)]

    with zipfile.ZipFile("site/shown-open.zip") as archive:
        archive.extractall()
    fixations = Path("shown/open/fixations.csv").read_text()
    assert not any(name in fixations for name in images_in(bench, "shown", "held-out"))
    team = Cli(Path("team").resolve())
    team(*shlex.split(offered.add_command)[1:])
    assert team.sql("SELECT sum(fixations) FROM parts") == [(offered.part.fixations,)]


def test_a_part_is_packed_again_only_when_it_changes(cli, monkeypatch):
    add_own_set(cli, Path(), "shown", "natural", "--show-pictures")
    write(cli, "first", "shown")
    with monkeypatch.context() as patch:
        patch.delattr(open_parts, "export_dataset")
        write(cli, "second", "shown")
    assert names_in("second") == names_in("first")

    monkeypatch.setattr(open_parts, "MAX_ZIP_BYTES", 25_000)
    (offered,) = write(cli, "split", "shown")
    assert len(offered.megabytes) > 1
    assert max(offered.megabytes.values()) <= 0.025
    assert names_in("split") == names_in("first")
    assert len(list(cli.home.glob("private/open-parts/*"))) == 1


@pytest.mark.slow
def test_the_page_has_the_install_command_and_the_download(cli):
    add_own_set(cli, Path(), "shown", "natural", "--show-pictures")
    settings = "install_command = \"pip install 'a<b'\"\nshare_open_parts = ['shown']"
    (cli.home / "benchmark.toml").write_text(settings)
    for _ in range(2):  # The second site replaces the first.
        cli("site")
    page = (cli.home / "site/submit.html").read_text()
    assert "a<b" not in page
    assert "pip install 'a<b'" in unescape(page)
    assert 'href="open/shown-open.zip"' in page
    assert zipfile.is_zipfile(cli.home / "site/open/shown-open.zip")
