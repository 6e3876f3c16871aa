"""Data Visualization Saliency: two parts text to one part Itti-Koch."""

from pathlib import Path

import cv2
import numpy as np
from itti_koch import itti_koch
from numpy.typing import NDArray
from text_map import text_map
from toolbox import Planes, as_bytes

TO_XYZ = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])


class Model:
    thread_safe = True

    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        cv2.setNumThreads(1)  # Images are spread over the cores instead.

    def predict(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        return as_bytes((2 * text_map(image) + itti_koch(image, lab_colours)) / 3)


def lab_colours(level: Planes) -> Planes:
    """CIE Lab from sRGB, with a D65 white."""
    rgb = level[:3]
    linear = np.where(rgb > 0.04045, ((rgb + 0.055) / 1.055) ** 2.4, rgb / 12.92)
    xyz = np.tensordot(TO_XYZ / TO_XYZ.sum(axis=1, keepdims=True), linear, 1)
    x, y, z = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * (29 / 6) ** 2 / 3 + 4 / 29)
    return np.array([116 * y - 16, 500 * (x - y), 200 * (y - z)])
