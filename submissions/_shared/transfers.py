"""This module moves a batch of images to a device, and their maps back.

A GPU works through a queue of kernels while Python adds to it. An ordinary copy in either direction
waits until that queue is empty, so a model should make only one such copy for a batch, at its end.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor


def predict_in_groups(
    images: Sequence[NDArray[np.uint8]],
    device: str,
    input_size: Callable[[int, int], tuple[int, int]],
    predict: Callable[[Sequence[Tensor]], list[Tensor]],
) -> list[NDArray[Any]]:
    """Return the maps of RGB images of any sizes, in their order.

    Args:
        input_size: This gives the size at which the network sees an image of a height and width.
            Neighbours for which it is the same are predicted together.
        predict: This turns some stacks of `upload_images` into a stack of maps for each.
    """
    stacks = upload_images(images, device)
    maps = []
    for _, group in groupby(stacks, key=lambda stack: input_size(*stack.shape[1:3])):
        maps += predict(list(group))
    return _download_maps(maps)


def upload_images(images: Sequence[NDArray[np.uint8]], device: str) -> list[Tensor]:
    """Copy RGB images to `device` without waiting, and keep their order.

    Neighbours of one size share a tensor, which has the axes (image, row, column, channel).
    """
    stacks = []
    for shape, neighbours in groupby(images, key=np.shape):
        group = list(neighbours)
        stack = _staging_tensor((len(group), *shape), torch.uint8, device)
        np.stack(group, out=stack.numpy())
        stacks.append(stack.to(device, non_blocking=True))
    return stacks


def upload(values: ArrayLike, device: str) -> Tensor:
    """Copy numbers to `device` without waiting, as float32, since most GPUs are slow at float64."""
    staged = _staging_tensor(np.shape(values), torch.float32, device)
    staged.numpy()[...] = values
    return staged.to(device, non_blocking=True)


def _download_maps(stacks: Sequence[Tensor]) -> list[NDArray[Any]]:
    """Return the maps of some (image, row, column) tensors in order, with one copy for them all."""
    on_host = torch.cat([stack.flatten() for stack in stacks]).cpu()
    parts = on_host.split_with_sizes([stack.numel() for stack in stacks])
    maps: list[NDArray[Any]] = []
    for part, stack in zip(parts, stacks, strict=True):
        maps.extend(part.view(stack.shape).numpy())
    return maps


def _staging_tensor(shape: Sequence[int], dtype: torch.dtype, device: str) -> Tensor:
    """Return an empty tensor on the host. A GPU can read it by itself only if it is pinned."""
    return torch.empty(shape, dtype=dtype, pin_memory=device.startswith("cuda"))
