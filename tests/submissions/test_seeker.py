"""Seeker finds a question's words on a chart, and follows them to the marks and the scale."""

import json
import math
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch
from canvas import Canvas
from chart import parse_chart
from cues import draw_cues, picture_cues, question_cues
from matching import find_targets, relevance, similarity
from ocr import Reader, split_off_numbers
from PIL import Image, ImageDraw
from question import Kind, parse_question
from readout import FOVEA, Readout, readout_inputs
from scales import find_scales
from texts import Box, Text, X, Y

from harness.models.assets import stage_assets
from harness.models.submission import load_submission
from harness.support import resources
from tests.helpers import PROCESS
from training.fit_seeker import Sample, fit

FOLDER = resources.SUBMISSIONS / "seeker"
VALUES = {"Chile": 50, "North Korea": 20, "Peru": 90, "South Korea": 70, "Britain": 35}


class Page:
    """A chart at the working size that knows its own texts, so that most tests need no OCR."""

    def __init__(self):
        self.image = Image.new("RGB", (1000, 700), "white")
        self.draw = ImageDraw.Draw(self.image)
        self.texts = []
        self.write("Harvest by country", 160, 25, size=28)

    def write(self, content, x, y, size=18, colour="black", anchor="mm"):
        self.draw.text((x, y), content, colour, anchor=anchor, font_size=size)
        left, _, right, _ = self.draw.textbbox((x, y), content, anchor=anchor, font_size=size)
        box = Box(left - 3, y - 0.7 * size, right + 3, y + 0.7 * size)
        self.texts.append(Text(content, box, box.size(Y)))

    def upright_scale(self):
        """A value lies at y = 600 - 5 * value."""
        for value in range(0, 101, 20):
            self.write(str(value), 50, 600 - 5 * value)
            self.draw.line((80, 600 - 5 * value, 850, 600 - 5 * value), "grey")

    def legend(self, colours):
        for row, (name, colour) in enumerate(colours.items()):
            self.draw.rectangle((870, 192 + 35 * row, 886, 208 + 35 * row), colour)
            self.write(name, 897, 200 + 35 * row, anchor="lm")

    def chart(self):
        return parse_chart(np.array(self.image), self.texts)

    def cues(self, question):
        chart, canvas = self.chart(), Canvas(700, 1000)
        return picture_cues(chart, canvas) | question_cues(chart, canvas, parse_question(question))


def upright_bars():
    page = Page()
    page.upright_scale()
    for x, (name, value) in zip(range(170, 800, 150), VALUES.items(), strict=True):
        page.draw.rectangle((x - 20, 600 - 5 * value, x + 20, 600), "steelblue")
        page.write(name, x, 630)
    return page


def level_bars(with_scale):
    page = Page()
    for value in range(0, 101, 20) if with_scale else ():
        page.write(str(value), 200 + 7 * value, 100)
    for y, (name, value) in zip(range(170, 600, 100), VALUES.items(), strict=True):
        page.draw.rectangle((200, y - 20, 200 + 7 * value, y + 20), "darkred")
        page.write(name, 185, y, anchor="rm")
        if not with_scale:
            page.write(str(value), 220 + 7 * value, y)
    return page


def mass_near(cue, *points):
    """Return how much of a cue lies within 35 pixels of any of some points."""
    y, x = 10 * (np.indices(cue.shape) + 0.5)
    return cue[np.any([np.hypot(x - px, y - py) < 35 for px, py in points], axis=0)].sum()


