"""The quick blur of densities agrees with the plain one."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

from harness.scoring.blurring import blurred_map, quick_blur

SHAPES = [(1, 1), (1, 90), (7, 5), (130, 171)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sigma", [0.1, 1, 3.9, 4, 11, 24, 200])
@pytest.mark.parametrize("kind", ["noise", "peak"])
def test_the_quick_blur_is_right_to_a_few_millionths_of_the_maximum(shape, sigma, kind):
    values = np.random.default_rng(0).random(shape)
    if kind == "peak":
        values = (values == values.max()).astype(float)
    expected = gaussian_filter(values, sigma)
    assert quick_blur(values, sigma) == pytest.approx(expected, abs=3e-6 * expected.max())


@pytest.mark.parametrize("floor", [1e-2, 1e-5, 1e-8, 1e-13])
def test_the_lowest_values_of_a_blurred_density_are_precise_enough_for_kl(floor):
    probabilities = np.full((130, 171), floor)
    probabilities[40, 50] = 1
    expected = gaussian_filter(probabilities, 8)
    errors = np.log(blurred_map(probabilities, 8).values / expected)
    assert np.abs(errors).max() < 0.02
    assert np.abs(errors.mean()) < 1e-4
