"""Converts and checks the maps and fixations that callers pass to the Python API."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from harness.core.fixations import Fixations, Shape, on_image
from harness.core.images import check_sides
from harness.readers.mistakes import likely_mistake
from harness.support.errors import HarnessError


def as_array(values: Any) -> NDArray[Any]:
    """Return a NumPy array of anything array-like, including a torch tensor on any device."""
    if hasattr(values, "detach"):
        values = values.detach().cpu()
        if values.is_floating_point() and values.itemsize < 4:
            values = values.float()  # NumPy lacks some of torch's small types, such as bfloat16.
    return np.asarray(values)


def as_fixations(image: str, given: ArrayLike, shape: Shape) -> Fixations:
    """Return rows of x and y, or a binary fixation map, as the fixations on an image.

    Points that are off the image are kept, so that `drop_off_image` can judge them.
    """
    try:
        check_sides(shape)
    except HarnessError as error:
        raise HarnessError(f"Cannot score the image {image}: {error}.") from None
    shape = int(shape[0]), int(shape[1])
    values = as_array(given)
    if not is_points(values):
        return _marked_pixels(image, values, shape)
    x, y = np.asarray(values, float).reshape(-1, 2).T
    return Fixations(image, shape, x, y)


def is_points(values: NDArray[Any]) -> bool:
    """Return whether an array of fixations has rows of x and y, and so is no fixation map.

    The shape decides, and never the values. Only an image that is two pixels wide has a map of the
    same shape as points, and such a map must be boolean.
    """
    return values.size == 0 or (values.shape[1:] == (2,) and values.dtype != np.bool_)


def _marked_pixels(image: str, values: NDArray[Any], shape: Shape) -> Fixations:
    """Return a fixation at the centre of each pixel that a binary fixation map marks."""
    if [side for side in values.shape if side != 1] != [side for side in shape if side != 1]:
        raise HarnessError(
            f"The fixations of the image {image} are an array of shape {values.shape}. Give rows "
            f"of x and y, or a binary fixation map of the image's shape, {shape}."
        )
    pixels = np.flatnonzero(values != 0)
    marks = values.take(pixels)
    if values.dtype.kind not in "buif" or (len(marks) and not 0 < marks.min() == marks.max()):
        raise HarnessError(
            f"The fixation map of the image {image} is not binary. Give a map that is 0 except for "
            "one positive value at the fixated pixels, without blurring or resizing, or give rows "
            "of x and y."
        )
    rows, columns = np.divmod(pixels, shape[1])
    return Fixations(image, shape, columns + 0.5, rows + 0.5)


def drop_off_image(images: Sequence[Fixations]) -> list[Fixations]:
    """Return each image's fixations without those that are off it, and warn if there are any.

    Raises a `HarnessError` if the coordinates look mistaken, as they do when many are off.
    """
    if not images:
        return []
    if mistake := likely_mistake(images, placement_known=False):
        raise HarnessError(f"{mistake.cause} Give rows of x, y in pixels from the top left.")
    kept = [image.where(on_image(image.x, image.y, image.shape)) for image in images]
    if dropped := sum(map(len, images)) - sum(map(len, kept)):
        warnings.warn(f"Dropped {dropped:,} fixations off the image.", stacklevel=3)
    return kept
