"""A leaderboard row is current, and does not vanish unannounced."""

import io
import json
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import pytest
from docker.errors import ImageNotFound

from harness.models.build.base_image import PYTHON_IMAGE
from harness.scoring import revision
from harness.support import resources
from tests.helpers import PROCESS, add_own_set, mean_nss, write_maps, write_model

pytestmark = pytest.mark.slow

FAILS_ON_SCENES = "assert not any(name.startswith('i1-') for name in os.listdir(sys.argv[1]))"
# A map that is bright in the one column that the file /column names.
STRIPE = """
import os
column = int(open('/column').read())
for name in os.listdir('/input'):
    row = bytes(255 * (abs(x - column) < 20) for x in range(96))
    open(f'/output/{name[:-4]}.pgm', 'wb').write(b'P5 96 64 255\\n' + row * 64)
"""


@pytest.fixture
def rebuild(engine):
    """Builds a lab's own image, under one tag, with its stripe at a given column."""
    tag = f"harness-test-{uuid.uuid4().hex}:latest"

    def build(column):
        command = json.dumps(["python3", "-c", STRIPE])
        dockerfile = f"FROM {PYTHON_IMAGE}\nRUN echo {column} >/column\nCMD {command}"
        engine.images.build(fileobj=io.BytesIO(dockerfile.encode()), tag=tag, rm=True)
        return tag

    yield build
    with suppress(ImageNotFound):
        engine.images.remove(tag, noprune=True)


def write_image_model(route, tag):
    folder = write_model("mine", manifest=f'[container]\nimage = "{tag}"' * (route == "container"))
    (folder / "model.py").unlink()
    dockerfiles = {
        "FROM": f"FROM {tag}\nENV A=1",
        "ARG": f"ARG LAB={tag}\nFROM $LAB AS first\nFROM first",
        "COPY": f"FROM {PYTHON_IMAGE}\nCOPY --from={tag} /column /\n"
        f"CMD {json.dumps(['python3', '-c', STRIPE])}",
    }
    if route in dockerfiles:
        (folder / "Dockerfile").write_text(dockerfiles[route])
    return folder


@pytest.mark.parametrize("route", ["container", "FROM", "ARG", "COPY"])
def test_a_rebuilt_image_makes_its_model_stale(bench, rebuild, route):
    submit = ("submit", write_image_model(route, rebuild(48)), "--dataset", "scenes")
    bench(*submit)
    assert mean_nss(bench, "mine") > 0
    assert "stored result" in bench(*submit).err
    rebuild(0)
    bench(*submit, *["--rerun"] * (route == "FROM"))
    assert mean_nss(bench, "mine") < 0


def test_a_rebuilt_image_is_a_new_version_for_the_nightly_and_the_quota(bench, engine, rebuild):
    bench("dataset", "remove", "charts", "--yes")
    (bench.home / "benchmark.toml").write_text("daily_quota = 2")
    bench("register", write_image_model("container", tag := rebuild(48)), "--team", "Lab")
    bench("publish", "mine")
    nightly = ("nightly", "--model", "mine")
    bench(*nightly)
    rebuild(0)
    bench(*nightly)
    assert mean_nss(bench, "mine") < 0
    engine.images.remove(tag, noprune=True)
    assert "up to date" in bench(*nightly).err
    rebuild(1)
    assert "postponed" in bench(*nightly).out


def test_a_version_counts_once_although_its_image_came_later(bench, engine, rebuild, server):
    (bench.home / "benchmark.toml").write_text("daily_quota = 1")
    tag = f"{server[1].removeprefix('http://')}/lab:latest"
    bench("register", write_image_model("container", tag), "--team", "Lab")
    assert "failed (run 1)" in bench.error("submit", "mine")
    try:
        engine.api.tag(rebuild(48), tag)
        bench("submit", "mine")
        engine.api.tag(rebuild(0), tag)
        assert "quota of 1" in bench.error("submit", "mine")
    finally:
        engine.images.remove(tag, noprune=True)


def test_changed_pins_make_a_model_stale(bench, monkeypatch):
    submit = ("submit", "center", *PROCESS, "--dataset", "scenes")
    bench(*submit)
    docker = shutil.copytree(resources.DOCKER, Path("docker"))
    monkeypatch.setattr(resources, "DOCKER", docker)
    assert "stored result" in bench(*submit).err
    (docker / "base-requirements.txt").write_text("numpy==1.26.4\npillow==13.0.0\n")
    assert "stored result" not in bench(*submit).err


