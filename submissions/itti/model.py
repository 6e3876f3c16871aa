"""Itti, Koch and Niebur: centre-surround contrast in colour, intensity and orientation."""

from pathlib import Path

import numpy as np
from itti_koch import itti_koch, opponent_colours
from numpy.typing import NDArray
from toolbox import as_bytes


class Model:
    thread_safe = True

    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        pass

    def predict(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return as_bytes(itti_koch(image, opponent_colours))
