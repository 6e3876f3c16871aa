"""Fovea's maps are small, fit their images, and do not depend on the batch."""

import io

import numpy as np
import pytest
from fovea import Fovea, map_size
from fovea_inputs import patch_grid
from hypothesis import given
from hypothesis import strategies as st

from harness.core.images import MAX_SIDE
from harness.models.assets import stage_assets
from harness.models.submission import load_submission
from harness.scoring.scorer import same_proportions

sides = st.integers(1, 1200) | st.integers(1, MAX_SIDE)


@given(sides, sides)
def test_a_map_has_its_images_proportions_and_is_never_larger(height, width):
    rows, columns = map_size(height, width)
    assert same_proportions((rows, columns), (height, width))
    assert 1 <= rows <= height
    assert 1 <= columns <= width


def test_a_map_of_any_size_in_mit1003_takes_under_a_tenth_of_a_megabyte():
    for short_side in range(405, 1025):
        file = io.BytesIO()
        np.save(file, np.zeros(map_size(short_side, 1024), np.float32))
        assert file.tell() < 100_000


@pytest.mark.slow
def test_an_image_gets_the_same_map_in_a_batch_of_mixed_sizes_as_alone():
    shapes = [(300, 400), (300, 400), (603, 800), (400, 300)]
    assert patch_grid(*shapes[0]) == patch_grid(*shapes[2]) != patch_grid(*shapes[3])
    random = np.random.default_rng(0)
    images = [random.integers(0, 256, (*shape, 3), np.uint8) for shape in shapes]
    model = Fovea("cpu", stage_assets(load_submission("fovea")), ppd=35)
    for image, in_batch in zip(images, model.predict_batch(images), strict=True):
        assert in_batch.shape == map_size(*image.shape[:2])
        assert np.exp(in_batch).sum() == pytest.approx(1, abs=1e-4)
        np.testing.assert_allclose(in_batch, model.predict_batch([image])[0], rtol=0, atol=1e-4)
