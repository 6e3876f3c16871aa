"""Log densities and the reference rows."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter
from scipy.special import logsumexp
from scipy.stats import rankdata

from harness import HarnessError, score_map, score_maps
from harness.core.choices import Output, ProtocolName, Reference
from harness.core.fixations import Fixations
from harness.scoring.centre_prior import MIXING_WEIGHTS
from harness.scoring.density import density_at
from harness.scoring.kernels.ranks import Ranking
from harness.scoring.protocols import choose_metrics
from harness.scoring.references import score_reference
from harness.scoring.resolution import exponentials
from harness.scoring.truth import Part
from tests.scoring import oracles

SHAPE, SIGMA = (60, 80), 4


def viewed(count=12, shape=SHAPE, spread=3):
    """Each image has a spot of its own, near a place that all share."""
    random, images = np.random.default_rng(0), []
    for number in range(count):
        spot = random.normal((0.7, 0.4), 0.08) * shape[::-1]
        x, y = random.normal(spot, spread, (40, 2)).clip(0, np.array(shape[::-1]) - 0.01).T
        images.append(
            Fixations(str(number), shape, x, y, {"observer": np.repeat(list("abcde"), 8)})
        )
    return images


def points_of(images):
    return [np.column_stack([image.x, image.y]) for image in images]


def normalised(logits):
    return logits - logsumexp(logits)


def reference(row, images):
    metrics = choose_metrics(ProtocolName.MIT, Output.LOG_DENSITY)
    results = list(score_reference(row, Part(images, SIGMA), metrics))
    return {m.name: np.mean([result.values[m] for result in results]) for m in metrics}


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
@pytest.mark.parametrize("levels", [None, 5])
def test_each_metric_gets_the_map_that_is_best_for_it(protocol, levels):
    images, random = viewed(4), np.random.default_rng(1)
    logits = [30 * gaussian_filter(random.random(SHAPE), 3) for _ in images]
    logs = [normalised(np.round(one * levels) / levels if levels else one) for one in logits]
    points = points_of(images)
    ours = score_maps(
        logs, points, sigma_px=SIGMA, protocol=protocol, output="log-density"
    ).per_image

    def plain(saliency):
        return oracles.scores(
            protocol, saliency, points[0], [(p, SHAPE) for p in points[1:]], SIGMA
        )

    p = np.exp(logs[0])
    ratio = (logs[0] - np.log(np.exp(logs[1:]).mean(axis=0))).round(9)
    expected = plain(gaussian_filter(p, SIGMA))
    expected |= {
        name: value for name, value in plain(rankdata(p).reshape(SHAPE)).items() if "auc" in name
    }
    expected |= {"nss": plain(p)["nss"], "sauc": plain(rankdata(ratio).reshape(SHAPE))["sauc"]}
    prior = Part(images, SIGMA).prior.density(images[0])
    expected["ig"] = np.log2(p / prior).take(images[0].pixels()).mean()
    assert {name: values[0] for name, values in ours.items()} == pytest.approx(expected, abs=1e-5)


def test_a_density_that_ignores_the_image_has_no_shuffled_auc():
    images = viewed(5)
    same = [normalised(-np.hypot(*np.indices(SHAPE)) / 9)] * 5
    scores = score_maps(same, points_of(images), sigma_px=SIGMA, output="log-density")
    assert scores.per_image["sauc"] == pytest.approx(0.5)


def test_log_densities_of_several_sizes_are_scored():
    images = viewed(3) + viewed(2, (90, 70))
    logs = [
        normalised(np.log(oracles.density(p, i.shape, 6) + 1e-6))
        for p, i in zip(points_of(images), images, strict=True)
    ]
    assert (
        score_maps(logs, points_of(images), sigma_px=SIGMA, output="log-density").means()["ig"]
        > 0.5
    )


@pytest.mark.parametrize(
    ("saliency", "output", "message"),
    [
        (normalised(np.random.default_rng(0).random(SHAPE)), "map", "it is a log density"),
        (np.random.default_rng(0).random(SHAPE), "log-density", "sum to"),
        (normalised(np.zeros(SHAPE)) + 0.002, "log-density", "sum to 1.002"),
        (np.full(SHAPE, -np.inf), "log-density", "sum to 0"),
        (np.full(SHAPE, np.inf), "log-density", "NaN or plus infinity"),
        (np.full(SHAPE, np.nan), "log-density", "NaN or plus infinity"),
        (np.full(SHAPE, np.inf, "f4"), "log-density", "NaN or plus infinity"),
        (np.full(SHAPE, np.nan, "f4"), "log-density", "NaN or plus infinity"),
        (np.full(SHAPE, 255, "u1"), "log-density", "sum to"),
    ],
)
def test_maps_and_densities_are_not_taken_for_each_other(saliency, output, message):
    with pytest.raises(HarnessError, match=message):
        score_map(saliency, [(30, 30)], sigma_px=SIGMA, output=output)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
@pytest.mark.parametrize("impossible", [-np.inf, "nan_to_num", -1e30])
def test_an_impossible_pixel_changes_no_other(precision, impossible):
    images = viewed(4)
    logs = np.random.default_rng(0).random((4, *SHAPE))
    logs[:, 0, 0] = -np.inf
    logs = np.array([normalised(one) for one in logs], precision)
    written = np.nan_to_num(logs)
    if impossible != "nan_to_num":
        written[:, 0, 0] = impossible

    def means(maps):
        return score_maps(maps, points_of(images), sigma_px=SIGMA, output="log-density").means()

    assert means(written) == pytest.approx(means(np.maximum(logs, -700)), abs=1e-9)
    assert means(written)["ig"] < 0


def test_a_fixation_on_an_impossible_pixel_costs_a_thousand_bits():
    log = np.full(SHAPE, -np.inf)
    log[30, 40] = 0
    points = [[(40, 30)], [(10, 10)]]
    scores = score_maps([log, log], points, sigma_px=SIGMA, output="log-density")
    assert scores.per_image["ig"][0] > 0
    assert -1030 < scores.per_image["ig"][1] < -1000


@pytest.mark.parametrize(
    "spoil",
    [
        lambda log: log.repeat(2, 0).repeat(2, 1),
        lambda log: log.repeat(8, 0).repeat(8, 1),
        lambda log: log[::2, ::2],
        lambda log: (log.astype("f4").view("u4") & 0xFFFF0000).view("f4"),
        lambda log: log / np.log(2),
        lambda log: log / np.log(10),
        lambda log: np.where(log > log.min(), log, -np.inf),
    ],
    ids=["doubled", "enlarged", "shrunk", "bfloat16", "base 2", "base 10", "minus infinity"],
)
def test_an_undeclared_log_density_is_refused_whatever_its_sum(spoil):
    log = spoil(normalised(-np.hypot(*np.indices(SHAPE)) / 20))
    with pytest.raises(HarnessError, match="it is a log density"):
        score_map(log, [(10, 10)], sigma_px=SIGMA)


@pytest.mark.parametrize("shift", [-0.5, -1, -1000])
def test_a_plain_map_may_be_negative(shift):
    saliency = np.random.default_rng(0).random(SHAPE)
    shifted, plain = (score_map(s, [(9, 9)], sigma_px=SIGMA) for s in (saliency + shift, saliency))
    assert shifted["nss"] == pytest.approx(plain["nss"])


@given(st.integers(0, 2**32 - 1), st.sampled_from(["f4", "f8"]), st.sampled_from([2, 9, 10**9]))
def test_values_at_ranks_are_those_of_a_full_sort(seed, precision, levels):
    random = np.random.default_rng(seed)
    pixels = ((random.integers(levels, size=(59, 79)) / levels) ** 20).astype(precision)
    ranks = random.integers(pixels.size, size=11)
    ranking = Ranking(pixels, pixels.min(), pixels.max())
    found = ranking.at(ranks)
    ordered = np.sort(pixels, axis=None)
    assert found.values.tolist() == ordered[ranks].tolist()
    assert found.average_ranks.tolist() == (rankdata(ordered)[ranks] - 1).tolist()

    near = np.nextafter(found.values, [[0], [1]]).clip(pixels.min(), pixels.max())
    thresholds = np.union1d(found.values, near)
    counted = ranking.tally(thresholds)
    assert counted.below(thresholds).tolist() == ordered.searchsorted(thresholds).tolist()
    assert (
        counted.at_most(thresholds).tolist() == ordered.searchsorted(thresholds, "right").tolist()
    )


def test_single_precision_exponentials_are_precise_and_keep_neighbouring_values_apart():
    logs = np.linspace(-60, 0, 100_001, dtype=np.float32)[None]
    np.testing.assert_allclose(exponentials(logs), np.exp(logs, dtype=float), rtol=2e-7)
    usual = logs[:, logs[0] < -4].copy()
    assert (exponentials(np.nextafter(usual, 0)) > exponentials(usual)).all()


def test_the_number_of_threads_changes_no_score():
    images, random = viewed(12), np.random.default_rng(0)
    logs = [normalised(9 * random.random(SHAPE)) for _ in images]
    score = partial(score_maps, logs, points_of(images), sigma_px=SIGMA, output="log-density")
    one, several = (score(metrics=["sauc"], jobs=jobs).per_image["sauc"] for jobs in (1, 6))
    assert one.tolist() == several.tolist()


@pytest.mark.parametrize("sigma", [0.5, 4, 70])
def test_the_density_at_some_points_is_that_of_the_whole_image(sigma):
    known, wanted = viewed(2, spread=25)
    whole = oracles.density(points_of([known])[0], SHAPE, sigma)
    expected = (whole / whole.sum()).take(wanted.pixels())
    np.testing.assert_allclose(density_at(known, wanted, sigma), expected, rtol=1e-5)


def test_the_centre_prior_scores_as_the_same_density_from_a_model():
    images = viewed(spread=15)
    logs = [np.log(Part(images, SIGMA).prior.density(image)) for image in images]
    handed_in = score_maps(logs, points_of(images), sigma_px=SIGMA, output="log-density").means()
    assert reference(Reference.CENTRE_PRIOR, images) == pytest.approx(
        handed_in | {"sauc": 0.5}, abs=1e-5
    )


def test_humans_score_as_the_same_density_from_a_model():
    """With two observers who agree exactly, each split predicts from the same fixations."""
    images = []
    for image in viewed(40, spread=12):
        who = {"observer": np.repeat(["a", "b"], len(image))}
        images.append(Fixations(image.image, SHAPE, np.tile(image.x, 2), np.tile(image.y, 2), who))
    part, least_weight = Part(images, SIGMA), MIXING_WEIGHTS[0]
    logs = []
    for image, points in zip(images, points_of(images), strict=True):
        density = oracles.density(points, SHAPE, SIGMA)
        from_prior = least_weight * part.prior.density(image)
        logs.append(np.log((1 - least_weight) * density / density.sum() + from_prior))
    handed_in = score_maps(logs, points_of(images), sigma_px=SIGMA, output="log-density").means()
    assert reference(Reference.HUMANS, images) == pytest.approx(handed_in, abs=1e-4)


def test_the_reference_rows_stand_in_order():
    images = viewed()
    chance, prior, humans = (reference(row, images) for row in Reference)
    assert [chance[m] for m in ("auc_judd", "auc_borji", "sauc", "nss", "cc")] == [
        0.5,
        0.5,
        0.5,
        0,
        0,
    ]
    assert prior["ig"] == pytest.approx(0, abs=1e-9)
    for metric in ("auc_judd", "nss", "cc", "sim", "ig"):
        assert chance[metric] < prior[metric] < humans[metric]
    for metric in ("kl", "emd"):
        assert chance[metric] > prior[metric] > humans[metric]


def test_the_centre_prior_leaves_its_own_image_out():
    images = viewed()
    odd = Fixations("odd", SHAPE, np.full(500, 3.0), np.full(500, 55.0))
    density = Part([*images, odd], SIGMA).prior.density(odd)
    assert density.sum() == pytest.approx(1)
    assert density[55, 3] < 1 / density.size
    assert np.unravel_index(density.argmax(), SHAPE) == pytest.approx((24, 56), abs=6)


def test_nobody_is_predicted_from_their_own_fixations():
    random, who = np.random.default_rng(0), np.repeat(list("abcd"), 10)
    corners = np.repeat([(10, 10), (70, 10), (10, 50), (70, 50)], 10, axis=0)
    images = [Fixations("0", SHAPE, *random.normal(corners, 1).T, {"observer": who})]
    humans = reference(Reference.HUMANS, images)
    assert humans["nss"] <= 0
    assert humans["cc"] <= 0
