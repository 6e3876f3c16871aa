"""A model gets images of several sizes in one batch only if it asks for them."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.helpers import predicted_maps, write_model

SHAPES = {"a": (20, 30), "b": (30, 20), "c": (20, 30), "d": (21, 30), "e": (20, 30)}


@pytest.mark.parametrize(
    ("member", "batches"),
    [
        pytest.param("", ["ac", "e", "b", "d"], id="one size"),
        pytest.param("mixed_sizes = True", ["bd", "ac", "e"], id="sorted by proportions"),
    ],
)
def test_batches_and_their_maps_match_the_images(cli, member, batches):
    Path("images").mkdir()
    for name, shape in SHAPES.items():
        Image.fromarray(np.full((*shape, 3), ord(name), np.uint8)).save(f"images/{name}.png")
    record = Path("batches.txt").resolve()
    with (write_model("mine") / "model.py").open("a") as code:
        code.write(
            f"    batch_size = 2\n    {member}\n"
            "    def predict_batch(self, images):\n"
            f"        with open({json.dumps(str(record))}, 'a') as file:\n"
            "            print(''.join(chr(image[0, 0, 0]) for image in images), file=file)\n"
            "        return [self.predict(image) for image in images]\n"
        )
    maps = predicted_maps(cli, "mine", "images")
    assert record.read_text().split() == batches
    assert {chr(saliency[0, 0]): saliency.shape for saliency in maps.values()} == SHAPES
    assert all(chr(saliency[0, 0]) == name for name, saliency in maps.items())
