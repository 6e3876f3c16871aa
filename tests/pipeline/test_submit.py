"""From a model or its maps to a leaderboard row."""

import hashlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import PROCESS, predicted_maps, write_maps, write_model, write_study

BOTH_SETS = {"scenes", "charts"}


def test_an_empty_workspace_gets_simulated_data_and_a_row_from_a_container(cli, engine):
    result = cli("submit", "center")
    assert result.out.count("(simulated viewers)") == 2
    assert "not isolated" not in result.out
    assert "harness dataset add osie" in result.err
    assert cli.ranked() == {"center": {"demo-charts", "demo-scenes"}}
    for (image,) in cli.sql("SELECT image_id FROM predictions WHERE isolated AND device = 'cpu'"):
        assert engine.images.get(image).tags[0].startswith("saliency-harness/model:center-")
    assert {row["model"] for row in cli.rows("leaderboard", "triangles")} >= {"humans", "center"}


def test_without_an_engine_only_built_in_models_run_unasked(bench, no_engine):
    result = bench("submit", "center")
    assert "not isolated" in result.err
    assert "Centre Gaussian [center] (not isolated)" in result.out
    assert "--runner process" in bench.error("submit", write_model("mine"))
    assert "Cannot reach the Docker engine" in bench.error("submit", "center", "--runner", "docker")
    assert "Cannot reach the Docker engine" in bench.error("nightly", "--model", "center")


def test_a_first_submission_shows_its_rows_before_the_reference_rows_are_scored(bench):
    submit = ("submit", "center", *PROCESS, "--format", "json")
    result = bench(*submit)
    before, after = result.err.split("center is ranked")
    records = json.loads(result.out)
    assert {record["model"] for record in records} == {"center", "chance", "centre-prior", "humans"}
    own = [row for row in records if (row["model"], row["metric"]) == ("center", "nss")]
    assert [f"{row['mean']:.3f} ±" in before for row in own] == [True, True]
    assert "Scoring chance" not in before
    assert after.count("Scoring humans") == 2
    assert "is ranked" not in bench(*submit).err


def test_a_container_run_replaces_one_that_was_not_isolated(bench, engine):
    bench("submit", "center", *PROCESS, "--dataset", "scenes")
    assert "not isolated" not in bench("submit", "center", "--dataset", "scenes").out
    bench("submit", "center", *PROCESS, "--dataset", "scenes")
    assert [run["isolated"] for run in bench.rows("runs")] == ["no", "yes"]


def test_only_a_changed_model_runs_again_and_its_latest_version_is_ranked(bench):
    def nss():
        return bench.sql("SELECT mean FROM leaderboard WHERE model = 'mine' AND metric = 'nss'")

    submit = ("submit", write_model("mine"), *PROCESS, "--dataset", "scenes")
    bench(*submit)
    good = nss()
    assert "stored result" in bench(*submit).err
    write_model("mine", "return 255 - image[..., 0]")
    bench(*submit)
    assert np.array(nss()) == pytest.approx(-np.array(good))
    write_model("mine")
    bench(*submit)
    assert nss() == good
    assert len(bench.rows("runs")) == 2
    bench(*submit, "--rerun")
    assert len(bench.rows("runs")) == 3


def test_trying_a_version_on_the_open_part_leaves_the_ranked_one(bench):
    bench("submit", write_model("mine"), *PROCESS)
    before = bench.rows("leaderboard")
    bench("submit", write_model("mine", "return image[::-1, :, 0]"), *PROCESS, "--part", "open")
    assert bench.rows("leaderboard") == before
    assert bench.ranked("open") == {"mine": BOTH_SETS}


def test_precomputed_maps_score_as_the_model_that_made_them(bench):
    bench("submit", write_model("mine"), *PROCESS)
    maps = write_maps(bench, Path("maps"), lambda red: red)
    archive = shutil.make_archive("maps", "zip", maps)
    assert "theirs (precomputed)" in bench("submit", "theirs", "--maps", archive).out
    pairs = bench.sql(
        """SELECT a.value, b.value FROM scores a JOIN scores b USING (protocol, image, metric)
           WHERE a.model = 'mine' AND b.model = 'theirs'"""
    )
    assert len(pairs) == 12 * (8 + 6)
    np.testing.assert_allclose(*np.array(pairs).T, atol=1e-5)


