"""Notices wrong units, axes or origins from where the fixations fall on their images.

Such a mistake would otherwise give plausible but meaningless scores.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.fixations import Fixations, on_image


class Mistake(NamedTuple):
    """A likely mistake, as two sentences for the user."""

    cause: str
    fix: str
    """What to do about it on the command line. The Python API gives its own advice."""


def likely_mistake(images: Sequence[Fixations], placement_known: bool) -> Mistake | None:
    """Return the mistake that best explains where the fixations fall, or None if they look right.

    `images` must still include the fixations that are off their image. `placement_known` says
    that the coordinates came from a tracker's export or were converted from the screen or from
    fractions. Many of those may rightly lie beside a small image, so more are tolerated.
    """
    x = np.concatenate([image.x for image in images])
    y = np.concatenate([image.y for image in images])
    shapes = np.repeat([image.shape for image in images], [len(image) for image in images], axis=0)
    has_position = np.isfinite(x) & np.isfinite(y)
    x, y = x[has_position], y[has_position]
    height, width = shapes[has_position].T
    if len(x) == 0:
        return None

    if mistake := _wrong_units(np.maximum(abs(x), abs(y)), np.minimum(height, width)):
        return mistake

    off_count = int((~on_image(x, y, (height, width))).sum())
    if off_count == 0:
        return None
    off_count_if_swapped = (~on_image(y, x, (height, width))).sum()
    off_share = off_count / len(x)
    many_off = f"{off_share:.0%} of the fixations lie off their image"
    if off_share > 0.02 and off_count >= 3 and off_count_if_swapped < off_count / 4:
        cause = f"{many_off}, and almost none would with x and y swapped."
        return Mistake(cause, "Swap the two headings, or add --columns x=y,y=x.")
    if placement_known:
        if off_share > 0.6:
            fix = "Check --units, --screen, --placement and the images' sizes."
            return Mistake(f"{many_off}.", fix)
        return None
    right_or_below_count = ((x >= width) | (y >= height)).sum()
    if off_share > 0.05 and off_count >= 5 and right_or_below_count > 0.9 * off_count:
        cause = f"{many_off}, out to {x.max():.0f}, {y.max():.0f}, as screen coordinates would."
        return Mistake(cause, "Add --screen WIDTHxHEIGHT and --placement.")
    if off_share > 0.25 and off_count >= 5:
        return Mistake(f"{many_off}.", "They must be pixels from the top left of these images.")
    return None


def _wrong_units(coordinates: Floats, shorter_sides: NDArray[np.intp]) -> Mistake | None:
    """Return a mistake if the larger coordinates of the fixations are too small to be pixels."""
    # Counting settles the usual case. The percentiles would slow down a loop over `score_map`.
    if 2 * np.count_nonzero(coordinates <= 100) < len(coordinates):
        return None
    large_coordinate = np.percentile(coordinates, 90)
    shorter_side = np.median(shorter_sides)
    if large_coordinate <= 1.5 and shorter_side >= 16 and len(coordinates) >= 3:
        cause = "The coordinates lie between 0 and 1, so they seem to be fractions."
        return Mistake(cause, "Add --units fractions.")
    if large_coordinate <= 100 and shorter_side >= 400 and len(coordinates) >= 100:
        cause = "The fixations all lie in the top left corner, as percentages or degrees would."
        return Mistake(cause, "Convert them to pixels.")
    return None


def images_larger_than_shown(images: Sequence[Fixations]) -> Mistake | None:
    """Return a mistake if the image files seem at least 1.5 times as large as they were shown.

    Gaze usually centres on the middle of an image and reaches its edges. On one or two images it
    may well stay in a corner, so fewer than three images are not judged.
    """
    x_fractions = np.concatenate([image.x / image.shape[1] for image in images])
    y_fractions = np.concatenate([image.y / image.shape[0] for image in images])
    has_position = np.isfinite(x_fractions + y_fractions)
    fractions = np.column_stack([x_fractions, y_fractions])[has_position]
    if len(images) < 3 or len(fractions) < 100:
        return None
    median, extent = np.percentile(fractions, [50, 98], axis=0)
    if median.max() > 0.37 or extent.max() > 0.68:
        return None
    return Mistake(
        f"The fixations keep to the top left {extent[0]:.0%} by {extent[1]:.0%} of their images, "
        "so the image files seem to be larger than they were shown.",
        "Give the size that they were shown at, with --screen WIDTHxHEIGHT --placement stretch.",
    )