@pytest.mark.parametrize(
    ("text", "kind", "low", "high"),
    [
        ("What was the rate in 2005?", Kind.VALUE, -math.inf, math.inf),
        ("Which town has the fewest shops?", Kind.EXTREMUM, -math.inf, math.inf),
        ("Who had more than 12% in 2010?", Kind.FILTER, 12, math.inf),
        ("Who earns at least $1,500?", Kind.FILTER, 1500, math.inf),
        ("Who has fewer cars than 20 000?", Kind.FILTER, -math.inf, 20_000),
        ("When was it 70 or higher?", Kind.FILTER, 70, math.inf),
        ("When was growth below \N{MINUS SIGN}2.5?", Kind.FILTER, -math.inf, -2.5),
        ("Which lie between 3 and 4,5?", Kind.FILTER, 3, 4.5),
        ("What was the highest rate between 1990 and 1995?", Kind.EXTREMUM, -math.inf, math.inf),
    ],
)
def test_a_question_has_a_kind_and_limits(text, kind, low, high):
    question = parse_question(text)
    assert (question.kind, question.low, question.high) == (kind, low, high)


def test_words_match_despite_endings_and_misread_letters():
    assert similarity("exports", "export") == 0.9
    assert 0.6 < similarity("portugal", "portuqal") < 1
    assert similarity("men", "women") == similarity("2001", "2010") == 0


@pytest.mark.parametrize(
    ("asked", "label"),
    [("South Korea", "South Korea"), ("peru", "Peru"), ("the U.K.", "Britain")],
)
def test_one_label_is_named(asked, label):
    chart, question = upright_bars().chart(), parse_question(f"What is the harvest of {asked}?")
    first, *others = find_targets(chart, question, relevance(chart, question))
    assert (first.text.content, first.strength > 0.8) == (label, True)
    assert all(other.strength < 0.1 for other in others)


@pytest.mark.parametrize(
    ("line", "parts"),
    [
        ("10 20 30", ["10", "20", "30"]),
        ("Peru 4.5", ["4.5", "Peru"]),
        ("$2,000 -", ["$2,000"]),
        ("- 4", ["4"]),
        ("10 - 20", ["10 - 20"]),
        ("Sales rose 4.5 times in a year", ["Sales rose 4.5 times in a year"]),
    ],
)
def test_numbers_that_the_ocr_has_joined_are_split(line, parts):
    assert [text.content for text in split_off_numbers(Text(line, Box(0, 0, 90, 9), 9))] == parts


@pytest.mark.parametrize(
    ("ticks", "value", "x"),
    [
        ("0 20 40 60", 30, 250),
        ("0 20 4O 60 80", 40, 300),
        ("1990 95 2000 05", 2003, 360),
        ("'90 '95 '00 '05", 2003, 360),
        ("1 10 100 1,000", 10**1.5, 250),
        ("10 5 0 5 10", -5, 200),
    ],
)
def test_a_scale_places_a_value(ticks, value, x):
    texts = [
        Text(tick, Box(90 + 100 * index, 0, 110 + 100 * index, 20), 20)
        for index, tick in enumerate(ticks.split())
    ]
    (scale,) = find_scales(texts)
    assert scale.axis == X
    assert scale.position(value) == pytest.approx(x)
    assert scale.position(1e9) is None


def test_a_column_of_ranks_is_no_scale():
    ranks = [Text(str(rank), Box(0, 40 * rank, 20, 40 * rank + 20), 20) for rank in range(1, 9)]
    assert find_scales(ranks) == []


@pytest.mark.parametrize(
    ("question", "tips", "on_scale", "labels"),
    [
        ("What is the harvest of South Korea?", [(620, 250)], (50, 250), []),
        ("Who has the lowest harvest?", [(320, 500)], (50, 500), [(320, 630)]),
        ("Who has over 60?", [(470, 150), (620, 250)], (50, 300), [(470, 630), (620, 630)]),
    ],
)
def test_upright_bars_are_followed_to_scale_and_label(question, tips, on_scale, labels):
    cues = upright_bars().cues(question)
    assert all(mass_near(cues["mark's tip"], tip) > 0.8 / len(tips) for tip in tips)
    assert all(mass_near(cues["mark's label"], label) > 0.8 / len(labels) for label in labels)
    assert mass_near(cues["scale at the tip"], on_scale) > 0.8


