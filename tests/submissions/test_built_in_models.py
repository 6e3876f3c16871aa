"""The built-in models cope with awkward images, and agree with their authors' programs."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from edn import Edn
from itti_koch import itti_koch
from PIL import Image, ImageDraw

from harness.models.submission import built_in_names, load_submission
from harness.readers.maps.decoding import read_map
from harness.support import resources
from tests.conftest import SHARED
from tests.helpers import PROCESS, correlation, predicted_maps

pytestmark = pytest.mark.slow


def model_file(name):
    """Run a built-in model's model.py, and return what it defines by name."""
    return runpy.run_path(str(resources.SUBMISSIONS / name / "model.py"))


# The next test shows that edn-2014 runs the same code as edn, which is slow on these images.
@pytest.mark.parametrize("model", [name for name in built_in_names() if name != "edn-2014"])
def test_awkward_images_give_the_same_finite_map_twice(cli, model):
    rows = cli.rows("check", model, *PROCESS, "--device", "cpu")
    assert {"grey", "tiny", "very wide", "blank", "4K"} <= {row["image"] for row in rows}
    for row in rows:
        assert row["result"] == "ok", row
        # A model may see nothing in 9 by 7 pixels.
        assert row["remark"] == "" or (row["image"] == "tiny" and "constant" in row["remark"][:15])


def test_the_two_edn_models_differ_only_in_their_finite_readouts(shared):
    assets = {"edn": resources.SUBMISSIONS / "edn", "edn-2014": shared / "mirror" / "edn-2014"}
    for name, folder in assets.items():
        model = model_file(name)["Model"]("cpu", folder, ppd=35)
        assert type(model).__bases__ == (Edn,)
        assert [member for member in vars(type(model)) if not member.startswith("__")] == []
        assert set(vars(model)) == set(vars(Edn(np.zeros(833), "cpu")))
        assert model.weights.shape == (833,)
        assert model.weights.isfinite().all()
        # The distance from the centre varies in every image, so it keeps a map from being constant.
        assert model.weights[0] < 0
    ours, published = (load_submission(name) for name in assets)
    assert published.manifest.output == ours.manifest.output
    assert published.manifest.resources == ours.manifest.resources
    assert published.manifest.shared == ours.manifest.shared


@pytest.mark.parametrize(
    ("model", "original"), [("edn-2014", "edn"), ("itti", "ikn"), ("bms", "bms"), ("gbvs", "gbvs")]
)
def test_maps_agree_with_the_authors(cli, shared, monkeypatch, model, original):
    monkeypatch.setenv("HARNESS_MIRROR", str(shared / "mirror"))
    assert_agreement(predicted_maps(cli, model, shared / "reference/stimuli"), original)


def test_the_itti_half_of_dvs_agrees_with_the_authors(shared, monkeypatch):
    monkeypatch.syspath_prepend(resources.SUBMISSIONS / "dvs")
    lab_colours = model_file("dvs")["lab_colours"]
    maps = {
        path.stem: itti_koch(np.array(Image.open(path).convert("RGB")), lab_colours)
        for path in (shared / "reference/stimuli").iterdir()
    }
    assert_agreement(maps, "dvs_itti")


def assert_agreement(maps, original):
    references = sorted((SHARED / "reference/maps" / original).iterdir())
    assert len(references) >= 19
    for path in references:
        assert correlation(maps[path.stem], read_map(path)) >= 0.999, path.name


@pytest.mark.parametrize("model", ["dvs", "fovea"])
def test_the_models_made_for_charts_peak_on_the_title(cli, model):
    chart = Image.new("RGB", (800, 600), "white")
    draw = ImageDraw.Draw(chart)
    draw.text((60, 30), "Exports doubled in ten years", "black", font_size=26)
    for index, height in enumerate((120, 180, 260, 300)):
        draw.rectangle((120 + 150 * index, 560 - height, 200 + 150 * index, 560), "#7799bb")
    Path("images").mkdir()
    chart.save("images/chart.png")
    saliency = predicted_maps(cli, model, "images")["chart"]
    row, column = np.unravel_index(saliency.argmax(), saliency.shape)
    assert 15 < row < 80
    assert 50 < column < 420


def test_our_trained_weights_are_small_and_declare_only_open_parts():
    for name in ("edn", "fovea"):
        submission = load_submission(name)
        assert sum(path.stat().st_size for path in submission.local_assets.values()) < 5e6
        assert submission.manifest.trained_on
        assert all(part.endswith(":open") for part in submission.manifest.trained_on)
