"""Train the readout of `fovea`: `python -m training.fit_fovea EXPORT...`.

Training maximises the likelihood of the open parts' fixations, and of simulated fixations on
generated charts. Each of `SETTINGS` is trained on four fifths of the images and validated on the
rest. The best is then trained on all images, once for each member of the ensemble.
"""

import random
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from dinov2 import Dinov2
from fovea_readout import ENSEMBLE_SIZE, Ensemble, Readout, log_density
from safetensors.torch import save_file
from torch import Tensor

from harness.models.manifest import MANIFEST, Manifest
from harness.support import resources
from harness.support.downloads import fetch
from harness.support.progress import track
from harness.torch import log_likelihood
from training.fovea_samples import (
    SIMULATED,
    Sample,
    make_samples,
    recorded_images,
    simulated_images,
)


class Setting(NamedTuple):
    """A setting holds the choices that are made on the validation images."""

    epochs: int
    dropout: float
    """This share of the backbone's channels is dropped."""


FOVEA_FOLDER = resources.SUBMISSIONS / "fovea"
SIMULATED_CHART_COUNT = 360
SETTINGS = (Setting(epochs=10, dropout=0.3), Setting(epochs=20, dropout=0.55))
BATCH_SIZE = 6
LEARNING_RATE = 2e-3
WEIGHT_DECAY = 0.1


def gain_bits(readout: Readout, batch: Sequence[Sample]) -> Tensor:
    """Return each image's log likelihood above the uniform density's, in bits per fixation."""
    features = torch.stack([sample.features for sample in batch]).float()
    details = torch.stack([sample.details for sample in batch])
    targets = torch.stack([sample.target for sample in batch])
    return log_likelihood(log_density(readout(features, details), *targets.shape[1:]), targets)


def train(samples: Sequence[Sample], setting: Setting, seed: int = 0) -> Readout:
    """Return a new readout that has been trained on `samples`, in evaluation mode."""
    torch.manual_seed(seed)
    shuffler = random.Random(seed)
    batches = _shuffled_batches(samples, setting.epochs, shuffler)

    readout = Readout(samples[0].features.shape[-1], setting.dropout)
    optimiser = torch.optim.AdamW(readout.parameters(), weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, max_lr=LEARNING_RATE, total_steps=len(batches), pct_start=0.1
    )
    for batch in track(batches, f"Training for {setting.epochs} epochs", len(batches)):
        optimiser.zero_grad()
        # A sample that has a mirror image is replaced by it half of the time.
        views = [shuffler.choice([sample, sample.mirrored or sample]) for sample in batch]
        loss = -gain_bits(readout, views).sum() / BATCH_SIZE
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(readout.parameters(), max_norm=1.0)
        optimiser.step()
        schedule.step()
    return readout.eval()


def _shuffled_batches(
    samples: Sequence[Sample], epochs: int, shuffler: random.Random
) -> list[list[Sample]]:
    """Return the batches of all epochs. The samples in a batch have one shape, so they stack."""
    by_shape: dict[torch.Size, list[Sample]] = {}
    for sample in samples:
        by_shape.setdefault(sample.target.shape, []).append(sample)
    batches = []
    for _ in range(epochs):
        epoch = []
        for group in by_shape.values():
            shuffled = shuffler.sample(group, len(group))
            for start in range(0, len(shuffled), BATCH_SIZE):
                epoch.append(shuffled[start : start + BATCH_SIZE])
        batches += shuffler.sample(epoch, len(epoch))
    return batches


def validate(samples: Sequence[Sample], setting: Setting) -> dict[str, float]:
    """Train without the validation samples, and return the mean gain on them for each source."""
    readout = train([sample for sample in samples if not sample.is_validation], setting)
    gains: dict[str, list[float]] = {}
    with torch.no_grad():
        for sample in samples:
            if sample.is_validation:
                gains.setdefault(sample.source, []).append(float(gain_bits(readout, [sample])))
    return {source: round(float(np.mean(values)), 3) for source, values in gains.items()}


def load_dinov2() -> Dinov2:
    """Return the backbone on the CPU, with the weights that Fovea's manifest pins."""
    asset = Manifest.from_toml(FOVEA_FOLDER / MANIFEST).assets[0]
    assert asset.address is not None
    cache = resources.cache("training")
    return Dinov2(fetch(asset.address, f"sha256:{asset.sha256}", "fovea", asset.file, cache), "cpu")


def main(exports: Sequence[Path]) -> None:
    """Train the ensemble on the exports in some folders, and write it beside Fovea's code."""
    backbone = load_dinov2()
    samples = make_samples(recorded_images(exports), backbone)
    samples += make_samples(simulated_images(SIMULATED_CHART_COUNT), backbone)
    recorded_gain = {}
    for setting in SETTINGS:
        gains = validate(samples, setting)
        print(f"{setting.epochs} epochs, dropout {setting.dropout}: {gains} bits", flush=True)
        recorded_gain[setting] = sum(gain for source, gain in gains.items() if source != SIMULATED)
    best = max(SETTINGS, key=lambda setting: recorded_gain[setting])
    ensemble = Ensemble([train(samples, best, seed) for seed in range(ENSEMBLE_SIZE)])
    save_file(ensemble.state_dict(), resources.SHARED_CODE / "fovea_readout.safetensors")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