def test_level_bars_are_followed_to_a_scale_at_the_top():
    cues = level_bars(with_scale=True).cues("What is the harvest of Chile?")
    assert mass_near(cues["mark's tip"], (550, 170)) > 0.8
    assert mass_near(cues["scale at the tip"], (550, 100)) > 0.8


def test_values_at_the_ends_of_bars_stand_in_for_a_scale():
    cues = level_bars(with_scale=False).cues("Who has the largest harvest?")
    assert mass_near(cues["mark's tip"], (850, 370)) > 0.8
    assert mass_near(cues["mark's label"], (165, 370)) > 0.8
    assert not cues["scale at the tip"].any()


def test_a_named_series_in_a_stack_is_compared_by_its_own_length():
    page = Page()
    page.upright_scale()
    page.legend({"Rice": "navy", "Oats": "orange"})
    for x, name, rice, oats in ((200, "Chile", 70, 20), (400, "Peru", 10, 50)):
        page.draw.rectangle((x - 20, 600 - 5 * rice, x + 20, 600), "navy")
        page.draw.rectangle((x - 20, 600 - 5 * (rice + oats), x + 20, 600 - 5 * rice), "orange")
        page.write(name, x, 630)
    assert mass_near(page.cues("Who grows the most oats?")["mark's tip"], (400, 300)) > 0.7
    assert mass_near(page.cues("Who grows the most?")["mark's tip"], (200, 150)) > 0.7


def test_a_year_between_ticks_is_followed_to_the_named_line():
    page = Page()
    page.upright_scale()
    for index, year in enumerate(("1990", "2000", "10", "20")):
        page.write(year, 100 + 240 * index, 630)
    for name, colour, y in (("Chile", "red", 150), ("Peru", "blue", 350)):
        page.draw.line((100, y, 820, y + 180), colour, width=4)
        page.write(name, 200, y - 5, colour=colour)
    cues = page.cues("What was the harvest of Peru in 2015?")
    assert mass_near(cues["mark's tip"], (700, 500)) > 0.7
    assert mass_near(cues["named label"], (700, 630)) > 0.4


def test_a_filter_picks_the_areas_of_a_colour_key():
    page = Page()
    colours = {"0-10": "pink", "11-20": "red", ">20": "darkred"}
    page.legend(colours)
    for x, colour in zip((200, 400, 600), colours.values(), strict=True):
        page.draw.ellipse((x - 25, 375, x + 25, 425), colour)
    assert mass_near(page.cues("Where is it above 20?")["colour's areas"], (600, 400)) > 0.9
    assert mass_near(page.cues("Where is it lowest?")["colour's areas"], (200, 400)) > 0.9


def test_only_the_named_column_of_a_table_is_compared():
    page = Page()
    for x, heading in ((400, "Rice"), (600, "Oats")):
        page.write(heading, x, 120)
    for y, (name, value) in zip(range(170, 600, 100), VALUES.items(), strict=True):
        page.write(name, 100, y, anchor="lm")
        page.write(str(value), 400, y)
        page.write(str(500 - value), 600, y)
    cue = page.cues("Which country has the most rice?")["answering numbers"]
    assert mass_near(cue, (400, 370)) > 0.5
    assert not cue[:, 50:].any()


@pytest.mark.parametrize("question", ["?", "the of in", "多少", "over " + "9" * 1900, "(.*[ 1e9"])
def test_any_question_gives_the_cues_that_the_readout_weighs(question):
    weights = json.loads((FOLDER / "readout.json").read_text())["weights"]
    for page in (Page(), upright_bars()):
        cues = page.cues(question)
        assert list(weights) == [FOVEA, *cues]
        assert all(cue.min() >= 0 and cue.sum() < 1.001 for cue in cues.values())


