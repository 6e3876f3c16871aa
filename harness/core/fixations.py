"""The record of where people looked on one image, and the rule that puts fixations on pixels."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats

Shape = tuple[int, int]
"""An image's height and width in pixels, in that order."""

SHOWING_DETAILS = ("index", "onset_ms", "duration_ms", "condition", "question")
"""The details that place a fixation in a showing, which is one person's one look at an image.

`index` is an integer that counts the showing's fixations from 1, with a gap for each that was
dropped. `onset_ms` is the time since the image appeared. It and `duration_ms` are floats, and NaN
where they are unknown. `condition` and `question` are text, and empty where they are unknown.
They serve to choose fixations. No score depends on them, unless a set is scored by question.
"""

TASK_DETAILS = ("condition", "question")
"""The details whose texts may be long. In an array of objects, equal texts share one string."""


class Question(NamedTuple):
    """A question that viewers were to answer from a picture."""

    picture: str
    """The name of the picture's image."""
    text: str


@dataclass(frozen=True, eq=False)
class Fixations:
    """The fixations on one image. Coordinates are 0-based pixels from the top left corner.

    Whoever builds this record drops the fixations that lie off the image (see `on_image`).
    """

    image: str
    """The image's name."""
    shape: Shape
    x: Floats
    y: Floats
    details: dict[str, NDArray[Any]] = field(default_factory=dict)
    """What else is known of each fixation: `observer`, `bar`, `trial`, `answer`, `correct`, and
    the `SHOWING_DETAILS`. A detail that was not recorded has no key."""
    category: str = ""
    question: Question | None = None
    """It is set for an item, which holds only the fixations that were made for one question.
    `image` is then the item's own name, and `picture` names the image that was shown."""

    def __len__(self) -> int:
        return len(self.x)

    @property
    def picture(self) -> str:
        """Return the name of the image that was shown, which several items may share."""
        return self.question.picture if self.question else self.image

    @property
    def observer(self) -> NDArray[np.str_] | None:
        """Return who made each fixation, or None if that is unknown."""
        return self.details.get("observer")

    def where(self, chosen: NDArray[Any]) -> "Fixations":
        """Return the fixations that a mask or an array of indices selects, with their details."""
        return Fixations(
            image=self.image,
            shape=self.shape,
            x=self.x[chosen],
            y=self.y[chosen],
            details={name: values[chosen] for name, values in self.details.items()},
            category=self.category,
            question=self.question,
        )

    def without_showing_details(self) -> "Fixations":
        """Return the fixations with only the details that scores can depend on."""
        kept = {name: self.details[name] for name in self.details if name not in SHOWING_DETAILS}
        return replace(self, details=kept)

    def pixels(self, shape: Shape | None = None) -> NDArray[np.intp]:
        """Return each fixation's flat pixel index, on this image or scaled to another `shape`."""
        return np.asarray(flat_pixel(self.x, self.y, self.shape, shape or self.shape))


def flat_pixel(x: Any, y: Any, shape: Shape, new_shape: Shape) -> Any:
    """Return the flat index of the pixel under a point, once its image is scaled to `new_shape`.

    `x` and `y` are numbers or arrays, on an image of `shape`. `scoring/kernels/pooling.py` compiles
    this function for numbers, so it may use only what numba supports.
    """
    height, width = new_shape
    # Rounding can carry a point that is just inside the last row or column onto the far edge.
    row = np.minimum(np.intp(y * (height / shape[0])), height - 1)
    column = np.minimum(np.intp(x * (width / shape[1])), width - 1)
    return row * width + column


def on_image(x: Floats, y: Floats, shape: tuple[Any, Any]) -> NDArray[np.bool_]:
    """Return which points lie on an image of this height and width, which may be arrays too."""
    height, width = shape
    return np.asarray((x >= 0) & (x < width) & (y >= 0) & (y < height))
