"""These tests cover the Python API for scoring, and what importing the package loads."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

import harness
from tests.helpers import write_study

RANDOM = np.random.default_rng(0)
MAPS = RANDOM.random((3, 60, 80))
POINTS = [RANDOM.random((40, 2)) * (80, 60) for _ in MAPS]


def imported_by(code):
    script = f"import sys\ntry:\n    {code}\nfinally:\n    print(*sys.modules)"
    result = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(result.stdout.split())


def test_starting_up_imports_nothing_heavy():
    heavy = {"numpy", "numba", "scipy", "sqlalchemy", "docker", "matplotlib"}
    assert not heavy & imported_by("import harness")
    assert not heavy & imported_by("from harness.cli import app; app(['--help'])")


def test_scoring_needs_no_workspace_docker_or_torch():
    modules = imported_by(
        "import harness; harness.score_map([[0, 1], [2, 3]], [(1, 1)], sigma_px=1)"
    )
    assert not {"torch", "docker", "sqlalchemy"} & modules


def test_importing_the_statistics_imports_no_scipy():
    assert "scipy" not in imported_by("import harness.stats.deltas, harness.stats.disclosure")


def test_tables_print_in_any_locale(bench, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    assert "───" in bench.spawn("dataset", "list").communicate()[0]


def test_every_public_name_exists():
    assert all(getattr(harness, name).__name__ == name for name in harness.__all__)


def test_lists_dictionaries_batches_and_tensors_agree():
    expected = harness.score_maps(list(MAPS), POINTS, sigma_px=4)
    tensor = torch.tensor(MAPS, requires_grad=True)[:, None]
    named = [dict(zip("abc", items, strict=True)) for items in (MAPS, POINTS)]
    for scores in (
        harness.score_maps(tensor, POINTS, sigma_px=4),
        harness.score_maps(*named, sigma_px=4),
        harness.Scorer(POINTS, [(60, 80)] * 3, 4).score(MAPS),
    ):
        np.testing.assert_equal(scores.per_image, expected.per_image)
    single = harness.score_map(MAPS[1], POINTS[1], sigma_px=4)
    assert single == {name: v[1] for name, v in expected.per_image.items() if name != "sauc"}
    summary = expected.summaries()["nss"]
    assert summary.ci_low < summary.mean == expected.means()["nss"] < summary.ci_high


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
@pytest.mark.parametrize("output", ["map", "log-density"])
def test_a_minibatch_gets_the_scores_of_the_whole_set(protocol, output):
    maps = MAPS if output == "map" else np.log(MAPS / MAPS.sum(axis=(1, 2), keepdims=True))
    named = dict(zip("abc", POINTS, strict=True)) | {"empty": []}
    scorer = harness.Scorer(named, dict.fromkeys(named, (60, 80)), 4)
    options = {"protocol": protocol, "output": output}
    whole = scorer.score(maps[[0, 1, 2, 0]], **options).per_image
    if output == "log-density":
        del whole["sauc"]
    for batch, images, order in (
        (maps[[2, 0]], ["c", "a"], [2, 0]),
        (torch.tensor(maps[[2, 0, 1]])[:, None], torch.tensor([2, 3, 1]), [2, 3, 1]),
        ({"a": maps[0], "b": maps[1]}, np.array(["b"]), [1]),
        (maps[[1]], list(torch.tensor([1])), [1]),
    ):
        scores = scorer.score(batch, images=images, **options)
        assert scores.images == [list(named)[index] for index in order]
        np.testing.assert_equal(scores.per_image, {name: v[order] for name, v in whole.items()})


def test_an_image_may_come_twice_in_a_minibatch_with_two_maps():
    scorer = harness.Scorer(POINTS, [(60, 80)] * 3, 4)
    expected = [scorer.score([values], images=[1]).means()["cc"] for values in MAPS]
    assert len(set(expected)) == 3
    assert scorer.score(MAPS, images=[1, "1", 1]).per_image["cc"].tolist() == expected


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"images": [0, 3]}, "no image 3. .* such as '0', or their indices from 0 to 2"),
        ({"images": [0, -1]}, "no image -1"),
        ({"images": ["0", "x"]}, "no image 'x'"),
        ({"images": np.array([True, False])}, "no image True"),
        ({"images": np.array([[0], [1]])}, r"no image \[0\]"),
        ({"images": "01"}, "is a list of names or indices"),
        ({"images": torch.tensor(1)}, r"such as \[1\]"),
        ({"images": [0]}, "2 maps for 1 images"),
        ({}, "name a minibatch's images with `images`"),
        ({"images": [0, 1], "output": "log-density", "metrics": ["sauc"]}, "all the images"),
    ],
)
def test_mistakes_in_a_minibatch_are_named(options, message):
    with pytest.raises(harness.HarnessError, match=message):
        harness.Scorer(POINTS, [(60, 80)] * 3, 4).score(MAPS[:2], **options)


def test_fixation_maps_score_as_the_centres_of_their_pixels():
    marked = np.random.default_rng(1).random(MAPS.shape) < 0.01
    centres = [np.argwhere(one)[:, ::-1] + 0.5 for one in marked]
    expected = harness.score_maps(MAPS, centres, sigma_px=4).per_image
    for fixations in (
        marked,
        marked * np.uint8(255),
        torch.tensor(marked, dtype=torch.bfloat16)[:, None],
        [np.asfortranarray(marked[0]), centres[1], marked[2, ..., None].tolist()],
    ):
        np.testing.assert_equal(harness.score_maps(MAPS, fixations, sigma_px=4).per_image, expected)
    marked[1] = False
    assert np.isnan(harness.score_maps(MAPS, marked, sigma_px=4).per_image["nss"][1])


def test_on_an_image_two_pixels_wide_only_a_boolean_array_is_a_map():
    def nss(fixations):
        return harness.score_map([[0, 1], [5, 3]], fixations, sigma_px=1)["nss"]

    assert nss([[0, 1], [0, 1]]) == nss([(0.5, 1.5)])
    assert nss([[False, True], [False, True]]) == nss([(1.5, 0.5), (1.5, 1.5)]) != nss([(0, 1)])


def test_a_bar_is_analysed_from_a_fixation_map_but_not_with_observers():
    bar = harness.Bar("chart", "a", base=(150, 170), tip=(150, 40), ruler=(30, 40))
    x, y = np.random.default_rng(0).normal(np.repeat(bar.landmarks, 40, axis=0), 6).astype(int).T
    marked = np.zeros((200, 200), bool)
    marked[y, x] = True
    spreads = harness.analyse_points(bar, marked, marked.shape, ppd=10).spreads_px
    assert spreads == pytest.approx([6, 6, 6], rel=0.3)
    with pytest.raises(harness.HarnessError, match="does not say who"):
        harness.analyse_points(bar, marked, marked.shape, 10, np.arange(marked.sum()))


def test_an_image_without_fixations_is_left_out():
    scores = harness.score_maps(MAPS, [POINTS[0], [], POINTS[2]], sigma_px=4)
    assert np.isnan(scores.per_image["nss"]).tolist() == [False, True, False]
    assert scores.means() == harness.score_maps(MAPS[::2], POINTS[::2], sigma_px=4).means()


def test_a_stray_fixation_is_dropped_and_counted():
    with pytest.warns(UserWarning, match="Dropped 1 fixations"):
        scores = harness.score_map(MAPS[0], [*POINTS[0], (-1, 5)], sigma_px=4)
    assert scores == harness.score_map(MAPS[0], POINTS[0], sigma_px=4)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fixations": [p[:, ::-1] for p in POINTS]}, "x and y swapped"),
        ({"fixations": [p / (80, 60) for p in POINTS]}, "fractions"),
        ({"fixations": [p.T for p in POINTS]}, "rows of x and y"),
        ({"fixations": MAPS}, "fixation map of the image 0 is not binary"),
        ({"fixations": np.where(MAPS > 0.99, np.nan, 0)}, "not binary"),
        ({"fixations": np.where(MAPS > 0.99, -1, 0)}, "not binary"),
        ({"fixations": MAPS.swapaxes(1, 2) > 0.99}, r"of the image's shape, \(60, 80\)"),
        ({"fixations": POINTS[:2]}, "3 maps for 2 images"),
        ({"maps": MAPS[:2]}, "no map"),
        ({"metrics": ["auc"]}, "mit protocol has no 'auc'"),
        ({"metrics": ["ig"]}, "log densities only"),
        ({"sigma_px": 0}, "above 0"),
        ({"protocol": "tubingen"}, "no protocol 'tubingen'. Use 'mit' or 'tuebingen'"),
        ({"output": "density"}, "no output 'density'. Use 'map' or 'log-density'"),
    ],
)
def test_mistakes_are_named(change, message):
    with pytest.raises(harness.HarnessError, match=message):
        harness.score_maps(**{"maps": MAPS, "fixations": POINTS, "sigma_px": 4} | change)


def test_scoring_needs_no_folder_that_can_be_written(tmp_path):
    """Files stand where numba would keep its cache, so not even root can write there."""
    package = shutil.copytree(
        Path(harness.__file__).parent,
        tmp_path / "harness",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for folder in [package, *package.rglob("*/")]:
        (folder / "__pycache__").touch()
    home = tmp_path / "home"
    home.touch()
    images, table = write_study(tmp_path, images=2)
    (tmp_path / "maps").mkdir()
    for path in images.iterdir():
        Image.open(path).getchannel(0).save(tmp_path / "maps" / path.name)
    score = ["score", "--stimuli", images, "--fixations", table, "--maps", "maps", "--ppd", "8"]
    command = [sys.executable, "-m", "harness", *score, "--metrics", "nss"]
    result = subprocess.run(
        command, cwd=tmp_path, env={"HOME": str(home)}, capture_output=True, check=True
    )
    assert b"NSS" in result.stdout
    assert result.stderr.count(b"Set NUMBA_CACHE_DIR") == 1
