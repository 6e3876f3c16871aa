"""Boolean Map Saliency, as in the journal version: what is surrounded stands out."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[Any]

LONG_SIDE = 400
THRESHOLD_STEP = 8
FIRST_DILATION, SECOND_DILATION = np.ones((7, 7), np.uint8), np.ones((9, 9), np.uint8)


class Model:
    thread_safe = True

    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        cv2.setNumThreads(1)  # Images are spread over the cores instead.

    def predict(self, image: NDArray[np.uint8]) -> Bytes:
        height, width, _ = image.shape
        size = [max(LONG_SIDE * side // max(height, width), 1) for side in (width, height)]
        small = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
        attention = np.zeros(small.shape[:2], np.float32)
        for channel in whitened_channels(small):
            add_attention(channel, attention)
        smooth = cv2.GaussianBlur(
            cv2.dilate(stretched(attention), SECOND_DILATION).astype(np.float32), (37, 37), 9
        )
        return cv2.resize(
            (smooth + 0.5).astype(np.uint8), (width, height), interpolation=cv2.INTER_LINEAR_EXACT
        )


def whitened_channels(image: Bytes) -> list[Bytes]:
    # Red and blue change places, as they do in the authors' program.
    lab = cv2.cvtColor(image, cv2.COLOR_BGR2Lab).reshape(-1, 3).T.astype(np.float64, order="C")
    directions = principal_directions(np.cov(lab, bias=True) + 50 * np.eye(3))
    planes = (directions @ lab).reshape(3, *image.shape[:2])
    return [cv2.medianBlur(stretched(plane), 3) for plane in planes]


def principal_directions(covariance: NDArray[np.float64]) -> NDArray[np.float64]:
    """By one-sided Jacobi rotations, whose signs matter: thresholds count up from the minimum."""
    rows = covariance.copy()
    for i, j in [(0, 1), (0, 2), (1, 2)] * 10:
        (first, cross), (_, second) = rows[[i, j]] @ rows[[i, j]].T
        if abs(cross) > 2.4e-7 * math.sqrt(first * second):
            angle = math.atan2(2 * cross, first - second) / 2
            angle += math.pi * (angle < -math.pi / 4)
            cos, sin = math.cos(angle), math.sin(angle)
            rows[[i, j]] = np.array([[cos, sin], [-sin, cos]]) @ rows[[i, j]]
    return rows


def stretched(plane: NDArray[np.floating]) -> Bytes:
    low, span = plane.min(), np.ptp(plane)
    return np.asarray((plane - low) * (255 / span if span > 1e-6 else 0) + 0.5, np.uint8)


def add_attention(channel: Bytes, total: NDArray[np.float32]) -> None:
    low, high = int(channel.min()), int(channel.max())
    # A frame joins all that touches the border, so one fill from its corner removes it.
    for frame, polarity in ((255, cv2.THRESH_BINARY), (0, cv2.THRESH_BINARY_INV)):
        framed = np.pad(channel, 1, constant_values=frame)
        for threshold in range(low, high, THRESHOLD_STEP):
            _, boolean = cv2.threshold(framed, threshold, 1, polarity)
            cv2.floodFill(boolean, None, (0, 0), (0,), flags=8)
            surrounded = cv2.dilate(boolean[1:-1, 1:-1], FIRST_DILATION)
            if area := cv2.countNonZero(surrounded):
                total += surrounded * np.float32(1 / math.sqrt(area))
