"""This module divides the region around a bar into the cells on which the clusters are fitted."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.bars import Bar
from harness.core.fixations import Shape
from harness.support.errors import HarnessError

RADIUS_DEG = 4
CELL_DEG = 0.125


class Window:
    """A window is the part of an image that lies within four degrees of a bar's landmarks.

    A grid covers the window's bounding box. Its cells are made of whole pixels and are clipped to
    the image. Fixations and maps are both reduced to one weight for each cell, so that the same
    fit serves both.

    Attributes:
        ppd: The pixels per degree of visual angle.
        centres: The row and column of the base, the tip and the ruler point, in pixels.
        row_edges: The boundaries between the grid's rows, in pixels of the image.
        column_edges: The boundaries between the grid's columns, in pixels of the image.
        inside: Whether each cell's centre lies in the window.
        runs: The stretches of cells that lie in the window, as rows of their row in the grid, their
            first column, and the column after their last.
        areas: Each cell's area in pixels, or 0 for a cell outside the window.
        area: The window's area in pixels.
    """

    def __init__(self, bar: Bar, shape: Shape, ppd: float) -> None:
        """Lay the grid around `bar` on an image whose (height, width) is `shape`."""
        if problem := bar.problem_on(shape):
            raise HarnessError(f"Cannot analyse the bar {bar.name} of {bar.image}: {problem}.")
        if not 1 <= ppd < np.inf:
            raise HarnessError("Triangle errors need at least one pixel per degree.")
        self.ppd = ppd
        self.centres = bar.landmarks[:, ::-1]
        height, width = shape
        landmark_rows, landmark_columns = self.centres.T
        self.row_edges = _cell_edges(landmark_rows, height, ppd)
        self.column_edges = _cell_edges(landmark_columns, width, ppd)

        vertical = _squared_distances(landmark_rows, self.row_edges)
        horizontal = _squared_distances(landmark_columns, self.column_edges)
        near_landmark = vertical[:, :, None] + horizontal[:, None, :] <= (RADIUS_DEG * ppd) ** 2
        self.inside = np.asarray(near_landmark.any(axis=0))
        self.runs = _runs(self.inside)
        cell_areas = np.outer(np.diff(self.row_edges), np.diff(self.column_edges))
        self.areas: Floats = cell_areas * self.inside.astype(float)
        self.area = float(self.areas.sum())

    def cells_of(self, points: Floats) -> NDArray[np.intp]:
        """Return the flat index of the cell of each row of x and y, or -1 outside the window."""
        x, y = points.T
        rows = np.searchsorted(self.row_edges, y, "right") - 1
        columns = np.searchsorted(self.column_edges, x, "right") - 1
        # A point off the grid has the index -1 or one past the end. Both land on the padding.
        inside = np.pad(self.inside, (0, 1))[rows, columns]
        return np.where(inside, rows * self.inside.shape[1] + columns, -1)

    def count_points(self, cells: NDArray[np.intp]) -> Floats:
        """Return the grid with the number of points in each cell. `cells` comes from `cells_of`."""
        counts = np.bincount(cells + 1, minlength=self.inside.size + 1)[1:]
        return counts.reshape(self.inside.shape).astype(np.float64)

    def sum_map(self, values: NDArray[Any], baseline: float = 0) -> Floats:
        """Return the grid with the mass that a map of the image has above `baseline` per cell."""
        rows, columns = self.row_edges, self.column_edges
        crop = values[rows[0] : rows[-1], columns[0] : columns[-1]]
        sums = np.add.reduceat(crop, columns[:-1] - columns[0], axis=1, dtype=np.float64)
        sums = np.add.reduceat(sums, rows[:-1] - rows[0], axis=0)
        mass: Floats = np.maximum(sums * self.inside - baseline * self.areas, 0)
        return mass


def _cell_edges(landmarks: Floats, image_side: int, ppd: float) -> NDArray[np.intp]:
    """Return the cells' boundaries along one axis, given the landmarks' coordinates on it."""
    radius_px = RADIUS_DEG * ppd
    cell_px = max(round(CELL_DEG * ppd), 1)
    start = max(int(landmarks.min() - radius_px), 0)
    stop = min(int(landmarks.max() + radius_px) + 1, image_side)
    return np.append(np.arange(start, stop, cell_px), stop)


def _runs(inside: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return the row, the first column and the end of each stretch of true values in a row."""
    rows, columns = np.nonzero(np.diff(inside, prepend=False, append=False))
    return np.column_stack([rows[::2], columns[::2], columns[1::2]])


def _squared_distances(landmarks: Floats, edges: NDArray[np.intp]) -> Floats:
    """Return the squared distance along one axis from each landmark to each cell's centre."""
    cell_centres = (edges[1:] + edges[:-1]) / 2
    return np.asarray((cell_centres - landmarks[:, None]) ** 2)
