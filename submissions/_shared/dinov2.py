"""This module runs DINOv2-small, a vision transformer, from its published weights.

It has only the forward pass, so that the model's image needs no `transformers`.
"""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

PATCH_PX = 14
TOKEN_CHANNELS = 384
ATTENTION_HEADS = 6
TRAINED_GRID_SIDE = 37  # The position embeddings were learned for this many patches along a side.
OUTPUT_BLOCKS = (3, 7, 11)  # The features are the outputs of these blocks, counted from 0.


class Dinov2:
    """This class computes the features of each patch of an image. Its weights are never trained."""

    channels = TOKEN_CHANNELS * len(OUTPUT_BLOCKS)

    def __init__(self, path: Path, device: str, dtype: torch.dtype = torch.float32) -> None:
        """Load the safetensors file of facebook/dinov2-small onto `device`, as `dtype`."""
        self.weights = {name: weight.to(device, dtype) for name, weight in load_file(path).items()}
        self.dtype = dtype

    def __call__(self, images: Tensor) -> Tensor:
        """Return the features of a batch of images.

        Args:
            images: Standardised RGB values, as (image, channel, row, column). The height and width
                must be multiples of `PATCH_PX`.

        Returns:
            The outputs of `OUTPUT_BLOCKS` in float32, as (image, patch row, patch column, channel).
            Each block's output has mean 0 and variance 1 at each patch.
        """
        image_count, _, height, width = images.shape
        grid = height // PATCH_PX, width // PATCH_PX
        tokens = self._embed(images, grid)
        outputs = []
        for block in range(OUTPUT_BLOCKS[-1] + 1):
            tokens = self._add_attention(tokens, f"encoder.layer.{block}")
            tokens = self._add_mlp(tokens, f"encoder.layer.{block}")
            if block in OUTPUT_BLOCKS:
                patch_tokens = tokens[:, 1:]
                outputs.append(functional.layer_norm(patch_tokens, [TOKEN_CHANNELS]))
        return torch.cat(outputs, dim=2).view(image_count, *grid, -1).float()

    def _embed(self, images: Tensor, grid: tuple[int, int]) -> Tensor:
        """Return the class token and then a token for each patch, as (image, token, channel)."""
        kernel, bias = self._weight_and_bias("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(images.to(self.dtype), kernel, bias, stride=PATCH_PX)
        positions = self.weights["embeddings.position_embeddings"]
        trained_shape = 1, TOKEN_CHANNELS, TRAINED_GRID_SIDE, TRAINED_GRID_SIDE
        patch_positions = positions[:, 1:].mT.reshape(trained_shape)
        patches = patches + functional.interpolate(patch_positions, grid, mode="bicubic")
        class_token = self.weights["embeddings.cls_token"] + positions[:, :1]
        return torch.cat([class_token.expand(len(images), -1, -1), patches.flatten(2).mT], dim=1)

    def _add_attention(self, tokens: Tensor, block: str) -> Tensor:
        normalised = self._layer_norm(tokens, f"{block}.norm1")

        def project_to_heads(name: str) -> Tensor:
            projected = self._linear(normalised, f"{block}.attention.attention.{name}")
            return projected.view(*tokens.shape[:2], ATTENTION_HEADS, -1).transpose(1, 2)

        query, key, value = map(project_to_heads, ("query", "key", "value"))
        heads = functional.scaled_dot_product_attention(query, key, value)
        update = self._linear(heads.transpose(1, 2).flatten(2), f"{block}.attention.output.dense")
        return torch.addcmul(tokens, update, self.weights[f"{block}.layer_scale1.lambda1"])

    def _add_mlp(self, tokens: Tensor, block: str) -> Tensor:
        normalised = self._layer_norm(tokens, f"{block}.norm2")
        hidden = functional.gelu(self._linear(normalised, f"{block}.mlp.fc1"))
        update = self._linear(hidden, f"{block}.mlp.fc2")
        return torch.addcmul(tokens, update, self.weights[f"{block}.layer_scale2.lambda1"])

    def _layer_norm(self, tokens: Tensor, name: str) -> Tensor:
        weight, bias = self._weight_and_bias(name)
        return functional.layer_norm(tokens, [TOKEN_CHANNELS], weight, bias, eps=1e-6)

    def _linear(self, tokens: Tensor, name: str) -> Tensor:
        return functional.linear(tokens, *self._weight_and_bias(name))

    def _weight_and_bias(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
