"""The differentiable metrics give the scorer's scores, and right gradients, on every device."""

import math
from functools import partial

import numpy as np
import pytest
import torch

import harness
from harness.scoring.density import fixation_density
from harness.torch import Item, cc, collate, kl, log_likelihood, nss, sim

SHAPES = [(60, 80), (75, 50), (200, 260)]
SIGMA_PX = 9
MAPS = {
    "positive": lambda noise: noise + 0.5,
    "negative in part": lambda noise: noise - 0.3,
    "mostly zero": lambda noise: (noise - 0.7).clip(0),
    "far from zero": lambda noise: 1000 + noise,
    "tiny": lambda noise: noise * 1e-25,
    "constant": lambda noise: 0 * noise + 0.1,
    "constant and negative": lambda noise: 0 * noise - 0.1,
    "zero": lambda noise: 0 * noise,
}
LOSSES = {
    "nss": (nss, "fixations"),
    "nss of tuebingen": (partial(nss, protocol="tuebingen"), "fixations"),
    "cc": (cc, "density"),
    "kl": (kl, "density"),
    "sim": (sim, "density"),
    "sim of tuebingen": (partial(sim, protocol="tuebingen"), "density"),
    "log_likelihood": (log_likelihood, "fixations"),
}


@pytest.fixture(params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param


def points_on(shape):
    """Return fixations around the centre, of which some share a pixel."""
    size = np.array(shape[::-1])
    points = np.random.default_rng(shape).normal(size / 2, size / 8, (30, 2)).clip(0, size - 1)
    return np.vstack([points, points[:8]])


def batch_of(shapes, device):
    items = []
    for shape in shapes:
        x, y = points_on(shape).astype(int).T
        counts = np.zeros(shape, np.float32)
        np.add.at(counts, (y, x), 1)
        pixels = np.flatnonzero(counts)
        density = fixation_density(pixels, counts.flat[pixels].astype(int), shape, SIGMA_PX)
        image = torch.zeros(3, *shape, dtype=torch.uint8)
        items.append(Item("", "", image, torch.tensor(counts), torch.tensor(density)))
    return collate(items).to(device)


def noise_maps(shapes, seed=0):
    random = np.random.default_rng(seed)
    ramps = [np.linspace(0.2, 1, width) for _, width in shapes]
    return [np.float32(random.random(s) * ramp) for s, ramp in zip(shapes, ramps, strict=True)]


def padded(maps, batch):
    """Join the maps with NaN for padding, which no score or gradient may depend on."""
    joined = torch.full_like(batch.density, math.nan)
    for row, values in zip(joined, maps, strict=True):
        row[: len(values), : values.shape[1]] = torch.tensor(values)
    return joined


def scorers_scores(maps, metric, **options):
    points = [points_on(values.shape) for values in maps]
    scores = harness.score_maps(maps, points, sigma_px=SIGMA_PX, metrics=[metric], **options)
    return np.asarray(scores.per_image[metric])


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
@pytest.mark.parametrize("kind", MAPS)
def test_a_padded_batch_gets_the_scorers_scores(device, kind, protocol):
    maps = [MAPS[kind](noise) for noise in noise_maps(SHAPES)]
    batch = batch_of(SHAPES, device)
    joined = padded(maps, batch).requires_grad_()
    scores = {
        "nss": nss(joined, batch.fixations, batch.mask, protocol=protocol),
        "cc": cc(joined, batch.density, batch.mask),
        "kl": kl(joined, batch.density, batch.mask),
        "sim": sim(joined, batch.density, batch.mask, protocol=protocol),
    }
    for metric, ours in scores.items():
        expected = scorers_scores(maps, metric, protocol=protocol)
        np.testing.assert_allclose(ours.tolist(), expected, rtol=0, atol=1e-4, err_msg=metric)
        (gradient,) = torch.autograd.grad(ours.sum(), joined)
        assert gradient.isfinite().all(), metric
        assert not gradient[~batch.mask].any(), metric


def test_the_log_likelihood_is_the_scorers_gain_above_that_of_the_uniform_density(device):
    logits = [5 * noise for noise in noise_maps(SHAPES)]
    for values in logits:
        values[0, 0] = -np.inf
    batch = batch_of(SHAPES, device)
    joined = padded(logits, batch).requires_grad_()
    ours = log_likelihood(joined, batch.fixations, batch.mask)
    gain = partial(scorers_scores, metric="ig", output="log-density")
    model = gain([values - np.log(np.exp(values).sum()) for values in logits])
    uniform = gain([np.full(shape, -np.log(math.prod(shape))) for shape in SHAPES])
    np.testing.assert_allclose(ours.tolist(), model - uniform, rtol=0, atol=1e-4)
    assert torch.autograd.grad(ours.sum(), joined)[0].isfinite().all()


@pytest.mark.parametrize("name", LOSSES)
def test_gradients_equal_finite_differences(device, name):
    metric, truth = LOSSES[name]
    shapes = [(5, 6), (6, 4)]
    batch = batch_of(shapes, device)
    # KL is steepest where a map is 0, so a finite difference there would be far off.
    maps = padded([noise + 0.1 for noise in noise_maps(shapes)], batch).nan_to_num().double()
    assert torch.autograd.gradcheck(
        lambda values: metric(values, getattr(batch, truth), batch.mask), maps.requires_grad_()
    )


@pytest.mark.parametrize("name", LOSSES)
def test_half_precision_and_a_channel_axis_need_no_conversion(device, name):
    metric, truth = LOSSES[name]
    batch = batch_of([(300, 400)], device)
    maps = padded(noise_maps([(300, 400)]), batch).half()
    expected = metric(maps.double(), getattr(batch, truth), batch.mask).float()
    with torch.autocast(device):
        scores = metric(maps[:, None], getattr(batch, truth))
    torch.testing.assert_close(scores, expected, rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        ((2, 30, 40), {}, "Resize the maps"),
        ((1, 60, 80), {}, "scored against has"),
        ((60, 80), {}, "Give a batch"),
        ((2, 3, 60, 80), {}, "Give a batch"),
        ((2, 60, 80), {"protocol": "MIT"}, "mit or tuebingen"),
    ],
)
def test_a_mistake_gets_its_fix(shape, options, message):
    with pytest.raises(harness.HarnessError, match=message):
        nss(torch.ones(shape), torch.ones(2, 60, 80), **options)