def test_log_densities_get_information_gain(bench):
    maps = write_maps(bench, Path("maps"), lambda red: np.log((red + 1) / (red + 1).sum()))
    assert "Declare the output" in bench.error("submit", "theirs", "--maps", maps)
    rows = bench.rows("submit", "theirs", "--maps", maps, "--output", "log-density")
    gains = {r["model"]: float(r["mean"]) for r in rows if r["metric"] == "ig"}
    assert gains["centre-prior"] == pytest.approx(0, abs=1e-6)
    assert gains["theirs"] > 0.5


def test_a_crash_shows_the_log_and_the_image(bench):
    model = write_model("mine", "print('so far, so good'); raise ValueError('no luck')")
    message = bench.error("submit", model, *PROCESS, "--dataset", "scenes")
    for part in ("run 1", "ValueError: no luck", "so far, so good", "was predicting i1-"):
        assert part in message
    assert bench.rows("runs")[0]["state"] == "failed"
    assert "no luck" in bench("runs", 1).out


def test_a_new_model_checks_and_submits_as_it_is(bench, engine):
    bench("new", "my-model")
    assert {row["result"] for row in bench.rows("check", "my-model")} == {"ok"}
    assert bench.rows("runs") == []
    bench("submit", "my-model")
    assert bench.ranked() == {"my-model": BOTH_SETS}
    assert "has a submission.toml already" in bench.error("new", "my-model")
    assert "built-in" in bench.error("new", "edn")


def test_check_explains_what_is_wrong(cli):
    result = cli.run("check", write_model("mine", "return image[..., 0].T"), *PROCESS)
    assert result.code == 1
    assert "looks transposed" in result.out
    noisy = write_model("mine", "return np.random.rand(*image.shape[:2]).astype('f4')")
    assert "Two runs gave different maps" in cli("check", noisy, *PROCESS).out


def test_predict_writes_maps_and_overwrites_nothing(cli):
    images, _ = write_study(Path())
    assert len(predicted_maps(cli, "center", images)) == 8
    assert not cli.home.exists()
    predict = ("predict", "center", *PROCESS, "--images", images, "--out")
    assert "overwrite" in cli.error(*predict, images)
    assert "already has" in cli.error(*predict, "center-cpu")


def test_the_process_runner_takes_another_python(bench):
    wrapper = Path("python").resolve()
    wrapper.write_text(f'#!/bin/sh\necho through the wrapper\nexec {sys.executable} "$@"\n')
    wrapper.chmod(0o755)
    bench("submit", "center", *PROCESS, "--python", wrapper)
    assert "through the wrapper" in bench("runs", 1).out


def test_assets_are_pinned_and_come_from_a_mirror_first(bench, server, monkeypatch):
    folder, address = server

    def submit(content):
        pin = hashlib.sha256(content).hexdigest()
        asset = f'[[assets]]\nfile = "w.txt"\nurl = "{address}/w.txt"\nsha256 = "{pin}"'
        predict = "print((self.assets / 'w.txt').read_text()); return image[..., 0]"
        return bench.run("submit", write_model("mine", predict, asset), *PROCESS)

    assert "HARNESS_MIRROR" in submit(b"absent").err
    (folder / "w.txt").write_bytes(b"served")
    assert "pinned checksum" in submit(b"other").err
    assert bench.ranked() == {}
    assert submit(b"served").code == 0
    assert "served" in bench("runs", 3).out
    Path("mirror/mine").mkdir(parents=True)
    Path("mirror/mine/w.txt").write_bytes(b"mirrored")
    monkeypatch.setenv("HARNESS_MIRROR", "mirror")
    assert "pinned checksum" in submit(b"other").err
    assert submit(b"mirrored").code == 0


def test_doctor_names_what_is_missing(bench, no_engine):
    result = bench.run("doctor")
    assert result.code == 1
    assert "docs.docker.com/engine/install" in result.out
    for path in bench.home.glob("private/*.npz"):
        path.unlink()
    assert "Add the data set again" in bench.run("doctor").out
