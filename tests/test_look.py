"""`harness look`, `harness.look` and `harness.predict`."""

import gc
import json
import os
from pathlib import Path

import altair
import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

import harness
from harness.pipeline import in_memory
from harness.readers.charts.any_chart import read_charts
from tests.helpers import PROCESS, is_running, wait_for, write_model
from tests.test_docs import blocks

DARK = ("--model", "dark", *PROCESS)
ROWS = [
    {"crop": "Oats", "year": "2023", "t.ha": 28},
    {"crop": "Oats", "year": "2024", "t.ha": 12},
    {"crop": "Rye", "year": "2023", "t.ha": -15},
]


@pytest.fixture
def square(cli):
    """A white picture whose top left has a black square, and a model that looks at what is dark."""
    pixels = np.full((100, 200, 3), 255, np.uint8)
    pixels[10:30, 20:60] = 0
    Image.fromarray(pixels).save("square.png")
    write_model("dark", "return 255 - image[..., 0]")
    return cli


def shares_of(rows, column="share"):
    return {row["region"]: float(row[column]) for row in rows}


def test_regions_get_their_share_of_attention_of_area_and_of_fixations(square):
    Path("regions.csv").write_text(
        "region,left,top,width,height\n=half,0,0,30,100\nrest,30,0,500,50\n=HALF,0,90,200,10\n"
    )
    points = ["square.png,10.5,20", "square.png,150,20", "square.png,160,30", "square.png,150,70"]
    Path("gaze.csv").write_text("\n".join(["image,x,y", *points, "other.png,5,5"]))
    rows = square.rows(
        "look", "square.png", "--regions", "regions.csv", "--fixations", "gaze.csv", *DARK
    )
    assert shares_of(rows) == pytest.approx({"'=half": 0.25, "rest": 0.75})
    assert shares_of(rows, "area") == pytest.approx({"'=half": 0.235, "rest": 0.425})
    assert shares_of(rows, "measured") == {"'=half": 0.25, "rest": 0.5}
    assert np.asarray(Image.open("square-attention.png")).std() > 10
    assert not square.home.exists()


def test_a_picture_and_an_svg_are_shown_side_by_side_in_thirds(square):
    Path("same.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="200" height="100">'
        '<rect x="140" y="70" width="40" height="20"/></svg>'
    )
    rows = square.rows("look", "square.png", "same.svg", "--out", "both.pdf", *DARK)
    attended = [(row["chart"], row["region"]) for row in rows if float(row["share"])]
    assert attended == [("square", "top left"), ("same", "bottom right")]
    assert Path("both.pdf").exists()


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("a.svg", "<svg", "Cannot draw a.svg"),
        ("a.svg", '<svg width="900000" height="900000"/>', "the limit is"),
        ("a.json", "{", "Cannot draw a.json"),
        ("a.json", "[]", "not a Vega-Lite specification"),
        ("a.json", '{"marks": []}', "Invalid specification"),
        ("a.json", '{"mark": "bar", "data": {"url": "gone.csv"}}', "gone.csv, is not a file"),
        ("a.pdf", "%PDF", "Cannot use the image a.pdf"),
        ("r.csv", "region,left,top,width,height\na,0.1,0.1,0.5,0.5", "line 2: a covers nothing"),
        ("r.csv", "region,left,top,width,height\na,300,0,5,5", "line 2: a covers nothing"),
        ("r.csv", "region,left,top,width,height\na,3,,5,5", "line 2: a region needs"),
        ("r.csv", "image,region,left,top,width,height\nb.png,a,3,3,5,5", "only for b.png"),
    ],
)
def test_a_file_that_cannot_be_used_is_named(square, file, content, message):
    Path(file).write_text(content)
    given = ("square.png", "--regions", file) if file == "r.csv" else (file,)
    assert message in square.error("look", *given, *DARK)


def test_the_figure_never_overwrites_its_chart(square):
    assert "would overwrite" in square.error("look", "square.png", "--out", "square.png", *DARK)


def role_at_colour(chart, colour):
    """Return the regions in which the chart has this colour."""
    has_colour = np.abs(np.asarray(chart.image, int) - colour).sum(axis=2) < 60
    return {name for name, mask in chart.regions.items() if (mask & has_colour).any()}


COLOURS = {
    "title": (255, 0, 0),
    "legend": (0, 160, 0),
    "axes": (0, 0, 255),
    "labels": (255, 0, 255),
}


def css(role):
    return "#{:02x}{:02x}{:02x}".format(*COLOURS[role])


def assert_roles_are_found(chart):
    for role, colour in COLOURS.items():
        assert role_at_colour(chart, colour) == {role}
    assert np.array_equal(sum(chart.regions.values()), np.ones(chart.shape))
    assert chart.regions["marks"].mean() > 0.2
    pixels = np.asarray(chart.image)
    for bar in chart.bars:
        base, tip, _ = bar.landmarks
        x, y = (0.9 * base + 0.1 * tip).astype(int)
        assert chart.regions["marks"][y, x] or chart.regions["labels"][y, x]
        assert pixels[y, x].tolist() != [255, 255, 255]
        assert bar.length_px * bar.units_per_px == pytest.approx(abs(bar.value))


