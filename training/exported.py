"""This module splits the open part of an exported data set for training and validation."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from harness.core.choices import Domain
from harness.core.fixations import Fixations
from harness.torch import OpenPart

VALIDATE_EVERY = 5


@dataclass(frozen=True)
class Example:
    """An example is one image of an open part, with all the fixations on it."""

    part: OpenPart
    index: int
    is_validation: bool

    @property
    def fixations(self) -> Fixations:
        """Return the fixations, with the image's name and shape."""
        return self.part.fixations[self.index]

    @property
    def is_natural(self) -> bool:
        """Return whether the image is a photograph."""
        return self.part.info.domain is Domain.NATURAL

    def image(self) -> NDArray[np.uint8]:
        """Read the image as RGB."""
        return self.part.image(self.index)

    def density(self) -> NDArray[np.float32]:
        """Return the blurred fixations that maps are scored against, at the image's size."""
        return self.part.density(self.index)

    def points(self) -> NDArray[np.float64]:
        """Return the fixations as rows of x and y, in pixels."""
        return np.column_stack([self.fixations.x, self.fixations.y])


def open_examples(export: Path) -> list[Example]:
    """Return the open images of an export's folder. One in `VALIDATE_EVERY` is for validation."""
    part = OpenPart(export, pool_questions=True)
    return [
        Example(part, index, is_validation=index % VALIDATE_EVERY == 0)
        for index in range(len(part))
    ]
