"""This module joins items of any sizes into a batch, by padding them."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from harness.torch.dataset import Item


class Batch(NamedTuple):
    """A batch holds several items, each padded with zeros at the bottom and on the right."""

    names: list[str]
    questions: list[str]
    images: Tensor
    """The 8-bit RGB pixels have the axes (item, channel, row, column)."""
    fixations: Tensor
    """This holds the number of fixations on each pixel, as (item, row, column)."""
    density: Tensor
    """These are the fixation densities, as (item, row, column)."""
    mask: Tensor
    """This is true on each item's own pixels. Give it to a metric, to leave out the padding."""

    def to(self, device: torch.device | str) -> "Batch":
        """Return the batch with its tensors on `device`."""
        return self._replace(
            images=self.images.to(device),
            fixations=self.fixations.to(device),
            density=self.density.to(device),
            mask=self.mask.to(device),
        )


def collate(items: Sequence[Item]) -> Batch:
    """Join items of any sizes. Give this function to a `DataLoader` as its `collate_fn`."""
    return Batch(
        names=[item.name for item in items],
        questions=[item.question for item in items],
        images=_pad_and_stack([item.image for item in items]),
        fixations=_pad_and_stack([item.fixations for item in items]),
        density=_pad_and_stack([item.density for item in items]),
        mask=_pad_and_stack([torch.ones_like(item.density, dtype=torch.bool) for item in items]),
    )


def _pad_and_stack(tensors: Sequence[Tensor]) -> Tensor:
    height = max(tensor.shape[-2] for tensor in tensors)
    width = max(tensor.shape[-1] for tensor in tensors)
    padded = [
        functional.pad(tensor, (0, width - tensor.shape[-1], 0, height - tensor.shape[-2]))
        for tensor in tensors
    ]
    return torch.stack(padded)
