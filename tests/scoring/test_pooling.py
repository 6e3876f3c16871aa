"""The negatives of the shuffled AUC are exact, or a close sample in a set of very many sizes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from harness.core.choices import Output, ProtocolName
from harness.core.fixations import Fixations, Question
from harness.scoring import negatives
from harness.scoring.comparison import Comparison
from harness.scoring.negatives import FullPool, SampledPool, pool_of
from harness.scoring.protocols import choose_metrics
from harness.scoring.saliency import SaliencyMap
from harness.scoring.truth import GroundTruth, Part

shapes = st.tuples(st.integers(1, 300), st.integers(1, 300))


def near_pixel_edges(length, new_length):
    """Return 900 coordinates on and next to the edges of the scaled pixels, where rounding acts."""
    edges = np.resize(np.linspace(length, 0, new_length + 1), 300)
    coordinates = np.concatenate([np.nextafter(edges, 0), edges, np.nextafter(edges, np.inf)])
    return coordinates.clip(0, np.nextafter(length, 0))


@given(st.lists(shapes, min_size=1, max_size=5))
def test_pooled_pixels_are_those_of_each_image(image_shapes):
    images, new_shape = [], image_shapes[0]
    for height, width in image_shapes:
        x, y = near_pixel_edges(width, new_shape[1]), near_pixel_edges(height, new_shape[0])
        images.append(Fixations("image", (height, width), x, y))
    pixels = np.concatenate([image.pixels(new_shape) for image in images])
    flat, counts = np.unique(pixels, return_counts=True)
    pooled = FullPool(images).negatives(images[0]).pooled
    np.testing.assert_array_equal(pooled.flat, flat)
    np.testing.assert_array_equal(pooled.counts, counts)


def test_a_point_that_rounds_onto_the_far_edge_stays_on_the_last_pixel():
    just_inside = np.nextafter([3.0], 0)
    assert just_inside * (17 / 3) == 17
    image = Fixations("image", (3, 3), just_inside, just_inside)
    assert image.pixels((17, 17)).tolist() == [17 * 17 - 1]
    larger = Fixations("larger", (17, 17), np.zeros(1), np.zeros(1))
    assert FullPool([image, larger]).negatives(larger).pooled.flat.tolist() == [0, 17 * 17 - 1]


def of_own_sizes(count, fixations, smallest=150):
    """Return images whose fixations lie on whole pixels, near the centre or near a few spots."""
    random, images = np.random.default_rng(0), []
    for number in range(count):
        shape = (smallest + number % 40, smallest + number // 40)
        spots = random.choice(random.normal(0.5, 0.15, (6, 2)), fixations)
        y, x = np.floor(random.normal(spots, 0.03).clip(0, 0.999) * shape).T
        images.append(Fixations(str(number), shape, x.copy(), y.copy()))
    return images


@pytest.mark.parametrize(
    ("count", "fixations", "kind"),
    [(500, 100, FullPool), (501, 65, FullPool), (501, 66, SampledPool)],
)
def test_only_many_fixations_on_very_many_sizes_are_sampled(count, fixations, kind):
    assert type(pool_of(of_own_sizes(count, fixations))) is kind


@pytest.mark.parametrize("protocol", list(ProtocolName))
@pytest.mark.parametrize("smallest", [150, 600])
def test_the_sample_gives_nearly_the_exact_shuffled_auc(protocol, smallest, monkeypatch):
    images = of_own_sizes(600, 150, smallest)
    (sauc,) = choose_metrics(protocol, Output.MAP, ["sauc"])

    def scores():
        part, values = Part(images, sigma_px=1), []
        for image in images[::150]:
            y, x = np.indices(image.shape) / np.reshape(image.shape, (2, 1, 1))
            centre = 1 - np.hypot(y - 0.5, x - 0.5)
            noise = np.random.default_rng(0).random(image.shape)
            for saliency in (centre, np.sin(40 * y), noise):
                comparison = Comparison(SaliencyMap(saliency), GroundTruth(part, image))
                values.append(sauc.function(comparison))
        return np.array(values)

    sampled = scores()
    monkeypatch.setattr(negatives, "MOST_SHAPES", len(images))
    assert 0 < np.abs(sampled - scores()).max() < 0.01


def test_the_sample_leaves_out_all_the_items_of_a_picture():
    corner = np.zeros(500)
    items = [
        Fixations(text, (99, 99), corner, corner, question=Question("chart", text)) for text in "ab"
    ]
    others = [image.where(image.x > 2) for image in of_own_sizes(501, 70)]
    part = Part([*items, *others], sigma_px=1)
    assert 0 not in part.negatives_of(items[0]).pooled.flat
    assert 0 in part.negatives_of(part.images[-1]).pooled.flat
