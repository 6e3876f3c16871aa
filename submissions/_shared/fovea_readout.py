"""This module has Fovea's trained part, which turns an image's features into a fixation density."""

import torch
from fovea_inputs import DETAIL_CHANNELS
from torch import Tensor, nn
from torch.nn import functional

PATCH_CHANNELS = 96  # The readout has this many channels on the grid of patches.
FINE_CHANNELS = 16  # It has this many on the finer grid of the details.
PRIOR_GRID = (7, 9)
ENSEMBLE_SIZE = 3


class Readout(nn.Module):
    """This small network gives a logit of the fixation density for each cell of the fine grid."""

    def __init__(self, channels: int, dropout: float = 0.0) -> None:
        """Build it for features with `channels`, of which training drops the share `dropout`."""
        super().__init__()
        self.dropout = dropout
        # The layers' names are the keys of fovea_readout.safetensors.
        self.project = nn.Linear(channels, PATCH_CHANNELS)
        self.context = nn.Linear(PATCH_CHANNELS, PATCH_CHANNELS)
        self.place = nn.Conv2d(4, PATCH_CHANNELS, 1)
        self.surround = nn.Conv2d(
            PATCH_CHANNELS, PATCH_CHANNELS, 7, padding=3, groups=PATCH_CHANNELS
        )
        self.mix = nn.Conv2d(PATCH_CHANNELS, PATCH_CHANNELS, 1)
        self.refine = nn.Conv2d(PATCH_CHANNELS, 4 * FINE_CHANNELS, 1)
        self.detail = nn.Conv2d(
            FINE_CHANNELS + DETAIL_CHANNELS, FINE_CHANNELS, 3, padding=1, padding_mode="replicate"
        )
        self.logit = nn.Conv2d(FINE_CHANNELS, 1, 5, padding=2, padding_mode="replicate")
        self.prior = nn.Linear(PATCH_CHANNELS, PRIOR_GRID[0] * PRIOR_GRID[1])

    def forward(self, features: Tensor, details: Tensor) -> Tensor:
        """Return logits as (image, 1, row, column), given the results of `readout_inputs`."""
        if self.training:
            # A channel is dropped for a whole image at once.
            channel_mask = functional.dropout(torch.ones_like(features[:, :1, :1]), self.dropout)
            features = features * channel_mask
        patches = functional.gelu(self.project(features))

        # The mean over the patches tells what kind of picture this is. That affects both which
        # features count and where people tend to look.
        gist = patches.mean(dim=(1, 2))
        patches = (patches + self.context(gist)[:, None, None]).permute(0, 3, 1, 2)
        position = self.place(_coordinates(patches))
        patches = patches + functional.gelu(self.mix(patches + self.surround(patches)) + position)

        fine = functional.pixel_shuffle(self.refine(patches), 2)
        fine = fine + functional.gelu(self.detail(torch.cat([fine, details], dim=1)))
        prior = self.prior(gist).view(-1, 1, *PRIOR_GRID)
        logits: Tensor = self.logit(fine)
        spatial_prior: Tensor = functional.interpolate(prior, fine.shape[2:], mode="bicubic")
        return logits + spatial_prior


class Ensemble(nn.ModuleList):
    """This list holds readouts that were trained from different seeds, and so err differently."""

    def forward(self, features: Tensor, details: Tensor) -> Tensor:
        """Return the mean of the readouts' logits."""
        return torch.stack([member(features, details) for member in self]).mean(dim=0)


def log_density(logits: Tensor, height: int, width: int) -> Tensor:
    """Resize a readout's logits, and normalise them to log densities as (image, row, column)."""
    resized: Tensor = functional.interpolate(logits, (height, width), mode="bilinear")[:, 0]
    return resized - resized.logsumexp(dim=(1, 2), keepdim=True)


def _coordinates(patches: Tensor) -> Tensor:
    """Return four channels on the patches' grid: y and x, from -1 to 1, and their squares."""
    axes = [torch.linspace(-1, 1, side, device=patches.device) for side in patches.shape[2:]]
    y, x = torch.meshgrid(axes, indexing="ij")
    return torch.stack([y, x, y**2, x**2])[None]