@pytest.mark.parametrize("command", [("submit", "mine"), ("nightly", "--model", "mine")])
def test_a_failed_new_version_leaves_the_boards_as_they_were(bench, command):
    def register(*arguments, **options):
        bench("register", write_model("mine", *arguments, **options), "--team", "Lab")

    register()
    bench("publish", "mine")
    bench(*command, *PROCESS)
    before = bench.sql("SELECT * FROM leaderboard")
    register("return 255 - image[..., 0]", prelude=FAILS_ON_SCENES)
    bench.error(*command, *PROCESS)
    bench("prune", "--older-than-days", 0)
    assert bench.sql("SELECT * FROM leaderboard") == before
    register("return 255 - image[..., 0]")
    bench(*command, *PROCESS)
    assert max(mean_nss(bench, "mine", name) for name in ("scenes", "charts")) < 0


def test_new_maps_that_fail_on_one_set_replace_none(bench):
    bench("submit", "theirs", "--maps", write_maps(bench, Path("good"), lambda red: red))
    before = bench.rows("leaderboard")
    worse = write_maps(bench, Path("worse"), lambda red: 255 - red)
    for path in worse.glob("i1-*"):
        path.write_bytes(b"damaged")
    bench.error("submit", "theirs", "--maps", worse)
    assert bench.rows("leaderboard") == before


def test_a_row_that_a_new_version_takes_away_is_named(bench):
    bench("submit", write_model("mine"), *PROCESS)
    write_model("mine", "return image[..., 1]")
    message = bench("submit", "mine", *PROCESS, "--dataset", "scenes").err
    assert "left the leaderboards of charts:held-out" in message
    assert bench.ranked() == {"mine": {"scenes"}}


def test_editing_a_description_makes_no_new_version(bench):
    bench("submit", write_model("mine"), *PROCESS)
    bench("submit", "theirs", "--maps", write_maps(bench, Path("maps"), lambda red: red))
    scores, runs = bench.sql("SELECT * FROM scores"), bench.rows("runs")
    described = ("--title", "Better", "--citation", "Us, 2027", "--licence", "CC-BY")
    assert "Its version and its rows stay" in bench("dataset", "add", "scenes", *described).err
    add_own_set(bench, Path(), "charts", "visualization", *described, seed=2, ppd=10)
    manifest = "title = 'Better'\ncitation = 'Us, 2027'\nlicence = 'CC-BY'\n"
    manifest += "paper_url = 'https://example.org/paper'\ncode_url = 'http://example.org/code'"
    bench("submit", write_model("mine", manifest=manifest), *PROCESS)
    bench("submit", "theirs", "--maps", "maps", "--title", "Better")
    bench("submit", "theirs", "--maps", "maps")
    assert (bench.sql("SELECT * FROM scores"), bench.rows("runs")) == (scores, runs)
    assert bench.sql("SELECT DISTINCT title FROM leaderboard WHERE rank") == [("Better",)]
    assert bench.sql("SELECT paper_url, code_url FROM model_versions WHERE name = 'mine'") == [
        ("https://example.org/paper", "http://example.org/code")
    ]
    assert bench.sql("SELECT DISTINCT version, title, licence FROM datasets") == [
        (1, "Better", "CC-BY")
    ]


def test_a_corrected_ppd_rescores_precomputed_maps_and_names_what_must_run(bench):
    maps = write_maps(bench, Path("maps"), lambda red: red)
    bench("submit", "theirs", "--maps", maps)
    bench("submit", "center", *PROCESS)
    message = bench("dataset", "add", "scenes", "--ppd", 4).err
    assert "left the leaderboards" in message
    assert "center on scenes:held-out" in message
    assert bench.ranked() == {"theirs": {"scenes", "charts"}, "center": {"charts"}}
    fresh = type(bench)(Path("fresh"))
    add_own_set(fresh, Path(), "scenes", "natural", seed=1, ppd=4)
    fresh("submit", "theirs", "--maps", maps)
    query = "SELECT * FROM scores WHERE dataset = 'scenes' ORDER BY model"
    assert bench.sql(query) == fresh.sql(query)


def test_rows_of_an_earlier_scorer_stay_marked_until_they_are_scored_again(bench, monkeypatch):
    monkeypatch.setattr("harness.pipeline.nightly.built_in_names", list)
    for name in ("theirs", "lost"):
        bench("submit", name, "--maps", write_maps(bench, Path(name), lambda red: red))
    shutil.rmtree(bench.home / "runs/4/maps")
    monkeypatch.setattr(revision, "REVISION", revision.REVISION + 1)
    assert "theirs (precomputed, outdated)" in bench("leaderboard").out

    def outdated():
        return set(bench.sql("SELECT model, dataset FROM leaderboard WHERE outdated AND rank"))

    bench("submit", "center", *PROCESS, "--dataset", "scenes")
    assert len(outdated()) == 4
    assert bench.ranked()["theirs"] == {"scenes", "charts"}
    rows = bench.rows("nightly", *PROCESS)
    assert outdated() == {("lost", "scenes")}
    assert [r["what"] for r in rows if r["event"] == "outdated"] == ["lost on scenes:held-out"]