def test_a_figures_regions_and_labelled_bars_are_found():
    figure = Figure((8, 4), layout="constrained")
    left, right = figure.subplots(1, 2)
    figure.suptitle("Yield", color=css("title"), weight="bold")
    first = left.bar(["Oats", "Rye"], [28, -15], label="2023", color="0.5")
    left.bar(["Oats"], [12], bottom=[28], label="2024", color="0.7")
    left.bar_label(first, color=css("labels"), weight="bold", label_type="center")
    left.legend(labelcolor=css("legend"), prop={"weight": "bold"})
    left.tick_params(labelcolor=css("axes"), labelsize=14)
    right.barh([1990, 2000], [1, 2], height=5, color="0.5")
    (chart,) = read_charts([figure])
    assert [(bar.name, bar.value) for bar in chart.bars] == [
        ("Oats, 2023", 28), ("Rye, 2023", -15), ("Oats, 2024", 12), ("1990", 1), ("2000", 2),
    ]  # fmt: skip
    assert [bar.name for bar in harness.bars_from_matplotlib(figure)][:2] == [
        "Oats, 2023",
        "Rye, 2023",
    ]
    assert_roles_are_found(chart)


@pytest.mark.parametrize(("category", "value"), ["xy", "yx"])
def test_an_altair_charts_regions_and_labelled_bars_are_found(category, value):
    place = {category: "crop:N", value: altair.Y(r"t\.ha:Q") if value == "y" else r"t\.ha:Q"}
    base = altair.Chart(altair.Data(values=ROWS), title="Yield", width=300, height=250)
    bars = base.mark_bar(cornerRadiusEnd=4).encode(**place, color="year:N")
    labels = base.mark_text(color=css("labels"), size=20).encode(**place, text="year:N")
    layered = (
        (bars + labels)
        .configure_title(color=css("title"))
        .configure_legend(labelColor=css("legend"), labelFontSize=20)
        .configure_axis(labelColor=css("axes"), labelFontSize=20)
    )
    (chart,) = read_charts([layered])
    found = {bar.name: bar for bar in chart.bars}
    assert {name: bar.value for name, bar in found.items()} == {
        "Oats, 2023": 28,
        "Oats, 2024": 12,
        "Rye, 2023": -15,
    }
    assert_roles_are_found(chart)
    negative = found["Rye, 2023"]
    assert (
        negative.tip[1] > negative.base[1] if value == "y" else negative.tip[0] < negative.base[0]
    )


def test_a_specification_finds_its_data_beside_it(square):
    Path("design").mkdir()
    Path("design/yield.csv").write_text("crop,tonnes\nOats,30\nOats,10\nRye,20\n")
    encoding = {"x": {"field": "crop"}, "y": {"field": "tonnes", "aggregate": "sum"}}
    specification = {"data": {"url": "yield.csv"}, "mark": "bar", "encoding": encoding}
    Path("design/bars.vl.json").write_text(json.dumps(specification), "utf-8-sig")
    output = square("look", "design/bars.vl.json", "square.png", *DARK).out
    assert "fitted to 21 people" in " ".join(output.split())
    lines = [line.split() for line in output.splitlines()]
    # The scale has 300 pixels for 40 tonnes, and the default spread gives an error of 14.1 pixels.
    assert ["Oats", "40", "300", "1.88", "5%"] in lines
    assert ["Rye", "20", "150", "1.88", "9%"] in lines


def test_predict_returns_arrays_and_keeps_its_model_loaded(square, monkeypatch):
    monkeypatch.setattr(in_memory, "_loaded", {})
    body = "assert image[0, 0, 0]; return np.full(image.shape[:2], os.getpid())"
    model = write_model("pid", body)

    def predict(images):
        return harness.predict(model, images, runner="process")

    image = np.ones((4, 6, 3), np.uint8)
    first = predict(image)
    assert first.shape == (4, 6)
    named = predict({"file": "square.png", "grey": Image.new("L", (3, 2), 9)})
    assert {name: values.shape for name, values in named.items()} == {
        "file": (100, 200),
        "grey": (2, 3),
    }
    assert named["grey"][0, 0] == first[0, 0] != os.getpid()
    with pytest.raises(harness.HarnessError, match="AssertionError"):
        predict([image * 0])
    with pytest.raises(harness.HarnessError, match="float64 values"):
        predict(image / 255)
    (restarted,) = predict(image[None])
    assert restarted[0, 0] != first[0, 0]
    in_memory._loaded.clear()
    gc.collect()
    wait_for(lambda: not is_running(restarted[0, 0]), seconds=10)


def test_the_command_predict_takes_one_image(square):
    square("predict", "dark", *PROCESS, "--images", "square.png", "--out", "maps")
    assert [path.name for path in Path("maps").iterdir()] == ["square.png"]


def test_a_notebook_shows_the_figure_and_the_names_as_text(square):
    look = harness.look(
        "square.png", names=["<b>"], model="center", fixations=[[20, 20], [190, 90]]
    )
    assert look.regions[0][:2] == ("<b>", "top left")
    assert look.regions[0].measured == 0.5
    page = look._repr_html_()
    assert page.startswith('<img src="data:image/png')
    assert "<b>" not in page


@pytest.mark.slow
def test_the_walk_through_ends_in_a_better_chart(cli, capsys):
    names = {}
    exec("\n".join(blocks("charts.md", "python")), names)
    look = names["both"]
    share = {(one.chart, one.region): one.share for one in look.regions}
    assert share["better", "title"] > 2 * share["draft", "title"]
    errors = {
        chart: {bar.bar: bar.error_units for bar in bars} for chart, bars in look.bars.items()
    }
    assert errors["better"]["North"] < errors["draft"]["North"] / 3
    assert "NSS" in capsys.readouterr().out
    assert Image.open("attention.png").width > 1000
