"""These tests check that a `BarAnalysis` offers every result, and that the manual lists them."""

import dataclasses
import math
import re
from pathlib import Path

import numpy as np
import pytest

from harness import Bar, BarAnalysis, HarnessError, analyse_points
from harness.core.fixations import Fixations
from harness.reports.bars import bars_report
from harness.triangles.analysis import analyse_bar

SHAPE, PPD = (600, 800), 30
BAR = Bar("chart", "a", (500, 500), (500, 200), (100, 200), units_per_px=0.1, value=30)
POINTS = np.random.default_rng(0).normal(np.repeat(BAR.landmarks, 60, axis=0), 20)
OBSERVERS = np.arange(len(POINTS)) % 4
MANUAL = Path(__file__).resolve().parents[2] / "docs/python.md"


def analyse_with_answers(answers):
    details = {
        "observer": OBSERVERS.astype(str),
        "answer": answers,
        "correct": 1.0 * (answers == 30),
    }
    fixations = Fixations("chart", SHAPE, POINTS[:, 0], POINTS[:, 1], details)
    return analyse_bar(BAR, fixations, PPD, resamples=20)


@pytest.fixture(scope="module")
def analysis():
    """Return the analysis of four observers who answered 30, 30, 29 and 35."""
    return analyse_with_answers(np.array([30.0, 30, 29, 35])[OBSERVERS])


def test_the_manual_lists_exactly_the_public_attributes(analysis):
    section = MANUAL.read_text().partition("### Attributes of a BarAnalysis")[2].split("\n#")[0]
    documented = set(re.findall(r"^\| `(\w+)` \|", section, re.M))
    assert documented == {name for name in dir(analysis) if not name.startswith("_")}


def test_derived_results_follow_their_definitions(analysis):
    base, tip, _ = analysis.spreads_px
    errors = np.array(analysis.errors)
    assert analysis.lambda_ == pytest.approx(300**2 / (base**2 + tip**2))
    slope = math.tan(math.radians(analysis.ruler_angle_deg))
    assert 400 * slope == pytest.approx(analysis.errors.ruler_error_px)
    assert analysis.error_shares == pytest.approx(errors / 300)
    assert analysis.error_units == pytest.approx(errors / 10)
    for name in ("bias", "error", "ruler_error"):
        bounds = np.array(analysis.intervals[f"{name}_px"])
        assert analysis.share_intervals[f"{name}_share"] == pytest.approx(bounds / 300)
        assert analysis.unit_intervals[f"{name}_units"] == pytest.approx(bounds / 10)
    assert analysis.errors_over_pairs.error_px == pytest.approx(analysis.errors.error_px, rel=0.15)
    assert analysis.triangle_shape.bookstein_v_mean == pytest.approx(400 / 300, rel=0.05)
    assert analysis.answers == (4, 1, 1.5, 0.5)


def test_the_report_holds_the_values_of_the_analysis(analysis):
    expected = {
        "image": "chart",
        "bar": "a",
        "fixations": 180,
        "length_px": 300,
        "ruler_distance_px": 400,
        "too_short": False,
        "without_cluster": "",
        "why_no_cluster": "",
        "lambda": analysis.lambda_,
        "ruler_angle_deg": analysis.ruler_angle_deg,
        "pairs_bias_px": analysis.errors_over_pairs.bias_px,
        "pairs_error_px": analysis.errors_over_pairs.error_px,
    }
    for name in ("errors", "error_shares", "error_units", "answers", "pattern", "triangle_shape"):
        expected |= getattr(analysis, name)._asdict()
    intervals = analysis.intervals | analysis.share_intervals | analysis.unit_intervals
    for name, (low, high) in intervals.items():
        expected |= {f"{name}_low": low, f"{name}_high": high}
    for index, landmark in enumerate(("base", "tip", "ruler")):
        expected[f"sigma_{landmark}_px"] = analysis.spreads_px[index]
        expected[f"aligned_sigma_{landmark}_px"] = analysis.aligned_spreads_px[index]
    for ring, intensity in enumerate(analysis.intensity_by_distance, 1):
        expected[f"intensity_to_{ring / 2:g}_deg"] = intensity

    report = bars_report([analysis])
    [record] = report.records()
    assert dict(zip(report.fields, record, strict=True)) == expected


def test_results_without_their_data_are_nan_or_empty():
    bar = dataclasses.replace(BAR, units_per_px=None)
    without_base = analyse_points(bar, POINTS[60:], SHAPE, PPD)
    assert isinstance(without_base, BarAnalysis)
    assert without_base.without_cluster == ["base"]
    assert without_base.ruler_angle_deg > 0
    assert without_base.share_intervals == without_base.unit_intervals == {}
    assert without_base.answers.trials == 0
    missing = [
        without_base.lambda_,
        without_base.error_shares.error_share,
        without_base.triangle_shape.bookstein_u_mean,
        without_base.answers.observed_error_units,
        *without_base.error_units,
        *without_base.errors_over_pairs,
    ]
    assert np.isnan(missing).all()


def test_two_answers_in_one_trial_are_refused():
    analysis = analyse_with_answers(np.arange(len(POINTS), dtype=float))
    with pytest.raises(HarnessError, match="two values of answer"):
        bars_report([analysis])
