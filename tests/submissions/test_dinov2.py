"""Fovea's own DINOv2 forward pass gives the same features as the one in `transformers`."""

import pytest
import torch
from dinov2 import Dinov2
from torch.nn import functional

pytestmark = pytest.mark.slow

PATCH_PX = 14


@pytest.fixture(scope="module")
def theirs():
    """Return a model of the shape of facebook/dinov2-small, with seeded random weights."""
    # The import takes seconds, which runs that only collect this file should not pay.
    from transformers import Dinov2Config, Dinov2Model

    config = Dinov2Config(
        hidden_size=384,
        num_hidden_layers=12,
        num_attention_heads=6,
        patch_size=PATCH_PX,
        image_size=37 * PATCH_PX,
    )
    model = Dinov2Model(config).eval().requires_grad_(False)
    # A new model has zero biases, scales of one and nearly uniform attention, which would hide
    # many mistakes. With these values every parameter affects the output.
    generator = torch.Generator().manual_seed(0)
    for name, parameter in model.named_parameters():
        if "lambda" in name or ("norm" in name and name.endswith("weight")):
            parameter.uniform_(0.3, 1.5, generator=generator)
        elif name.endswith("weight"):
            parameter.normal_(std=parameter[0].numel() ** -0.5, generator=generator)
        else:
            parameter.normal_(std=0.3, generator=generator)
    # Small embeddings make the layer norms' epsilon affect the output too.
    for parameter in model.embeddings.parameters():
        parameter *= 0.01
    return model


@pytest.fixture(scope="module")
def ours(theirs, tmp_path_factory):
    """Return our model, loaded from the file that `transformers` writes for publishing."""
    folder = tmp_path_factory.mktemp("dinov2")
    theirs.save_pretrained(folder)
    return Dinov2(folder / "model.safetensors", "cpu")


@pytest.mark.parametrize(
    ("image_count", "rows", "columns"),
    [
        pytest.param(2, 6, 6, id="a batch of square images"),
        pytest.param(1, 4, 45, id="shorter and wider than the trained grid"),
    ],
)
def test_the_features_equal_those_of_transformers(ours, theirs, image_count, rows, columns):
    shape = (image_count, 3, rows * PATCH_PX, columns * PATCH_PX)
    images = torch.randn(shape, generator=torch.Generator().manual_seed(1))

    # The first hidden state is the embedding, and the first token of each is the class token.
    hidden_states = theirs(images, output_hidden_states=True).hidden_states
    blocks = [functional.layer_norm(hidden_states[index][:, 1:], [384]) for index in (4, 8, 12)]
    expected = torch.cat(blocks, dim=2).view(image_count, rows, columns, -1)

    torch.testing.assert_close(ours(images), expected, rtol=0, atol=2e-5)
