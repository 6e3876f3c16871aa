"""This module computes the two inputs of Fovea's readout from an image. Nothing in it is trained.

The backbone's features have one cell for each patch. The details are edges and colours on a finer
grid, which has two cells along each side of a patch.
"""

import math
from collections.abc import Callable, Sequence

import torch
from dinov2 import PATCH_PX
from torch import Tensor
from torch.nn import functional
from transfers import upload

TARGET_PATCH_COUNT = 830  # An image is resized to about this many patches, in its own proportions.
MIN_PATCHES_PER_SIDE, MAX_PATCHES_PER_SIDE = 4, 200
DETAIL_CELL_PX = 16  # Edges are found on an image with this many pixels along each fine cell.
DETAIL_CHANNELS = 13  # These are three edge measures at three scales, RGB and saturation.
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_DEVIATION = (0.229, 0.224, 0.225)

Backbone = Callable[[Tensor], Tensor]
"""A function from standardised images to their features, which works as `Dinov2` does."""


def readout_inputs(stacks: Sequence[Tensor], backbone: Backbone) -> tuple[Tensor, Tensor]:
    """Return the features and the details of all images in some stacks, as one batch.

    A stack holds 8-bit RGB images of one size, as (image, row, column, channel), and all sizes must
    have the same `patch_grid`. The features have the axes (image, row, column, channel), and the
    details have (image, channel, row, column).
    """
    rows, columns = patch_grid(*stacks[0].shape[1:3])
    resized_stacks, grey_stacks = [], []
    for stack in stacks:
        pixels = stack.permute(0, 3, 1, 2).to(torch.float32, memory_format=torch.contiguous_format)
        pixels /= 255
        resized_stacks.append(_resize(pixels, rows * PATCH_PX, columns * PATCH_PX))
        grey = pixels.mean(dim=1, keepdim=True)
        grey_stacks.append(_resize(grey, 2 * rows * DETAIL_CELL_PX, 2 * columns * DETAIL_CELL_PX))
    resized, grey = torch.cat(resized_stacks), torch.cat(grey_stacks)

    mean = upload(IMAGENET_MEAN, str(resized.device))[:, None, None]
    deviation = upload(IMAGENET_DEVIATION, str(resized.device))[:, None, None]
    features = backbone((resized - mean) / deviation)

    colour = functional.avg_pool2d(resized, PATCH_PX // 2)
    saturation = colour.amax(dim=1, keepdim=True) - colour.amin(dim=1, keepdim=True)
    details = torch.cat([*_edge_strengths(grey), colour, saturation], dim=1)
    return features, details


def patch_grid(height: int, width: int) -> tuple[int, int]:
    """Return the rows and columns of patches that an image of this size is resized to."""
    square_side = math.sqrt(TARGET_PATCH_COUNT)
    stretch = math.sqrt(width / height)
    rows, columns = (
        min(max(round(square_side * factor), MIN_PATCHES_PER_SIDE), MAX_PATCHES_PER_SIDE)
        for factor in (1 / stretch, stretch)
    )
    return rows, columns


def _edge_strengths(grey: Tensor) -> list[Tensor]:
    """Return the strength of edges at three scales, the finest too fine for the backbone.

    Each scale has three channels: change along x, change along y, and the lesser of the two in each
    small square. The last tells text, which has edges both ways, from lines and bars.
    """
    scales = []
    for cell_px in (DETAIL_CELL_PX, DETAIL_CELL_PX // 2, DETAIL_CELL_PX // 4):
        along_x = torch.diff(grey, dim=3, append=grey[..., -1:]).abs()
        along_y = torch.diff(grey, dim=2, append=grey[..., -1:, :]).abs()
        edges = functional.avg_pool2d(torch.cat([along_x, along_y], dim=1), 4)
        both_ways = edges.amin(dim=1, keepdim=True)
        edges = torch.cat([edges, both_ways], dim=1)
        scales.append(4 * functional.avg_pool2d(edges, cell_px // 4).sqrt())
        grey = functional.avg_pool2d(grey, 2)
    return scales


def _resize(pixels: Tensor, height: int, width: int) -> Tensor:
    size = height, width
    resized: Tensor = functional.interpolate(pixels, size, mode="bilinear", antialias=True)
    return resized
