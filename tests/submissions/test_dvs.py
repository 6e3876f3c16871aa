"""The compiled loops of `dvs` give what OpenCV, scikit-image and plain sums give."""

import importlib
import math

import cv2
import numpy as np
import pytest
from numba import njit
from scipy.ndimage import gaussian_filter
from skimage.morphology import skeletonize

from harness.support import resources

# Compiling takes some seconds.
pytestmark = pytest.mark.slow


@pytest.fixture
def dvs_module(monkeypatch):
    """Return a function that imports one of the model's files."""
    monkeypatch.syspath_prepend(resources.SUBMISSIONS / "dvs")
    return importlib.import_module


def test_thinning_equals_scikit_images(dvs_module):
    thin = njit(dvs_module("thinning").thin)
    random = np.random.default_rng(0)
    # The noise has every neighbourhood many times, and the blobs take many passes.
    for sigma, threshold in ((0, 0.3), (0, 0.5), (0, 0.7), (1, 0.5), (6, 0.5)):
        mask = gaussian_filter(random.random((150, 191)), sigma) > threshold
        rows = np.packbits(np.pad(mask, ((1, 1), (0, 1))), bitorder="little")
        words = np.pad(rows.view("<u8"), 1)
        thin(words, np.zeros_like(words), 3)
        skeleton = np.unpackbits(words[1:-1].view(np.uint8), bitorder="little").reshape(152, 192)
        assert np.array_equal(skeleton[1:-1, :-1], skeletonize(mask))


def plain_rejection(points, left, top, width, height):
    """Return the first test that a region fails, or None if it could be a letter."""
    mask = np.zeros((height + 2, width + 2), np.uint8)
    mask[points[:, 1] - top + 1, points[:, 0] - left + 1] = 1
    minor, major = np.linalg.eigvalsh(np.cov(points.T, bias=True) + np.eye(2) / 12)
    outlines, _ = cv2.findContours(mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    hull = cv2.convexHull(points)
    hull_area = cv2.contourArea(hull) + cv2.arcLength(hull, closed=True) / 2 + 1
    widths = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)[skeletonize(mask > 0)]
    mean, deviation = (value.item() for value in cv2.meanStdDev(widths))
    deviation *= math.sqrt(len(widths) / max(len(widths) - 1, 1))
    fails = {
        "box": width > 3 * height or not 0.2 <= len(points) / (width * height) <= 0.9,
        "eccentricity": math.sqrt(1 - minor / major) > 0.995,
        "holes": len(outlines) - 1 > 5,
        "hull": len(points) < 0.3 * hull_area,
        "strokes": deviation > 0.3 * mean,
    }
    return next((name for name, has_failed in fails.items() if has_failed), None)


def test_the_letters_are_those_that_pass_the_plain_tests(dvs_module):
    random = np.random.default_rng(0)
    fields = [gaussian_filter(random.normal(size=(120, 300)), blur) for blur in (0.7, 2, (9, 0.6))]
    mask = np.vstack([field > level * field.std() for field in fields for level in (0.1, 0.8)])
    mask = np.pad(mask, ((0, 150), (0, 0))).astype(np.uint8)
    cv2.circle(mask, (75, len(mask) - 72), 65, color=1, thickness=5)
    cv2.circle(mask, (220, len(mask) - 72), 60, color=1, thickness=7)
    count, labels, statistics, _ = cv2.connectedComponentsWithStats(mask, connectivity=4)
    large = [label for label in range(1, count) if statistics[label, cv2.CC_STAT_AREA] >= 8]
    regions = [np.argwhere(label == labels.T).astype(np.int32, order="C") for label in large]
    bounds = statistics[large, :4].astype(np.intp)

    rejections = [
        plain_rejection(points, *box) for points, box in zip(regions, bounds, strict=True)
    ]
    assert set(rejections) == {None, "box", "eccentricity", "holes", "hull", "strokes"}
    letters = [index for index, rejection in enumerate(rejections) if rejection is None]
    assert dvs_module("letters")._letters_among(regions, bounds) == letters


def test_edge_crossings_and_gaussians_equal_plain_sums(dvs_module):
    text_map = dvs_module("text_map")
    edges = (np.random.default_rng(0).random((90, 130)) < 0.2).astype(np.uint8)
    boxes = np.array([[0, 12, 0, 9], [40, 61, 70, 85], [80, 90, 115, 130]])
    shares = text_map._shares_of_lines(cv2.integral(edges), boxes, np.empty((2, 3)))
    for (top, bottom, left, right), own_shares in zip(boxes, shares.T, strict=True):
        crop = edges[top:bottom, left:right]
        crossings = np.concatenate([crop.sum(axis=0), crop.sum(axis=1)])
        assert own_shares == pytest.approx([np.mean(crossings > 2), np.mean(crossings % 2 == 0)])

    centres, scores = np.array([[0, 1], [50, 77], [89, 129]]), np.array([1.0, 2, 3])
    grid = np.zeros((23, 33))
    text_map._add_gaussians(grid, centres, scores, 90, 130)
    sigma = math.sqrt(90 * 130) / 52
    profiles = []
    for positions, side, cells in zip(centres.T, edges.shape, grid.shape, strict=True):
        distances = (np.arange(cells) + 0.5) * side / cells - 0.5 - positions[:, None]
        is_near = np.abs(distances) <= math.ceil(2 * sigma)
        profiles.append(np.exp(-0.5 * (distances / sigma) ** 2) * is_near / sigma)
    assert grid == pytest.approx((profiles[0].T * scores) @ profiles[1])
