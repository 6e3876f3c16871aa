"""Describes the values that people read from bars, as lengths in pixels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats


class Readings(NamedTuple):
    """These arrays have one entry for each time that someone read a bar.

    Attributes:
        reader: The name of the person who read it.
        length_px: The bar's true length.
        excess_px: By how much the answer makes the bar too long, or too short if it is negative.
        units_per_px: How many of the data's units one pixel along the bar stands for.
    """

    reader: NDArray[np.str_]
    length_px: Floats
    excess_px: Floats
    units_per_px: Floats
