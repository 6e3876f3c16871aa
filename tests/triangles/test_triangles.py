"""These tests check the Rice model, clusters and point patterns against known values."""

import math

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.spatial import KDTree

from harness import Bar, analyse_points, edge_errors, map_errors
from harness.triangles import likelihood, mixture, patterns, rice, shape
from harness.triangles.maps import BarPrediction, agreement, map_spreads
from harness.triangles.window import Window

SHAPE, PPD = (800, 1000), 30
BAR = Bar("chart", "a", (600, 650), (600, 250), (150, 250))


@pytest.mark.parametrize(
    ("length", "sigma", "bias", "error"),
    [
        (0, 1, 1.25331414, 1.25331414),
        (1, 1, 0.548572461, 0.736079901),
        (1, 5, 5.32908025, 5.34207308),
        (5, 1, 0.101069639, 0.793682252),
        (100, 10, 0.501269367, 7.9687505),
        (300, 1, 0.0016666713, 0.797883453),
        (1000, 0.1, 5.00000001e-6, 0.079788456),
    ],
)
def test_values_from_30_digit_arithmetic(length, sigma, bias, error):
    assert rice.bias(length, sigma) == pytest.approx(bias, rel=1e-7)
    assert rice.expected_error(length, sigma) == pytest.approx(error, rel=1e-7)


@pytest.mark.parametrize("length", [5, 30, 300])
def test_closed_forms_agree_with_simulation(length):
    random = np.random.default_rng(0)
    base, tip, ruler = (random.normal(0, sigma, (1_000_000, 2)) for sigma in (8, 15, 11))
    excess = np.linalg.norm(tip + (0, length) - base, axis=1) - length
    simulated = excess.mean(), np.abs(excess).mean(), np.abs(tip - ruler)[:, 1].mean()
    assert edge_errors(length, 8, 15, 11) == pytest.approx(simulated, abs=0.06)


def simulated_fixations(bar, spreads, seed, each=300):
    """Return three clusters and 30% stray fixations, without those that fall off the image."""
    random = np.random.default_rng(seed)
    clusters = [random.normal(z, s, (each, 2)) for z, s in zip(bar.landmarks, spreads, strict=True)]
    points = np.vstack([*clusters, random.uniform(0, SHAPE[::-1], (round(each * 9 / 7), 2))])
    return points[((points >= 0) & (points < SHAPE[::-1])).all(axis=1)]


@pytest.mark.parametrize(
    "bar",
    [
        BAR,
        Bar("chart", "lambda 2", (600, 445), (600, 400), (150, 400)),
        Bar("chart", "at the edge", (990, 795), (990, 8), (4, 8)),
    ],
    ids=lambda bar: bar.name,
)
def test_spreads_are_recovered(bar):
    truth = np.array([25, 20, 15])
    samples = [simulated_fixations(bar, truth, seed) for seed in range(9)]
    found = [analyse_points(bar, points, SHAPE, PPD).spreads_px for points in samples]
    assert np.median(found, axis=0) == pytest.approx(truth, rel=0.1)


def test_a_short_bar_is_flagged():
    short = Bar("chart", "a", (600, 445), (600, 400), (150, 400))
    for bar in (short, BAR):
        analysis = analyse_points(bar, simulated_fixations(bar, [20] * 3, 0), SHAPE, PPD)
        assert analysis.too_short == (bar is short)


def test_uniform_points_and_flat_maps_have_no_cluster():
    for seed in range(5):
        points = np.random.default_rng(seed).uniform(0, SHAPE[::-1], (2000, 2))
        analysis = analyse_points(BAR, points, SHAPE, PPD)
        assert analysis.without_cluster == ["base", "tip", "ruler"]
        assert np.isnan(analysis.errors).all()
    for flat in (np.ones(SHAPE), np.zeros(SHAPE), np.random.default_rng(0).random(SHAPE)):
        assert np.isnan(map_errors(flat, BAR, PPD)).all()


