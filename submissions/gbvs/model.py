"""Graph-Based Visual Saliency: where a random walk between dissimilar cells gathers."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from toolbox import (
    Planes,
    Shape,
    as_bytes,
    finish,
    large_enough,
    orientations,
    pyramid,
    resize,
    rounded,
    unit,
)

GRID_SIDE = 32
SETTLED = 1e-4
MAX_STEPS = 10_000  # A map of two values makes a walk that swings, and settles only slowly.
TO_DKL = np.array(
    [
        [0.413449, 1.342503, 0.260431],
        [0.633436, -0.370239, -0.265605],
        [-0.170772, -0.527766, 0.695645],
    ]
)


class Model:
    thread_safe = True

    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        levels, *primaries = np.loadtxt(assets / "display.txt", unpack=True)
        self.display = np.array([np.interp(np.arange(256), levels, one) for one in primaries])

    def predict(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        working = large_enough(image)
        height, width = (
            max(rounded(GRID_SIDE * side / max(working.shape)), 1) for side in working.shape[:2]
        )
        total = np.zeros((height, width))
        for level in pyramid(working, last_level=4):
            features = np.concatenate([self._dkl(level[:3]), level[3:], orientations(level[3])])
            for feature in unit(resize(features, (height, width))):
                total += activation(feature) ** 1.5
        return as_bytes(finish(total, 0.02, image.shape[:2]))

    def _dkl(self, rgb: Planes) -> Planes:
        """Without the first axis's offset, which the stretch that follows would remove."""
        index = (np.ceil(255 * rgb - 1e-9) - 1).clip(0, 255).astype(np.intp)
        return np.tensordot(
            TO_DKL, [own[at] for own, at in zip(self.display, index, strict=True)], 1
        )


def activation(feature: Planes) -> Planes:
    values = feature.astype(np.float32).ravel()
    share = np.full(values.size, 1 / values.size, np.float32)
    if np.ptp(values) > 1e-6:
        weights = np.subtract.outer(values, values)
        np.abs(weights, out=weights)
        weights *= nearness(feature.shape)
        leaving = weights @ np.ones_like(share)
        for _ in range(MAX_STEPS):
            share, before = weights @ (share / leaving), share
            if np.linalg.norm(share - before) <= SETTLED:
                break
    return np.asarray(share / share.sum(), np.float64).reshape(feature.shape)


@lru_cache(maxsize=8)
def nearness(grid: Shape) -> NDArray[np.float32]:
    sigma = 0.15 * sum(grid) / 2
    rows, columns = (np.subtract.outer(axis, axis) for axis in np.indices(grid).reshape(2, -1))
    # Floored, so that no product falls below single precision's range.
    exponent = np.maximum(-(rows**2 + columns**2) / (2 * sigma**2), -60)
    return np.asarray(np.exp(exponent), np.float32)