def test_the_readout_moves_and_spreads_a_place_as_its_parameters_say():
    place = torch.zeros(1, 1, 61, 101)
    place[0, 0, 20, 80] = 1
    readout = Readout({"cue": 3.0}, 1, 2, wide_share=0, pull_x=0.1, pull_y=0.2, drop_deg=0.5)
    (density,) = readout.density(place, cells_per_degree=2)
    assert float(density.sum()) == pytest.approx(1)
    assert divmod(int(density.argmax()), 101) == (20 + 2 + 1, 80 - 3)
    assert float(density[23, 79] / density[23, 77]) == pytest.approx(math.exp(-0.5), rel=1e-3)


@pytest.mark.slow
def test_the_fit_recovers_a_known_readout():
    maps = np.zeros((2, 30, 40))
    maps[0, 8, 10] = maps[1, 22, 30] = 1
    names = [FOVEA, "left", "right"]
    cues = {"left": maps[0], "right": maps[1]}
    inputs = readout_inputs(np.full((30, 40), 1 / 1200), [cues], names)
    truth = Readout({FOVEA: 1.0, "left": 3.0, "right": 1.0}, 0.5, 1.5, 0.25, pull_x=0.1)
    # The shares count as 200 questions, so that the penalty hardly matters.
    shares = 200 * truth.density(inputs, cells_per_degree=3)
    sample = Sample([], dict(zip(names, inputs.unbind(1), strict=True)), shares, 3)
    fitted = fit([sample], names)
    assert float(fitted.weights["left"] / fitted.weights["right"]) == pytest.approx(3, rel=0.03)
    assert float(fitted.narrow_spread_deg) == pytest.approx(0.5, rel=0.03)
    assert float(fitted.pull_x) == pytest.approx(0.1, abs=0.005)


def test_the_manifest_has_all_of_foveas_parts_and_only_open_data():
    seeker, fovea = (load_submission(name).manifest for name in ("seeker", "fovea"))
    assert set(seeker.shared) == set(fovea.shared)
    assert set(seeker.assets) > set(fovea.assets)
    assert set(seeker.trained_on) == {*fovea.trained_on, "taskvis:open"}


@pytest.mark.slow
def test_the_ocr_reads_a_chart_of_another_size_and_nothing_in_odd_pictures():
    reader = Reader()
    image = np.array(upright_bars().image.resize((700, 490), Image.Resampling.LANCZOS))
    _, (cues,) = draw_cues(image, ["What is the harvest of Peru?"], reader)
    assert mass_near(cues["mark's tip"], (470, 150)) > 0.8
    for shape in ((1, 1), (3, 4000), (900, 40)):
        _, (cues,) = draw_cues(np.zeros((*shape, 3), np.uint8), ["What is the most?"], reader)
        assert not any(cue.any() for cue in cues.values())


@pytest.mark.slow
def test_telemetry_is_turned_off_before_onnx_runtime_is_imported():
    # With None in its place, importing ONNX Runtime is an error.
    program = (
        "import os, sys; sys.modules['onnxruntime'] = None; import ocr;"
        "print(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], cwd=FOLDER, env={}) == b"1\n"


@pytest.mark.slow
def test_without_a_question_it_is_fovea_and_loads_no_ocr():
    assets = stage_assets(load_submission("seeker"))
    model = runpy.run_path(str(FOLDER / "model.py"))["Model"]("cpu", assets, ppd=32)
    image = np.array(upright_bars().image)
    (unasked,) = model.predict_questions(image, [""])
    np.testing.assert_array_equal(unasked, model.fovea.predict_batch([image])[0])
    assert model.reader.engine.text_det is None


@pytest.mark.slow
def test_it_has_clusters_at_the_asked_bars_of_the_demo(cli):
    part = ("--dataset", "demo-charts", "--part", "open")
    cli("submit", "seeker", *PROCESS, *part)
    rows = cli.rows("leaderboard", "triangles", *part)
    scores = {(row["model"], row["metric"]): row["value"] for row in rows}
    assert float(scores["seeker", "ruler_found_share"]) >= 0.7
    assert float(scores["seeker", "ruler_gap_px"]) < float(scores["centre-prior", "ruler_gap_px"])