def test_the_ruler_error_needs_no_cluster_at_the_base():
    points = simulated_fixations(BAR, [1e4, 20, 15], 0)
    errors = analyse_points(BAR, points, SHAPE, PPD).errors
    assert math.isnan(errors.error_px)
    assert errors.ruler_error_px == pytest.approx(math.sqrt(2 / math.pi) * 25, rel=0.1)


def test_intervals_are_over_observers_and_offsets_can_be_removed():
    random = np.random.default_rng(0)
    observers = np.repeat(np.arange(30), 30)
    points = random.normal(np.tile(BAR.landmarks, (300, 1)), 12)
    offsets = random.normal(0, 20, (30, 2))
    analysis = analyse_points(BAR, points + offsets[observers], SHAPE, PPD, observers)
    assert analysis.aligned_spreads_px == pytest.approx([12] * 3, rel=0.1)
    low, high = analysis.intervals["sigma_tip_px"]
    assert low < math.hypot(12, 20) < high
    width_if_fixations_were_independent = 2 * 1.96 * 23 / math.sqrt(4 * 300)
    assert high - low > 2 * width_if_fixations_were_independent


def test_a_map_is_read_as_an_intensity():
    peaks = np.zeros(SHAPE)
    peaks[tuple(BAR.landmarks[:, ::-1].astype(int).T)] = 1
    spreads = map_spreads(gaussian_filter(peaks, 22) + 2e-6, BAR, PPD)
    assert spreads.px == pytest.approx(22, rel=0.02)
    assert spreads.why_no_cluster == {}


@pytest.mark.parametrize(
    ("points", "reason"),
    [
        (np.full((5, 2), 900.0) - (0, 200), "no fixation lies within 4 degrees"),
        (simulated_fixations(BAR, [1e4, 20, 15], 0), "do not stand out from the others (p = "),
        (
            np.random.default_rng(0).normal(BAR.base, 95, (9000, 2)).clip(0, 799),
            "3 degrees (90 px)",
        ),
    ],
    ids=["far away", "too weak", "too wide"],
)
def test_a_landmark_without_a_cluster_says_why(points, reason):
    analysis = analyse_points(BAR, points, SHAPE, PPD)
    assert reason in analysis.why_no_cluster["base"]
    assert reason in repr(analysis.errors)
    assert len(analysis.why_no_cluster) == np.isnan(analysis.spreads_px).sum()


def test_a_map_without_a_cluster_says_why():
    peaks = np.zeros(SHAPE)
    assert "no mass within 4 degrees" in map_errors(peaks, BAR, PPD).why_no_cluster["tip"]
    peaks[tuple(BAR.landmarks[:, ::-1].astype(int).T)] = 0.04, 0.48, 0.48
    errors = map_errors(gaussian_filter(peaks, 22), BAR, PPD)
    assert list(errors.why_no_cluster) == ["base"]
    assert "only 4.0% of the map's mass" in errors.why_no_cluster["base"]
    assert np.isnan(errors).tolist() == [True, True, False]


def window_and_counts(spreads, each):
    window = Window(BAR, SHAPE, PPD)
    return window, window.count_points(window.cells_of(simulated_fixations(BAR, spreads, 0, each)))


def test_the_derivatives_of_the_loss_agree_with_finite_differences():
    window, counts = window_and_counts([25, 60, 15], each=300)
    indices = np.flatnonzero(counts)
    cells = likelihood.select_cells(window, indices)
    weights = np.tile(counts.ravel()[indices] / counts.sum(), (7, 1))
    parameters = np.tile([3.0, 4.2, 2.5, 0.2, 0.3, 0.15, 0.4], (7, 1))
    step = 1e-6 * np.eye(7)
    (_, gradients, hessians), above, below = (
        likelihood.derivatives_of_each(parameters + shift, cells, weights)
        for shift in (0, step, -step)
    )
    assert gradients[0] == pytest.approx((above[0] - below[0]) / 2e-6, abs=1e-6)
    assert hessians[0] == pytest.approx((above[1] - below[1]) / 2e-6, abs=1e-6)


