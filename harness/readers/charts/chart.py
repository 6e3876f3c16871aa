"""The record of a chart whose attention is to be predicted, and the regions that it can have."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from harness.core.bars import Bar
from harness.core.fixations import Shape

Mask = NDArray[np.bool_]

ROLES = ("title", "legend", "axes", "labels", "marks")
"""The regions that are found in a chart's own description. `labels` is text among the marks."""
BACKGROUND = "background"
# A fixation lands about half a degree from what is looked at, which is this far on a usual screen.
REACH_PX = 16
# Text has this margin even where it is written on a mark.
TEXT_MARGIN_PX = 5


@dataclass(frozen=True)
class Chart:
    """A chart as people would see it on a screen."""

    name: str
    image: Image.Image
    regions: Mapping[str, Mask]
    """The pixels of each region, by its name."""
    bars: Sequence[Bar] = ()

    @property
    def shape(self) -> Shape:
        """The image's height and width."""
        return self.image.height, self.image.width


def regions_around(ink: Mapping[str, Mask]) -> dict[str, Mask]:
    """Return regions that divide the image, given the pixels that each of the `ROLES` drew.

    A pixel belongs to the nearest ink within `REACH_PX`, and otherwise to the background. Where
    several roles drew, the first of them has the pixel. Text counts with a small margin.
    """
    from scipy.ndimage import distance_transform_edt, maximum_filter

    names = [role for role in ROLES if ink[role].any()]
    owners = np.full(ink[ROLES[0]].shape, len(names), np.uint8)
    last_first = list(enumerate(names))[::-1]
    for number, role in last_first:
        margin_px = 0 if role == "marks" else TEXT_MARGIN_PX
        owners[maximum_filter(ink[role], 2 * margin_px + 1)] = number
    # One text's margin must not take another's letters.
    for number, role in last_first:
        if role != "marks":
            owners[ink[role]] = number
    if names:
        distances, nearest = distance_transform_edt(owners == len(names), return_indices=True)
        owners = np.where(distances <= REACH_PX, owners[tuple(nearest)], len(names))
    return {name: owners == number for number, name in enumerate([*names, BACKGROUND])}


def thirds(shape: Shape) -> dict[str, Mask]:
    """Return nine regions in a grid, for a picture of which nothing else is known."""
    rows, columns = (np.arange(side) * 3 // side for side in shape)
    return {
        f"{row_name} {column_name}": (rows == row)[:, None] & (columns == column)
        for row, row_name in enumerate(("top", "middle", "bottom"))
        for column, column_name in enumerate(("left", "centre", "right"))
    }
