"""An exported open part becomes the items that the benchmark would score."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch.utils.data import DataLoader

import harness
from harness.torch import OpenPart, cc, collate, nss
from tests.datasets.test_questions import X_OF, write_questions
from tests.helpers import SHAPE, add_study, copy_study, write_study
from tests.test_docs import blocks


@pytest.fixture
def export(bench):
    bench("dataset", "export", "scenes")
    return Path("scenes")


def test_the_items_are_the_open_images_and_score_as_in_the_workspace(bench, export):
    data = pickle.loads(pickle.dumps(OpenPart(export)))  # A loader's workers get it this way.
    files = sorted((export / "open/stimuli").iterdir())
    (batch,) = DataLoader(data, batch_size=8, collate_fn=collate)
    assert batch.names == [path.stem for path in files]
    assert batch.questions == ["", ""]
    np.testing.assert_array_equal(batch.images[1].permute(1, 2, 0), Image.open(files[1]))
    assert batch.fixations.sum(dim=(1, 2)).tolist() == [32, 32]

    maps = batch.images[:, 0]
    points = [np.column_stack([item.x, item.y]) for item in data.fixations]
    scores = harness.score_maps(maps, points, sigma_px=8)
    np.testing.assert_allclose(
        nss(maps, batch.fixations), scores.per_image["nss"], rtol=0, atol=1e-4
    )
    np.testing.assert_allclose(cc(maps, batch.density), scores.per_image["cc"], rtol=0, atol=1e-4)


def test_a_set_by_question_has_an_item_for_each_picture_and_question(cli):
    write_questions(Path("study"))
    assert add_study(cli, "study", "study", "--held-out", 0.75).code == 0
    cli("dataset", "derive", "asked", "--of", "study", "--by-question")
    cli("dataset", "export", "asked")
    items = list(OpenPart("asked"))
    records = json.loads(Path("asked/open/questions.json").read_text())
    assert len(items) == 4
    assert [(item.name, item.question) for item in items] == [
        (record["map"], record["question"]) for record in records
    ]
    for item in items:
        assert item.fixations.sum() == 18
        assert abs(item.density.sum(dim=0).argmax() - X_OF[item.question]) < 5
    assert torch.equal(items[0].image, items[1].image)
    assert items[0].image.shape == (3, *SHAPE)
    assert [item.fixations.sum() for item in OpenPart("asked", pool_questions=True)] == [36, 36]

    Path("asked/open/questions.json").write_text("[1]")
    with pytest.raises(harness.HarnessError, match="questions.json.*dataset export"):
        OpenPart("asked")


def test_names_that_a_spreadsheet_would_run_are_read_back(cli):
    write_study(Path("plain"))
    copy_study("plain", "study", rename=lambda image: f"-{image}")
    assert add_study(cli, "odd", "study", "--held-out", 0.75).code == 0
    cli("dataset", "export", "odd")
    names = sorted(path.stem for path in Path("odd/open/stimuli").iterdir())
    assert [item.name for item in OpenPart("odd")] == names


def test_a_folder_that_is_no_export_gets_its_fix(export):
    with pytest.raises(harness.HarnessError, match="No such file.*harness dataset export"):
        OpenPart(export / "open")
    (export / "open/fixations.csv").unlink()
    with pytest.raises(harness.HarnessError, match="has an open part"):
        OpenPart(export)
    (export / "dataset.json").write_text("{}")
    with pytest.raises(harness.HarnessError, match="does not describe a data set .name: "):
        OpenPart(export)


def test_without_torch_the_import_says_what_to_install():
    code = "import sys; sys.modules['torch'] = None; import harness.api, harness.torch"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stderr.splitlines()[-1].endswith("Run `pip install torch`.")


def test_the_manuals_training_loop_learns(export, capsys):
    torch.manual_seed(0)
    exec("\n".join(blocks("training.md", "python")).replace('"osie"', '"scenes"'), {})
    losses = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]
    assert losses[-1] < losses[0]
