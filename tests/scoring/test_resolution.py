"""A log density may have the model's own resolution."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import zoom
from scipy.special import log_softmax

from harness import HarnessError, Scorer
from harness.core.choices import Output
from harness.scoring.scorer import at_image_size, intensity
from tests import helpers
from tests.helpers import PROCESS, mean_nss, predicted_maps, write_maps, write_model

SHAPE = (61, 83)
LOG = Output.LOG_DENSITY
COARSE_MODEL = """
red = image[::4, ::4, 0] + 1.0
return np.log(red / red.sum())
"""


def random_logs(shape, seed=0):
    return log_softmax(np.random.default_rng(seed).normal(0, 2, shape))


def enlarged(logs, shape):
    factors = np.divide(shape, logs.shape)
    return log_softmax(zoom(logs, factors, order=1, mode="nearest", grid_mode=True))


def scorer(count=3):
    points = np.random.default_rng(0).uniform(0, SHAPE[::-1], (count, 30, 2))
    return Scorer(list(points), [SHAPE] * count, sigma_px=3)


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
@pytest.mark.parametrize("shape", [(8, 11), (30, 41), (61, 82)])
def test_a_small_density_scores_as_its_enlargement(shape, protocol):
    small = [random_logs(shape, seed) for seed in range(3)]
    scores = scorer().score(small, output=LOG, protocol=protocol)
    large = [enlarged(logs, SHAPE) for logs in small]
    expected = scorer().score(large, output=LOG, protocol=protocol)
    assert scores.means() == pytest.approx(expected.means(), abs=2e-4)
    assert scores.resized == 0
    expected_intensity = intensity(large[0], SHAPE, LOG, 3)
    assert intensity(small[0], SHAPE, LOG, 3) == pytest.approx(expected_intensity, rel=1e-5)


def test_the_enlargement_is_that_of_torch():
    torch = pytest.importorskip("torch")
    logs = random_logs((8, 11))
    theirs = torch.nn.functional.interpolate(torch.tensor(logs)[None, None], SHAPE, mode="bilinear")
    assert at_image_size(logs, SHAPE, LOG) == pytest.approx(log_softmax(theirs[0, 0]), abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (8, 11), (183, 250)])
def test_a_uniform_density_of_any_size_scores_as_chance(shape):
    means = scorer().score([log_softmax(np.zeros(shape))] * 3, output=LOG).means()
    assert [means[name] for name in ("auc_judd", "sauc", "nss", "cc")] == [0.5, 0.5, 0, 0]


@pytest.mark.parametrize("impossible", [-np.inf, -1e30, np.finfo(float).min])
def test_an_impossible_cell_covers_its_own_pixels_and_no_others(impossible):
    is_possible = np.random.default_rng(0).random((6, 8)) < 0.3
    logs = np.where(is_possible, -np.log(is_possible.sum()), impossible)
    expected = np.kron(is_possible, np.ones((4, 4)))
    assert np.exp(at_image_size(logs, (24, 32), LOG)) == pytest.approx(expected / expected.sum())


def test_shrinking_keeps_the_mass_of_a_narrow_peak():
    probabilities = np.full((240, 320), 0.5 / (240 * 320))
    probabilities[80, 80] += 0.5
    shrunk = np.exp(at_image_size(np.log(probabilities), (30, 40), LOG))
    assert shrunk.sum() == pytest.approx(1)
    assert shrunk[9:11, 9:11].sum() == pytest.approx(0.5, abs=0.002)


@pytest.mark.parametrize(
    ("logs", "message"),
    [
        (random_logs(SHAPE)[::2, ::2], r"sum to 0\.2"),
        (np.full((8, 11), np.nan), "NaN"),
        (np.full((8, 11), -np.inf), "sum to 0"),
        (random_logs((22, 16)), "transposed"),
        (random_logs((16, 16)), "--stretch"),
    ],
)
def test_mistakes_are_caught_at_the_size_of_the_density(logs, message):
    with pytest.raises(HarnessError, match=message):
        scorer(1).score([logs], output=LOG)


def test_a_density_is_stretched_on_request_even_if_one_side_must_shrink():
    columns = random_logs((1, 16))
    square = np.repeat(columns, 100, axis=0) - np.log(100)
    scores = scorer(1).score([square], output=LOG, metrics=["nss", "cc"], stretch=True)
    expected = scorer(1).score([enlarged(columns, SHAPE)], output=LOG, metrics=["nss", "cc"])
    assert scores.means() == pytest.approx(expected.means(), abs=1e-5)


def test_stretched_densities_can_be_scored_again_without_the_option(bench):
    square = write_maps(bench, Path("square"), lambda red: log_softmax(red[::2, ::3] / 50))
    submit = ("submit", "square", "--maps", square, "--output", "log-density")
    assert "--stretch" in bench.error(*submit)
    bench(*submit, "--stretch")
    nss = mean_nss(bench, "square")
    assert nss > 1
    bench("dataset", "add", "scenes", "--ppd", 9)
    assert mean_nss(bench, "square") == nss


@pytest.mark.slow
def test_a_coarse_model_is_stored_small_and_shown_at_the_size_of_its_images(bench):
    model = write_model("coarse", COARSE_MODEL, 'output = "log-density"')
    assert {row["remark"] for row in bench.rows("check", model, *PROCESS)} == {""}

    bench("dataset", "add", "scenes", "--show-pictures")
    for part in ("open", "held-out"):
        result = bench("submit", model, *PROCESS, "--dataset", "scenes", "--part", part)
        assert "Resized" not in result.err
    assert mean_nss(bench, "coarse") > 1
    assert {np.load(path).shape for path in bench.home.glob("runs/*/maps/*")} == {(16, 24)}

    bench("site")
    pictures = Path().rglob("*+coarse.jpg")
    assert {Image.open(path).size[::-1] for path in pictures} == {helpers.SHAPE}

    images, _ = helpers.write_study(Path("own"), images=1)
    (logs,) = predicted_maps(bench, model, images).values()
    assert logs.shape == helpers.SHAPE
    assert np.exp(logs).sum() == pytest.approx(1, abs=1e-5)
