"""These tests cover `harness readings`, on simulated readers whose errors follow a known law."""

import itertools
import math
from pathlib import Path

import numpy as np
import pytest

from harness import Bar, edge_errors, expected_errors, shortest_bar
from harness.core.readings import Readings
from harness.triangles.validation import validate

HEADER = "reader,base_x,base_y,tip_x,tip_y,units_per_px,value,answer,position\n"
# Six readers each read a bar of 100 px too long by 2 px, and one of 200 px too short by 6 px.
ROWS = "".join(f"{n},9,300,9,200,0.5,50,51,1\n{n},9,300,209,300,0.5,100,97,2\n" for n in "abcdef")


def simulated(excess_of, readers=30, each=60):
    random = np.random.default_rng(0)
    reader = np.repeat(np.arange(readers), each).astype(str)
    lengths = random.choice([2.0, 5, 20, 60, 150, 300], len(reader))
    units_per_px = random.choice([0.1, 0.4], len(reader))
    return Readings(reader, lengths, excess_of(random, lengths, units_per_px), units_per_px)


def triangle_law(random, lengths, _):
    along, across = random.normal(0, math.sqrt(2) * 15, (2, len(lengths)))
    return np.hypot(lengths + along, across) - lengths


def test_readers_who_follow_the_model_bear_it_out():
    validation = validate(simulated(triangle_law), resamples=100)
    triangle = validation.scores[0]
    assert triangle.parameter.low < 15 < triangle.parameter.high
    assert triangle.gain_px.low > 0
    for group in validation.groups:
        assert group.observed_bias_px.value == pytest.approx(group.predicted_bias_px, abs=2)
        assert group.observed_error_px.value == pytest.approx(group.predicted_error_px, abs=2)


def test_readers_with_a_constant_error_refute_it():
    in_px = simulated(lambda random, lengths, _: random.normal(0, 10, len(lengths)))
    triangle, constant, in_units = validate(in_px, resamples=100).scores
    assert constant.parameter.value == pytest.approx(10 * math.sqrt(2 / math.pi), rel=0.05)
    assert max(triangle.gain_px.high, in_units.gain_px.high) < 0
    by_scale = simulated(lambda random, _, units_per_px: random.normal(0, 2 / units_per_px))
    assert validate(by_scale, resamples=100).scores[2].gain_px.low > 0


def test_the_score_is_that_of_all_splits_of_the_readers():
    readings = simulated(triangle_law, readers=6, each=5)
    errors = np.abs(readings.excess_px).reshape(6, 5)
    squared_misses = [
        (np.delete(errors, half, axis=0) - errors[list(half)].mean()) ** 2
        for half in itertools.combinations(range(6), 3)
    ]
    constant = validate(readings, resamples=0).scores[1]
    assert constant.rms_px.value == pytest.approx(np.mean(squared_misses) ** 0.5, rel=0.003)
    assert math.isnan(constant.rms_px.low)


def test_more_answers_by_the_same_readers_do_not_narrow_the_intervals():
    once = simulated(triangle_law, readers=8, each=10)
    repeated = Readings(*(np.tile(column, 5) for column in once))
    first, second = (validate(readings, resamples=50).scores[0] for readings in (once, repeated))
    assert np.array(first[1:]) == pytest.approx(np.array(second[1:]))


def values_of(cli, *arguments):
    rows = cli.rows("readings", *arguments)
    return {(row["subject"], row["result"]): float(row["value"]) for row in rows}


def test_the_command_reads_bars_in_any_direction(cli):
    negative = "a,9,300,9,400,0.5,-50,-51,1\n"
    Path("r.csv").write_text(HEADER + ROWS + negative + "a,,,,,,,,1\na,9,300,9,1,1,299,9,3\n")
    arguments = ("r.csv", "--resamples", 5, "--leave-out", "position=3")
    values = values_of(cli, *arguments)
    assert values["all", "readings"] == 13
    assert values["100 to 100 px", "observed_bias_px"] == 2
    assert values["shortest minus longest", "observed_error_px"] == -4
    result = cli("readings", *arguments)
    assert "-6.0 [-6.0, -6.0]" in result.out
    assert "without an answer were left out: 1" in result.err


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS + ",9,300,9,200,0.5,50,51,1", (), "line 14: reader is empty"),
        (ROWS + "a,9,300,9,200,0.5,,51,1", (), "line 14: value is empty"),
        (ROWS + "a,9,300,9,200,0,50,51,1", (), "line 14: units_per_px must be above 0"),
        (ROWS + "a,9,300,9,300,1,50,51,1", (), "line 14: the base and the tip coincide"),
        (ROWS + "a,9,300,9,1e300,1,50,51,1", (), "line 14: the bar is over 20,000 pixels long"),
        (ROWS + "a,9,300,9,200,1,50,1e300,1", (), "line 14: the answer is over 20,000 pixels off"),
        (ROWS.replace("f,", "e,"), (), "at least 6 readers, and there are 5"),
        ("", (), "at least 6 readers, and there are 0"),
        (ROWS.replace(",51,", ",50,").replace(",97,", ",100,"), (), "no error to predict"),
        (ROWS, ("--leave-out", "position=1"), "All the bars have one length"),
        (ROWS, ("--leave-out", "position=7"), "has the position '7'. That column holds 1"),
        (ROWS, ("--leave-out", "position"), "takes COLUMN=VALUE"),
        (ROWS, ("--leave-out", "trial=1"), "no header row with reader,"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) and "\n" not in value else "",
)
def test_mistakes_are_explained(cli, rows, options, message):
    Path("r.csv").write_text(HEADER + rows)
    assert message in cli.error("readings", "r.csv", *options)


def test_the_default_spread_is_the_one_that_fits_the_published_readings(cli, shared):
    file = shared / "data/bar-readings/readings.csv"
    values = values_of(cli, file, "--leave-out", "position=1", "--resamples", 0)
    assert (values["all", "readers"], values["all", "readings"]) == (21, 252)
    spread = round(values["triangle", "parameter"], 1)
    bar = Bar("chart", "a", (200, 260), (200, 100), (40, 100), units_per_px=1)
    assert expected_errors([bar]) == expected_errors([bar], sigma_px=spread)


def test_the_shortest_bar_and_the_expected_errors_share_their_default_spread():
    length = shortest_bar()
    [errors] = expected_errors([Bar("chart", "a", (200, length), (200, 0), (40, 0))])
    assert errors.error_share == pytest.approx(0.05)
    assert errors.error_px == edge_errors(length, 12.5, 12.5, 12.5).error_px
