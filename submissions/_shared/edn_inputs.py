"""This module turns 8-bit RGB images into the inputs of eDN's networks, on the images' device.

It rounds as Pillow does, which the authors used, because hard thresholds in the networks would
magnify a difference of one grey level.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from transfers import upload

YCBCR_FROM_RGB = ((0.299, 0.587, 0.114), (-0.16874, -0.33126, 0.5), (0.5, -0.41869, -0.08131))
YCBCR_OFFSETS = (0, 128, 128)
YCBCR_STEPS_PER_LEVEL = 64  # Pillow rounds each product with the matrix to this part of a level.

# cuDNN plans its work again for each new shape, so mixed sizes are padded to a multiple of this.
PADDING_STEP_PX = 32
RESIZED_ROWS_AT_ONCE = 1024  # All rows of a very large image would take much memory as floats.


class Inputs(NamedTuple):
    """This record holds the arguments of `Ensemble` for a batch."""

    images: dict[str, Tensor]
    mask: Tensor | None


def working_size(height: int, width: int) -> tuple[int, int]:
    """Return the size at which the networks see an image, which is about 384 by 512 pixels."""
    zoom = 256 / max(height, width) + 192 / min(height, width)
    return int(height * zoom), int(width * zoom)


def padded_size(height: int, width: int) -> tuple[int, int]:
    """Return the size to which an image is padded if it shares a batch with other sizes."""
    rows, columns = (ceil(side / PADDING_STEP_PX) for side in working_size(height, width))
    return rows * PADDING_STEP_PX, columns * PADDING_STEP_PX


def network_inputs(stacks: Sequence[Tensor]) -> Inputs:
    """Return one batch of the images in some stacks, which must have the same `padded_size`.

    A stack holds images of one size, as (image, row, column, channel).
    """
    resized = [_resize(stack) for stack in stacks]
    # Only the YCbCr version has its contrast stretched to the full range.
    stretched = [_stretch_contrast(stack) for stack in resized]
    if len({stack.shape[2:] for stack in resized}) == 1:
        return Inputs({"RGB": torch.cat(resized), "YCbCr": _ycbcr(torch.cat(stretched))}, None)
    size = padded_size(*stacks[0].shape[1:3])
    mask = _pad_and_join([torch.ones_like(stack[:, :1]) for stack in resized], *size)
    ycbcr = _ycbcr(_pad_and_join(stretched, *size)).mul_(mask)
    return Inputs({"RGB": _pad_and_join(resized, *size), "YCbCr": ycbcr}, mask)


def _resize(stack: Tensor) -> Tensor:
    """Return the images at their working size, as (image, channel, row, column)."""
    height, width = working_size(*stack.shape[1:3])
    narrowed = []
    for band in torch.split(stack.permute(0, 3, 1, 2), RESIZED_ROWS_AT_ONCE, dim=2):
        # Three channels are too few to vectorise over, so they are stored one after another.
        pixels = band.to(torch.float32, memory_format=torch.contiguous_format)
        narrowed.append(_interpolate(pixels, band.shape[2], width))
    return _interpolate(torch.cat(narrowed, dim=2), height, width)


def _interpolate(pixels: Tensor, height: int, width: int) -> Tensor:
    size = height, width
    resized: Tensor = functional.interpolate(pixels, size, mode="bicubic", antialias=True)
    return resized.add_(0.5).floor_().clamp_(0, 255)


def _stretch_contrast(rgb: Tensor) -> Tensor:
    low = rgb.amin(dim=(1, 2, 3), keepdim=True)
    high = rgb.amax(dim=(1, 2, 3), keepdim=True)
    return (rgb - low).mul_(255).div_((high - low).clamp_(min=1)).add_(0.5).floor_()


def _ycbcr(rgb: Tensor) -> Tensor:
    device = str(rgb.device)
    matrix = upload(YCBCR_FROM_RGB, device)[..., None, None] * YCBCR_STEPS_PER_LEVEL
    products = (matrix * rgb[:, None]).add_(0.5).trunc_()
    levels = products.sum(dim=2).div_(YCBCR_STEPS_PER_LEVEL).floor_()
    return levels.add_(upload(YCBCR_OFFSETS, device)[:, None, None])


def _pad_and_join(stacks: Sequence[Tensor], height: int, width: int) -> Tensor:
    """Join images of different sizes, with zeros below and to the right of each."""
    padded = [
        functional.pad(stack, (0, width - stack.shape[3], 0, height - stack.shape[2]))
        for stack in stacks
    ]
    return torch.cat(padded)
