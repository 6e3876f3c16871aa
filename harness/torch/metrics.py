"""This module has batched, differentiable versions of the metrics that can serve as losses.

Every tensor has the axes (image, row, column), or (image, 1, row, column). A `mask` is true on the
images' own pixels, and whatever lies outside it is ignored. Each function returns one score for
each image, in at least single precision. None of them checks the values that it is given, because
that would mean waiting for the GPU.
"""

import math
from typing import Literal, NamedTuple

import torch
from torch import Tensor

from harness.core.choices import ProtocolName
from harness.scoring.kernels.sums import EPSILON
from harness.support.errors import HarnessError

Protocol = Literal["mit", "tuebingen"]


class _Rows(NamedTuple):
    """This record holds a metric's arguments as (image, pixel), with zeros outside the mask."""

    maps: Tensor
    truth: Tensor
    mask: Tensor


def nss(
    maps: Tensor, fixations: Tensor, mask: Tensor | None = None, *, protocol: Protocol = "mit"
) -> Tensor:
    """Return each map's mean z-score at the fixations, or 0 for a constant map.

    `fixations` holds the number of fixations on each pixel. For `mit`, a pixel counts only once.
    """
    maps, counts, mask = _as_rows(maps, fixations, mask)
    degrees_of_freedom = mask.sum(dim=1).to(maps.dtype)
    if _is_mit(protocol):
        counts = (counts > 0).to(maps.dtype)
        degrees_of_freedom = degrees_of_freedom - 1
    at_fixations = (_unit_deviations(maps, mask) * counts).sum(dim=1) / counts.sum(dim=1)
    return at_fixations * degrees_of_freedom.sqrt()


def cc(maps: Tensor, density: Tensor, mask: Tensor | None = None) -> Tensor:
    """Return Pearson's correlation of each map and its density, or 0 if either is constant."""
    maps, density, mask = _as_rows(maps, density, mask)
    return (_unit_deviations(maps, mask) * _unit_deviations(density, mask)).sum(dim=1)


def kl(maps: Tensor, density: Tensor, mask: Tensor | None = None) -> Tensor:
    """Return the nats that are lost when each map stands for its density. Lower is better."""
    maps, density, mask = _as_rows(maps, density, mask)
    predicted, true = _as_distribution(maps, mask), _as_distribution(density, mask)
    return (true * ((true + EPSILON).log() - (predicted + EPSILON).log())).sum(dim=1)


def sim(
    maps: Tensor, density: Tensor, mask: Tensor | None = None, *, protocol: Protocol = "mit"
) -> Tensor:
    """Return the mass that each map and its density share. For `mit`, both lose their minimum."""
    maps, density, mask = _as_rows(maps, density, mask)
    if _is_mit(protocol):
        maps, density = _stretched(maps, mask), _stretched(density, mask)
    return torch.minimum(_as_distribution(maps, mask), _as_distribution(density, mask)).sum(dim=1)


def log_likelihood(logits: Tensor, fixations: Tensor, mask: Tensor | None = None) -> Tensor:
    """Return the bits for each fixation that each density gains over the uniform one.

    `logits` are log densities, which need not be normalised. `fixations` holds the number of
    fixations on each pixel, or any other weights.
    """
    logits, counts, mask = _as_rows(logits, fixations, mask)
    logits = logits.where(mask, -math.inf)
    log_density = logits - logits.logsumexp(dim=1, keepdim=True)
    # An impossible pixel without a fixation must add nothing, but 0 times infinity is NaN.
    nats = (log_density.where(counts > 0, 0) * counts).sum(dim=1) / counts.sum(dim=1)
    return (nats + mask.sum(dim=1).to(nats.dtype).log()) / math.log(2)


def _as_rows(maps: Tensor, truth: Tensor, mask: Tensor | None) -> _Rows:
    if mask is None:
        mask = torch.ones_like(maps, dtype=torch.bool)
    shapes = [tuple(tensor.shape) for tensor in (maps, truth, mask)]
    maps, truth, mask = (
        tensor.squeeze(1) if tensor.ndim == 4 else tensor for tensor in (maps, truth, mask)
    )
    if maps.ndim != 3:
        raise HarnessError(
            f"The maps have the shape {shapes[0]}. Give a batch, as (image, row, column) or "
            "(image, 1, row, column)."
        )
    if not maps.shape == truth.shape == mask.shape:
        other = shapes[1] if truth.shape != maps.shape else shapes[2]
        raise HarnessError(
            f"The maps have the shape {shapes[0]}, but what they are scored against has {other}. "
            "Resize the maps with `torch.nn.functional.interpolate`."
        )
    # Half precision cannot hold a density's values, nor a sum over all pixels.
    dtype = torch.promote_types(maps.dtype, torch.float32)
    mask = mask.flatten(1).bool()
    return _Rows(
        maps=maps.flatten(1).to(dtype).where(mask, 0),
        truth=truth.flatten(1).to(dtype).where(mask, 0),
        mask=mask,
    )


def _is_mit(protocol: Protocol) -> bool:
    if protocol not in tuple(ProtocolName):
        raise HarnessError(f"There is no protocol {protocol!r}. Give {' or '.join(ProtocolName)}.")
    return ProtocolName(protocol) is ProtocolName.MIT


def _minimum(rows: Tensor, mask: Tensor) -> Tensor:
    return rows.where(mask, math.inf).amin(dim=1, keepdim=True)


def _stretched(rows: Tensor, mask: Tensor) -> Tensor:
    """Shift and scale each row to run from 0 to 1. A constant row becomes 0."""
    shifted = (rows - _minimum(rows, mask)) * mask
    # No metric depends on this scale, which only keeps squares and sums within range.
    spread = shifted.detach().amax(dim=1, keepdim=True)
    return shifted / spread.where(spread > 0, 1)


def _unit_deviations(rows: Tensor, mask: Tensor) -> Tensor:
    """Return each row's deviations from its mean, scaled to a norm of 1 unless they are all 0."""
    stretched = _stretched(rows, mask)
    mean = stretched.sum(dim=1, keepdim=True) / mask.sum(dim=1, keepdim=True)
    deviations = (stretched - mean) * mask
    squared_norm = deviations.square().sum(dim=1, keepdim=True)
    return deviations / squared_norm.where(squared_norm > 0, 1).sqrt()


def _as_distribution(rows: Tensor, mask: Tensor) -> Tensor:
    """Scale each row to sum to 1, after shifting a negative minimum to 0. Zeros become uniform."""
    minimum = _minimum(rows, mask)
    shifted = (rows - minimum.where(minimum < 0, 0)) * mask
    # Adding the mask, rather than choosing it, lets a gradient lead away from a map of zeros.
    shifted = shifted + mask * (shifted.sum(dim=1, keepdim=True) == 0)
    return shifted / shifted.sum(dim=1, keepdim=True)