@pytest.mark.parametrize(("spreads", "each"), [([25, 20, 15], 300), ([70, 20, 50], 40)])
def test_resamples_get_the_spreads_of_an_ordinary_fit(spreads, each):
    window, counts = window_and_counts(spreads, each)
    fitted = mixture.fit(window, counts)
    indices = np.flatnonzero(counts)
    resamples = np.random.default_rng(0).poisson(counts, (20, *counts.shape)).astype(float)
    resamples[0] = 0
    weights = np.ascontiguousarray(resamples.reshape(20, -1)[:, indices])
    together = mixture.refit_each(window, indices, weights, fitted, np.ones(3, bool))
    one_by_one = [mixture.refit(window, resample, fitted).spreads for resample in resamples]
    assert together == pytest.approx(np.array(one_by_one), rel=1e-3)


@pytest.mark.parametrize("count", [2, 3, 500])
def test_the_mean_neighbour_distance_equals_a_trees(count):
    points = np.random.default_rng(count).uniform(0, (30, 900), (count, 2)).round()
    distances, _ = KDTree(points).query(points, k=2)
    assert patterns._mean_neighbour_distance(points) == pytest.approx(distances[:, 1].mean())


def test_leaving_out_hard_bars_never_helps():
    human = [edge_errors(400, s, s, s) for s in (15, 20, 30, 40)]
    none, far_off = edge_errors(400, *[math.nan] * 3), edge_errors(400, 85, 85, 85)
    answering, skipping = (
        agreement([*map(BarPrediction, [BAR] * 4, [*human[:2], hard, hard], human)], PPD)
        for hard in (far_off, none)
    )
    for complete, partial in zip(answering, skipping, strict=True):
        assert (complete.found_share, partial.found_share) == (1, 0.5)
        assert complete.gap_px < partial.gap_px


@pytest.mark.slow
def test_the_randomness_test_rejects_5_percent_of_random_patterns():
    def p_of(points):
        return patterns._randomness_p(points, np.array(SHAPE[::-1], float))

    random = np.random.default_rng(1)
    p = [p_of(random.uniform(0, SHAPE[::-1], (random.integers(15, 45), 2))) for _ in range(400)]
    assert np.mean(np.array(p) <= 0.05) == pytest.approx(0.05, abs=0.025)
    assert p_of(simulated_fixations(BAR, [20] * 3, 0, each=40)) <= 0.01


def test_distances_and_intensities_are_corrected_for_the_edge():
    random = np.random.default_rng(0)
    samples = [random.uniform(0, SHAPE[::-1], (150, 2)) for _ in range(25)]
    found = [patterns.point_pattern(points, SHAPE, BAR.tip, PPD) for points in samples]
    expected = 1 / (2 * math.sqrt(150 / 800_000))
    assert np.mean(found, axis=0)[1:4] == pytest.approx(expected, rel=0.025)
    dense = random.uniform(0, SHAPE[::-1], (3_000_000, 2))
    rings = patterns.intensity_by_distance(dense, SHAPE, (10, 10), PPD)
    assert rings == pytest.approx(3e6 / 800_000 * PPD**2, rel=0.06)


def test_pairs_give_what_all_triangles_would():
    random = np.random.default_rng(0)
    base, tip = (random.normal(z, 20, (count, 2)) for z, count in ((BAR.base, 7), (BAR.tip, 9)))
    excess = np.array([math.dist(a, b) - 400 for a in base for b in tip])
    assert shape.errors_over_pairs(base, tip, 400) == pytest.approx(
        (excess.mean(), abs(excess).mean())
    )


def test_bookstein_shape_ignores_place_size_and_rotation():
    assert shape.bookstein(BAR.landmarks) == pytest.approx(0.5 + 1.125j)
    turned = BAR.landmarks @ np.array([[0.6, 0.8], [-0.8, 0.6]]) * 3 + 17
    assert shape.bookstein(turned) == pytest.approx(0.5 + 1.125j)
    assert shape.centroid_size(np.array([[0.0, 0], [3, 0], [0, 3]])) == pytest.approx(12**0.5)
