"""Itti, Koch and Niebur's model (PAMI 1998), in the simplified form of Harel's toolbox."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from toolbox import Planes, finish, large_enough, orientations, pyramid, resize, rounded, unit


def opponent_colours(level: Planes) -> Planes:
    red, green, blue, intensity = level
    differences = np.abs([blue - np.minimum(red, green), red - green])
    colours: Planes = differences / np.where(intensity > 0, intensity, np.inf)
    return colours


def itti_koch(image: NDArray[np.uint8], colours: Callable[[Planes], Planes]) -> Planes:
    """From 0 to 1. `colours` gives the colour features of a pyramid level."""
    working = large_enough(image)
    height, width, _ = working.shape
    zoom = rounded(max(height, width) / 8) / max(height, width)
    grid = max(rounded(height * zoom), 1), max(rounded(width * zoom), 1)
    levels = [(colours(x), x[3:], orientations(x[3])) for x in pyramid(working, last_level=5)]
    channels = []
    for features in zip(*levels, strict=True):
        contrasts = [
            resize((centre - resize(surround, centre.shape[1:])) ** 2, grid)
            for centre, surround in zip(features[:2], features[2:], strict=True)
        ]
        channels.append(promote_peaks(np.concatenate(contrasts)).sum(axis=0))
    return finish(promote_peaks(np.array(channels)).sum(axis=0), 0.03, image.shape[:2])


def promote_peaks(maps: Planes) -> Planes:
    """Each map weighs more, the further its highest peak stands above its others."""
    y = 10 * unit(maps)
    inner = y[:, 1:-1, 1:-1]
    peaks = inner >= 1
    for neighbour in (y[:, :-2, 1:-1], y[:, 2:, 1:-1], y[:, 1:-1, :-2], y[:, 1:-1, 2:]):
        peaks &= inner >= neighbour
    count = peaks.sum(axis=(1, 2))
    mean = (inner * peaks).sum(axis=(1, 2)) / np.maximum(count, 1)
    weights = np.select([count > 1, count == 1], [(10 - mean) ** 2, 100.0], 1.0)
    return np.asarray(y * weights[:, None, None])
