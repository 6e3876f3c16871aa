"""This module draws places on the coarse grid on which the density is computed."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray
from scales import Floats
from texts import Box, Text

CELL_PX = 10


class Canvas:
    """A canvas makes maps whose sum is the total weight of what was drawn on them."""

    def __init__(self, height_px: int, width_px: int) -> None:
        """Lay a grid over a picture."""
        self.shape = max(round(height_px / CELL_PX), 1), max(round(width_px / CELL_PX), 1)
        self.row_edges = np.linspace(0, height_px, self.shape[0] + 1)
        self.column_edges = np.linspace(0, width_px, self.shape[1] + 1)

    def cells_per_pixel(self, image: NDArray[np.uint8]) -> float:
        """Return the grid's scale for a copy of the picture at any size."""
        return float(max(self.shape) / max(image.shape[:2]))

    def boxes(self, boxes: Iterable[tuple[Box, float]]) -> Floats:
        """Spread each weight evenly over its box."""
        table = np.array([(*box, weight) for box, weight in boxes], dtype=float).reshape(-1, 5)
        return self._rectangles(table[:, :2], table[:, 2:4], table[:, 4])

    def texts(self, texts: Iterable[Text]) -> Floats:
        """Give each text the weight 1."""
        return self.boxes((text.box, 1) for text in texts)

    def points(self, points: Floats, weights: Floats) -> Floats:
        """Put weights at points, which are rows of x and y."""
        return self._rectangles(points - CELL_PX / 2, points + CELL_PX / 2, weights)

    def pixels(self, values: NDArray[np.generic]) -> Floats:
        """Return the mean in each cell of an array that covers the picture."""
        cells = cv2.resize(
            values.astype(np.float32), self.shape[::-1], interpolation=cv2.INTER_AREA
        )
        return cells.astype(float)

    def density(self, log_density: NDArray[np.float32]) -> Floats:
        """Return the density on this grid, given its logarithm at any size."""
        return with_total(self.pixels(np.exp(log_density)))

    def _rectangles(self, starts: Floats, ends: Floats, weights: Floats) -> Floats:
        def shares(edges: Floats, axis: int) -> Floats:
            start, end = starts[:, axis, None], ends[:, axis, None]
            return np.diff(np.clip((edges - start) / np.maximum(end - start, 1), 0, 1))

        return np.asarray((shares(self.row_edges, 1).T * weights) @ shares(self.column_edges, 0))


def blurred(cue: Floats, sigma_cells: float) -> Floats:
    """Return a map blurred by a Gaussian."""
    return np.asarray(cv2.GaussianBlur(cue, (0, 0), sigma_cells), float)


def with_total(cue: Floats, total: float = 1) -> Floats:
    """Return a map scaled to a sum. An empty map stays empty."""
    return cue * (total / cue.sum()) if cue.sum() > 1e-9 else np.zeros_like(cue)


def capped(cue: Floats) -> Floats:
    """Return a map scaled down to the sum 1, if its sum is greater."""
    return cue / max(float(cue.sum()), 1)
