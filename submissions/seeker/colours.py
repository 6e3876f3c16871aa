"""This module measures colours in CIELAB, where distance is roughly the visible difference."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray
from texts import Text

Colours = NDArray[np.float32]
"""The last axis holds L, a and b."""

COLOUR_BIN = 4


def to_lab(picture: NDArray[np.uint8]) -> Colours:
    """Return the colours of an RGB picture."""
    return np.asarray(cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab), np.float32)


def difference(colours: Colours, other: Colours) -> NDArray[np.float32]:
    """Return the distance between colours."""
    offsets = colours - other
    return np.asarray(np.sqrt(np.einsum("...i,...i", offsets, offsets)))


def commonest(colours: Colours) -> Colours:
    """Return the colour that covers most of an area."""
    pixels = colours.reshape(-1, 3)
    bins = np.round(pixels / COLOUR_BIN).astype(int) @ (1, 100, 10_000)
    names, counts = np.unique(bins, return_counts=True)
    return np.asarray(pixels[bins == names[counts.argmax()]].mean(axis=0))


def behind(colours: Colours, text: Text) -> Colours:
    """Return the colour that a text is written on, from the rim of its box."""
    area = colours[text.box.slices()]
    return commonest(np.concatenate([area[0], area[-1], area[:, 0], area[:, -1]]))


def without_texts(colours: Colours, texts: Sequence[Text]) -> Colours:
    """Return a picture with each text painted over in the colour that lies behind it."""
    erased = colours.copy()
    for text in texts:
        erased[text.box.slices()] = behind(colours, text)
    return erased
