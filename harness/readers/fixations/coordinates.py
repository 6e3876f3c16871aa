"""Converts the coordinates in a file of fixations to 0-based pixels of the image."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.choices import Units
from harness.core.fixations import Shape
from harness.readers.fixations.fixation_rows import FixationRows
from harness.readers.numbers import MAX_COORDINATE, read_numbers
from harness.readers.screen import Box, Screen
from harness.support.errors import HarnessError


@dataclass(frozen=True)
class CoordinateSystem:
    """What the x and y of one file mean, from its format and the user's options."""

    units: Units
    one_based: bool
    on_screen: bool
    """Whether x and y are positions on the screen rather than on the image."""
    screen: Screen | None

    def to_image_pixels(
        self, file: FixationRows, rows: NDArray[np.intp], shape: Shape
    ) -> tuple[Floats, Floats]:
        """Return the x and y of these rows of a file, in pixels of an image of this shape."""
        height, width = shape
        x, y = file.x[rows], file.y[rows]
        in_fractions = self.units is Units.FRACTIONS
        if self.one_based and not in_fractions:
            # One-based coordinates centre the first pixel on 1, and ours centre it on 0.5.
            x, y = x - 0.5, y - 0.5
        if file.tracker.y_upwards:
            y = (1 if in_fractions else height) - y
        if in_fractions and not self.on_screen:
            return x * width, y * height
        if not self.on_screen:
            if size := _written_numbers(file, rows, ("width", "height")):
                shown_widths, shown_heights = size
                is_known = (shown_widths > 0) & (shown_heights > 0)
                x = x * (width / np.where(is_known, shown_widths, width))
                y = y * (height / np.where(is_known, shown_heights, height))
            return x, y

        box: Sequence[float | Floats]
        if not in_fractions and (written_box := _written_numbers(file, rows, Box._fields)):
            box = written_box
        elif self.screen is None:
            raise HarnessError(
                f"{file.columns.path} ({file.tracker.name}) has screen coordinates. "
                "Add --screen WIDTHxHEIGHT and, unless the images filled it, --placement."
            )
        else:
            box = self.screen.box(shape)
            if in_fractions:
                x, y = x * self.screen.width, y * self.screen.height
        left, top, shown_width, shown_height = box
        return (x - left) * (width / shown_width), (y - top) * (height / shown_height)


def _written_numbers(
    file: FixationRows, rows: NDArray[np.intp], roles: Sequence[str]
) -> list[Floats]:
    """Return the values of `roles` in these rows, or no arrays if the file gives no image size."""
    if not file.columns.cells.keys() >= set(roles):
        return []
    columns = replace(file.columns, cells={role: file.columns.cells[role] for role in roles})
    numbers = read_numbers(columns.where(rows.tolist()), roles, below=MAX_COORDINATE)
    return numbers if (numbers[-1] > 0).any() else []
