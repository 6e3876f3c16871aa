"""The simplest model there is: people look at the middle, whatever the image."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray


class Model:
    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        """Called once. Load weights from the folder `assets` onto `device`, "cpu" or "cuda"."""

    def predict(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        """From height x width x RGB to height x width, higher where people look more."""
        height, width, _ = image.shape
        rows, columns = ((np.arange(side) + 0.5) / side - 0.5 for side in (height, width))
        squared_distance = rows[:, None] ** 2 + columns**2
        return np.asarray(np.exp(-squared_distance / (2 * 0.25**2)), np.float32)
