"""eDN's shortcuts, and the batches that it makes for a GPU, leave its results as they are."""

import numpy as np
import pytest
import torch
from edn import Edn
from edn_convolution import DirectBank, FourierBank
from edn_inputs import network_inputs, padded_size, working_size
from edn_networks import Ensemble
from PIL import Image
from torch.nn import functional
from transfers import upload_images

from benchmarks.plain_edn import PlainEnsemble
from harness.support import resources


def picture(height, width):
    """Return smooth colours that leave the darkest and the brightest levels unused."""
    cells = np.random.default_rng(height).integers(40, 200, (12, 16, 3), np.uint8)
    return np.array(Image.fromarray(cells).resize((width, height), Image.Resampling.BILINEAR))


@pytest.mark.parametrize("side", [5, 7, 9])
def test_both_banks_equal_conv2d(side):
    random = np.random.default_rng(side)
    filters = random.normal(size=(40, side, side, 16))
    images = torch.tensor(random.normal(size=(2, 16, 69, 37)), dtype=torch.float32)
    weights = torch.tensor(filters, dtype=torch.float32).permute(0, 3, 1, 2)
    plain = functional.conv2d(images, weights, padding="same")
    for bank in (DirectBank(filters, "cpu"), FourierBank(filters)):
        responses = torch.cat(list(bank(images)), dim=2)
        torch.testing.assert_close(responses, plain, rtol=0, atol=1e-5 * float(plain.abs().max()))


@pytest.mark.parametrize("shape", [(48, 64), (51, 45)])
def test_the_networks_equal_their_plain_definition_up_to_the_borders(shape):
    pixels = torch.tensor(picture(*shape)).permute(2, 0, 1)[None].float()
    images = {"RGB": pixels, "YCbCr": pixels.flip(1)}
    outputs = zip(Ensemble("cpu")(images, None), PlainEnsemble()(images, None), strict=True)
    for ours, plain in outputs:
        torch.testing.assert_close(ours, plain, rtol=0, atol=1e-3 * float(plain.abs().max()))


@pytest.mark.parametrize("shape", [(600, 800), (1100, 700), (60, 90)])
def test_the_inputs_are_rounded_as_pillow_rounds_them(shape):
    image = picture(*shape)
    inputs = network_inputs(upload_images([image], "cpu")).images
    rgb, ycbcr = (inputs[space][0].permute(1, 2, 0).numpy() for space in ("RGB", "YCbCr"))
    size = working_size(*shape)[::-1]
    errors = np.abs(rgb - np.array(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC)))
    # Pillow's weights have fewer digits, which can tip a value that lies half way between levels.
    assert errors.max() <= 1
    assert errors.mean() < 0.002
    stretched = np.floor(255 * (rgb - rgb.min()) / np.ptp(rgb) + 0.5).astype(np.uint8)
    np.testing.assert_array_equal(ycbcr, Image.fromarray(stretched).convert("YCbCr"))


@pytest.mark.slow
def test_an_image_gets_the_same_map_in_a_padded_batch_as_alone():
    shapes = [(683, 1024), (683, 1024), (340, 500), (500, 400)]
    assert padded_size(*shapes[0]) == padded_size(*shapes[2]) != padded_size(*shapes[3])
    assert working_size(*shapes[0]) != working_size(*shapes[2])
    images = [picture(*shape) for shape in shapes]
    images[0] = images[0][::-1] // 2
    model = Edn(np.loadtxt(resources.SUBMISSIONS / "edn" / "readout.txt"), "cpu")
    for image, in_batch in zip(images, model.predict_batch(images), strict=True):
        (alone,) = model.predict_batch([image])
        assert in_batch.shape == image.shape[:2]
        assert np.ptp(alone) == 255
        np.testing.assert_allclose(in_batch.astype(int), alone, rtol=0, atol=1)
