"""What the readout sees of an image. None of it is trained."""

import math
from collections.abc import Callable

import torch
from dinov2 import PATCH
from torch import Tensor
from torch.nn import functional

PATCHES = 830  # About so many, in the image's own proportions
MAX_PATCHES_A_SIDE = 200
DETAIL_PX = 16  # Pixels along one cell of the fine grid, which has two cells to a patch
DETAIL_CHANNELS = 13
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Backbone = Callable[[Tensor], Tensor]


def describe(images: Tensor, backbone: Backbone) -> tuple[Tensor, Tensor]:
    """From a batch of 8-bit RGB images, the backbone's features and the fine grid's."""
    pixels = images.permute(0, 3, 1, 2).float() / 255
    aspect = math.sqrt(pixels.shape[3] / pixels.shape[2])
    rows, columns = (
        min(max(round(math.sqrt(PATCHES) * ratio), 4), MAX_PATCHES_A_SIDE)
        for ratio in (1 / aspect, aspect)
    )
    small = _resized(pixels, rows * PATCH, columns * PATCH)
    mean, deviation = (small.new_tensor(values)[:, None, None] for values in (MEAN, DEVIATION))
    grey = _resized(pixels.mean(dim=1, keepdim=True), 2 * rows * DETAIL_PX, 2 * columns * DETAIL_PX)
    colour = functional.avg_pool2d(small, PATCH // 2)
    saturation = colour.amax(dim=1, keepdim=True) - colour.amin(dim=1, keepdim=True)
    return backbone((small - mean) / deviation), torch.cat(
        [*_strokes(grey), colour, saturation], dim=1
    )


def _strokes(grey: Tensor) -> list[Tensor]:
    """Edges at three scales, the finest of which the backbone cannot resolve.

    Text has edges both ways in every small square, and lines and bars have them one way.
    """
    found = []
    for cell in (DETAIL_PX, DETAIL_PX // 2, DETAIL_PX // 4):
        across = torch.diff(grey, dim=3, append=grey[..., -1:]).abs()
        down = torch.diff(grey, dim=2, append=grey[..., -1:, :]).abs()
        edges = functional.avg_pool2d(torch.cat([across, down], dim=1), 4)
        edges = torch.cat([edges, edges.amin(dim=1, keepdim=True)], dim=1)
        found.append(4 * functional.avg_pool2d(edges, cell // 4).sqrt())
        grey = functional.avg_pool2d(grey, 2)
    return found


def _resized(pixels: Tensor, height: int, width: int) -> Tensor:
    resized: Tensor = functional.interpolate(
        pixels, (height, width), mode="bilinear", antialias=True
    )
    return resized
