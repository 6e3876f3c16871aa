"""Where people looked on one image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Fixations:
    """Coordinates are 0-based pixels from the top left, and all lie on the image."""

    image: str
    shape: Shape
    x: NDArray[np.float64]
    y: NDArray[np.float64]
    observer: NDArray[np.intp] | None = None
    """A number for each person, where it is known who looked."""

    def __len__(self) -> int:
        return len(self.x)

    def where(self, chosen: NDArray[np.bool_]) -> "Fixations":
        observer = None if self.observer is None else self.observer[chosen]
        return Fixations(self.image, self.shape, self.x[chosen], self.y[chosen], observer)

    def pixels(self, shape: Shape | None = None) -> NDArray[np.intp]:
        """Each fixation's flat index on this image or, scaled, on one of another shape."""
        return flat_pixels(self.y, self.x, self.shape, shape or self.shape)


def flat_pixels(
    y: NDArray[np.float64],
    x: NDArray[np.float64],
    own: Shape | tuple[NDArray[np.intp], NDArray[np.intp]],
    shape: Shape,
) -> NDArray[np.intp]:
    height, width = shape
    rows = np.minimum((y * (height / own[0])).astype(np.intp), height - 1)
    columns = np.minimum((x * (width / own[1])).astype(np.intp), width - 1)
    return rows * width + columns


def on_image(x: NDArray[np.float64], y: NDArray[np.float64], shape: Shape) -> NDArray[np.bool_]:
    return (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
