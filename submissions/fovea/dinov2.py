"""The forward pass of DINOv2-small, a vision transformer, from its published weights."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

PATCH, WIDTH, HEADS = 14, 384, 6
TRAINED_GRID = 37
TAPPED_BLOCKS = (3, 7, 11)


class Dinov2:
    channels = WIDTH * len(TAPPED_BLOCKS)

    def __init__(self, path: Path, device: str, dtype: torch.dtype = torch.float32) -> None:
        self.weights = {name: w.to(device, dtype) for name, w in load_file(path).items()}
        self.dtype = dtype

    def __call__(self, images: Tensor) -> Tensor:
        """From standardised images whose sides are whole patches to each patch's features."""
        count, _, height, width = images.shape
        grid = height // PATCH, width // PATCH
        kernel, bias = self._pair("embeddings.patch_embeddings.projection")
        patches = functional.conv2d(images.to(self.dtype), kernel, bias, stride=PATCH)
        places = self.weights["embeddings.position_embeddings"]
        trained = places[:, 1:].mT.reshape(1, WIDTH, TRAINED_GRID, TRAINED_GRID)
        patches = patches + functional.interpolate(trained, grid, mode="bicubic")
        summary = (self.weights["embeddings.cls_token"] + places[:, :1]).expand(count, -1, -1)
        x = torch.cat([summary, patches.flatten(2).mT], dim=1)
        tapped = []
        for block in range(TAPPED_BLOCKS[-1] + 1):
            x = self._block(x, f"encoder.layer.{block}")
            if block in TAPPED_BLOCKS:
                tapped.append(functional.layer_norm(x[:, 1:], [WIDTH]))
        return torch.cat(tapped, dim=2).view(count, *grid, -1).float()

    def _block(self, x: Tensor, name: str) -> Tensor:
        y = functional.layer_norm(x, [WIDTH], *self._pair(f"{name}.norm1"), eps=1e-6)
        query, key, value = (
            self._linear(y, f"{name}.attention.attention.{part}")
            .view(*x.shape[:2], HEADS, -1)
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        y = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        y = self._linear(y, f"{name}.attention.output.dense")
        x = torch.addcmul(x, y, self.weights[f"{name}.layer_scale1.lambda1"])
        y = functional.layer_norm(x, [WIDTH], *self._pair(f"{name}.norm2"), eps=1e-6)
        y = self._linear(functional.gelu(self._linear(y, f"{name}.mlp.fc1")), f"{name}.mlp.fc2")
        return torch.addcmul(x, y, self.weights[f"{name}.layer_scale2.lambda1"])

    def _linear(self, x: Tensor, name: str) -> Tensor:
        return functional.linear(x, *self._pair(name))

    def _pair(self, name: str) -> tuple[Tensor, Tensor]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
