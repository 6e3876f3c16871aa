"""The trained part: from an image's features to the logits of its fixation density."""

import torch
from inputs import DETAIL_CHANNELS
from torch import Tensor, nn
from torch.nn import functional

HIDDEN, FINE = 96, 16
PRIOR_GRID = (7, 9)
MEMBERS = 3


class Readout(nn.Module):
    def __init__(self, channels: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.dropout = dropout
        self.project = nn.Linear(channels, HIDDEN)
        self.context = nn.Linear(HIDDEN, HIDDEN)
        self.place = nn.Conv2d(4, HIDDEN, 1)
        self.surround = nn.Conv2d(HIDDEN, HIDDEN, 7, padding=3, groups=HIDDEN)
        self.mix = nn.Conv2d(HIDDEN, HIDDEN, 1)
        self.refine = nn.Conv2d(HIDDEN, 4 * FINE, 1)
        self.detail = nn.Conv2d(
            FINE + DETAIL_CHANNELS, FINE, 3, padding=1, padding_mode="replicate"
        )
        self.logit = nn.Conv2d(FINE, 1, 5, padding=2, padding_mode="replicate")
        self.prior = nn.Linear(HIDDEN, PRIOR_GRID[0] * PRIOR_GRID[1])

    def forward(self, features: Tensor, details: Tensor) -> Tensor:
        if self.training:
            features = features * functional.dropout(
                torch.ones_like(features[:, :1, :1]), self.dropout
            )
        x = functional.gelu(self.project(features))
        # What kind of picture it is decides what counts in it, and where people tend to look.
        gist = x.mean(dim=(1, 2))
        x = (x + self.context(gist)[:, None, None]).permute(0, 3, 1, 2)
        down, across = torch.meshgrid(
            *(torch.linspace(-1, 1, side, device=x.device) for side in x.shape[2:]), indexing="ij"
        )
        place = self.place(torch.stack([down, across, down**2, across**2])[None])
        x = x + functional.gelu(self.mix(x + self.surround(x)) + place)
        x = functional.pixel_shuffle(self.refine(x), 2)
        x = x + functional.gelu(self.detail(torch.cat([x, details], dim=1)))
        prior = self.prior(gist).view(-1, 1, *PRIOR_GRID)
        logits: Tensor = self.logit(x) + functional.interpolate(prior, x.shape[2:], mode="bicubic")
        return logits


class Ensemble(nn.ModuleList):
    """Readouts that were trained from different seeds, and so err differently."""

    def forward(self, features: Tensor, details: Tensor) -> Tensor:
        return torch.stack([member(features, details) for member in self]).mean(dim=0)


def log_density(logits: Tensor, height: int, width: int) -> Tensor:
    """At any size, for each image of the batch."""
    enlarged: Tensor = functional.interpolate(logits, (height, width), mode="bilinear")[:, 0]
    return enlarged - enlarged.logsumexp(dim=(1, 2), keepdim=True)
