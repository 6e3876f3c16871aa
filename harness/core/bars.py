"""Describes a bar of a bar chart by the three points that people look at to read its value."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from harness.core.arrays import Floats
from harness.core.fixations import Shape

Point = tuple[float, float]
LANDMARKS = ("base", "tip", "ruler")


@dataclass(frozen=True)
class Bar:
    """One bar of a bar chart, given by its three landmarks: its base, its tip and the ruler.

    Each landmark is an (x, y) point in pixels from the top left of the image.

    Attributes:
        image: The name of the chart's image.
        name: A name that tells the bar from the others on its image.
        base: The end of the bar from which its length is measured.
        tip: The end of the bar that shows its value.
        ruler: The point on the value axis that is level with the tip.
        units_per_px: How many of the data's units one pixel along the bar stands for. Without
            it, errors are given in pixels only.
        value: The bar's true value in the data's units, with which answers are compared.
        question: The text of the question that asks for this bar, in a set that has questions.
    """

    image: str
    name: str
    base: Point
    tip: Point
    ruler: Point
    units_per_px: float | None = None
    value: float | None = None
    question: str = ""

    @property
    def landmarks(self) -> Floats:
        """Return a 3 by 2 array whose rows are the x and y of the base, the tip and the ruler."""
        return np.array([self.base, self.tip, self.ruler], float)

    @property
    def length_px(self) -> float:
        """Return the distance from the base to the tip, in pixels."""
        return math.dist(self.base, self.tip)

    @property
    def ruler_distance_px(self) -> float:
        """Return the distance from the tip to the ruler, in pixels."""
        return math.dist(self.tip, self.ruler)

    def problem_on(self, shape: Shape) -> str | None:
        """Return why the bar cannot lie on an image of this height and width, or None if it can.

        Every landmark must be on the image, and at least one pixel from the other two.
        """
        height, width = shape
        points = dict(zip(LANDMARKS, self.landmarks.tolist(), strict=True))
        for name, (x, y) in points.items():
            if math.isnan(x + y):
                return f"the {name} has no coordinates"
            if not (0 <= x <= width and 0 <= y <= height):
                return f"the {name} ({x:g}, {y:g}) is off the {width}x{height} image"
        for first, second in combinations(points, 2):
            if math.dist(points[first], points[second]) < 1:
                return f"the {first} and the {second} coincide"
        return None

    def in_units(self, pixels: float) -> float:
        """Return a length in pixels in the data's units, or NaN if `units_per_px` is not set."""
        return pixels * self.units_per_px if self.units_per_px else math.nan


def with_distinct_names(bars: Iterable[Bar]) -> list[Bar]:
    """Return the bars with a number after each name that an earlier bar has, as in "north (2)"."""
    uses: Counter[str] = Counter()
    renamed = []
    for bar in bars:
        uses[bar.name] += 1
        number = uses[bar.name]
        renamed.append(replace(bar, name=f"{bar.name} ({number})") if number > 1 else bar)
    return renamed
