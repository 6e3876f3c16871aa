"""These tests cover `harness triangles`, its leaderboard and the functions for chart designers."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from harness import HarnessError, bars_from_matplotlib, edge_errors, expected_errors, shortest_bar
from harness.core.choices import Format
from harness.datasets.demo import reader_spread_px
from harness.scoring.truth import GroundTruth, Part
from harness.store.details import load_scored_images
from harness.store.opening import stored_parts
from harness.store.part_files import load_landmarks
from harness.store.workspace import Workspace

HEADER = "image,bar,base_x,base_y,tip_x,tip_y,ruler_x,ruler_y,units_per_px,value\n"
LANDMARKS = (
    HEADER + "chart,a,300,500,300,200,50,200,0.1,30\nchart,b,600,500,600,100,50,100,0.1,40\n"
)
FILES = ("--stimuli", "images", "--fixations", "fixations.csv", "--landmarks", "landmarks.csv")
TRIANGLES = ("triangles", *FILES, "--ppd", 25)


@pytest.fixture
def two_bars(cli):
    """Write the files of two bars, read with spreads of 10 and 20 and answers 1 and 2 too high."""
    Path("images").mkdir()
    Image.new("RGB", (800, 600), "white").save("images/chart.png")
    Path("landmarks.csv").write_text(LANDMARKS)
    random, lines = np.random.default_rng(0), ["image,observer,bar,trial,answer,x,y"]
    for bar, x, top, spread, answer in (("a", 300, 200, 10, 31), ("b", 600, 100, 20, 42)):
        for observer in range(20):
            for point in random.normal([(x, 500), (x, top), (50, top)] * 10, spread).clip(1):
                lines.append(f"chart,{observer},{bar},1,{answer},{point[0]:.1f},{point[1]:.1f}")
    Path("fixations.csv").write_text("\n".join(lines))
    return cli


def test_each_bars_errors_are_shown_beside_the_observed_ones(two_bars):
    rows = json.loads(two_bars(*TRIANGLES, "--figures", "figures", "--format", "json").out)
    for values, spread, length, miss in zip(rows, (10, 20), (300, 400), (1, 2), strict=True):
        for name, expected in edge_errors(length, spread, spread, spread)._asdict().items():
            assert values[name] == pytest.approx(expected, rel=0.15)
            assert values[f"{name}_low"] < values[name] < values[f"{name}_high"]
        assert values["ruler_error_units"] == pytest.approx(values["ruler_error_px"] / 10)
        assert values["error_share"] == pytest.approx(values["error_px"] / length)
        assert (values["observed_error_units"], values["trials"]) == (miss, 20)
    assert len(list(Path("figures").glob("*.png"))) == 3


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("chart,c,300,500,300,900,50,200,,", "the tip (300, 900) is off the 800x600 image"),
        ("chart,c,300,500,300,500,50,200,,", "the base and the tip coincide"),
        ("other,c,300,500,300,200,50,200,,", "there is no image 'other'"),
        ("chart,c,300,500,300,200,,,,", "the ruler has no coordinates"),
        ("chart,a,300,500,300,200,50,200,,", "chart already has a bar 'a'"),
    ],
)
def test_bad_landmarks_are_named_with_their_row(two_bars, row, message):
    Path("landmarks.csv").write_text(LANDMARKS + row)
    assert f"line 4: {message}" in two_bars.error(*TRIANGLES)


@pytest.mark.parametrize("style", Format)
def test_every_format_says_why_a_bar_has_no_cluster(two_bars, style):
    Path("landmarks.csv").write_text(LANDMARKS + "chart,unread,700,500,700,300,50,300,,")
    output = two_bars(*TRIANGLES, "--resamples", 0, "--format", style.value).out
    assert "The tip has no cluster, because no fixation lies within" in " ".join(output.split())


def test_a_data_set_keeps_its_landmarks_private(two_bars):
    two_bars(
        "dataset", "add", "bars", "--from", *FILES[1:], "--ppd", 25, "--domain", "visualization"
    )
    assert two_bars.rows("dataset", "list")[0]["bars"] == "2"
    assert len(list(two_bars.home.glob("private/*.json"))) == 1


@pytest.mark.slow
def test_the_human_density_has_no_gap_and_a_flat_map_no_cluster(cli):
    cli("submit", "center", "--runner", "process", "--dataset", "demo-charts")
    workspace = Workspace(cli.home)
    parts = stored_parts(workspace, ["demo-charts"])
    stored = next(part for part in parts if part.name == "held-out")
    part = Part(load_scored_images(workspace, stored), stored.dataset.sigma_px)
    Path("maps").mkdir()
    for image in part.images:
        np.save(f"maps/{image.image}.npy", GroundTruth(part, image).density)
    cli("submit", "oracle", "--maps", "maps", "--dataset", "demo-charts", "--reads-questions")
    rows = cli.rows("leaderboard", "triangles")
    value = {(row["model"], row["metric"]): float(row["value"] or "nan") for row in rows}
    assert value["oracle", "ruler_gap_px"] == value["oracle", "length_gap_px"] == 0
    assert value["oracle", "ruler_rank_correlation"] == pytest.approx(1)
    assert value["chance", "ruler_found_share"] == 0
    assert {row["model"]: row["rank"] for row in rows if row["rank"]} == {
        "oracle": "1",
        "center": "2",
    }
    # The spread in the density combines the simulated readers' own spread with the blur.
    spreads = [math.hypot(reader_spread_px(bar), 20) for bar in load_landmarks(workspace, stored)]
    expected = 2 / math.sqrt(math.pi) * np.mean(spreads)
    assert value["humans", "ruler_mean_error_px"] == pytest.approx(expected, rel=0.1)


def test_the_seven_real_bars(cli, shared):
    folder = shared / "data/taskvis"
    Path("images").mkdir()
    sizes = np.genfromtxt(folder / "images.csv", str, delimiter=",")
    for row in (dict(zip(sizes[0], row, strict=True)) for row in sizes[1:]):
        Image.new("L", (int(row["width"]), int(row["height"]))).save(f"images/{row['filename']}")
    files = (
        "--fixations",
        folder / "bars/fixations.csv",
        "--landmarks",
        folder / "bars/landmarks.csv",
    )
    rows = cli.rows("triangles", "--stimuli", "images", *files, "--ppd", 32, "--resamples", 0)
    assert len(rows) == 7
    assert all(19.5 < float(row["sigma_tip_px"]) < 42.5 for row in rows)
    assert sum(row["sigma_base_px"] == "" for row in rows) == 2


CHARTS = {
    "vertical": lambda axes: [axes.bar([0, 1, 2], [3, 5, 2], color="red")],
    "horizontal": lambda axes: [axes.barh([0, 1, 2], [3, 5, 2], color="red")],
    "negative": lambda axes: [axes.bar([0, 1, 2], [3, -5, 2], color="red")],
    "stacked": lambda axes: [
        axes.bar([0, 1, 2], [1, 2, 4], color="blue"),
        axes.bar([0, 1, 2], [3, 5, 2], bottom=[1, 2, 4], color="red"),
    ],
}


@pytest.mark.parametrize("kind", CHARTS)
def test_landmarks_lie_where_matplotlib_draws_the_bars(kind):
    figure = Figure(layout="constrained")
    axes = figure.subplots()
    CHARTS[kind](axes)
    bars = bars_from_matplotlib(axes)[-3:]
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    red = (np.asarray(canvas.buffer_rgba())[..., :3] == (255, 0, 0)).all(axis=2)
    along = int(kind != "horizontal")
    for bar, size in zip(bars, (3, 5, 2), strict=True):
        base, tip, ruler = bar.landmarks
        inward = 3 * (base - tip) / bar.length_px
        points = [tip + inward, base - inward, tip - inward, base + inward]
        assert [red[int(y), int(x)] for x, y in points] == [True, True, False, False]
        assert abs(bar.value) == size == pytest.approx(bar.in_units(bar.length_px))
        assert ruler[along] == tip[along]
        spine = axes.bbox.x0 if along else figure.bbox.height - axes.bbox.y0
        assert ruler[1 - along] == pytest.approx(spine)


def test_a_designer_gets_errors_and_the_shortest_bar():
    axes = Figure().subplots()
    with pytest.raises(HarnessError, match="no bars"):
        bars_from_matplotlib(axes)
    axes.bar(["near", "far"], [4, 4])
    bars = bars_from_matplotlib(axes)
    near, far = expected_errors(bars, sigma_px=10, gaze_angle_deg=2)
    assert near.error_px == pytest.approx(far.error_px)
    assert far.gaze_error_px == pytest.approx(bars[1].ruler_distance_px * math.tan(math.radians(2)))
    assert far.gaze_error_units > 2 * near.gaze_error_units
    length = shortest_bar(10, 0.05)
    assert edge_errors(length, 10, 10, 10).error_px == pytest.approx(0.05 * length)
