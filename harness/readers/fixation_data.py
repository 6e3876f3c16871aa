"""Defines `FixationData`, which every reader returns, and the functions that put it together."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.arrays import Floats
from harness.core.choices import Rotation
from harness.core.fixations import TASK_DETAILS, Fixations, Shape, on_image
from harness.core.images import image_shape
from harness.readers.account import RowAccount
from harness.support.errors import HarnessError, some_of

OFF_IMAGE = "off the image"
NO_COORDINATES = "without coordinates"


class Viewing(NamedTuple):
    """All fixations of one showing of an image to one observer, in order and in 0-based pixels."""

    image: str
    observer: str
    x: Floats
    y: Floats
    onset_ms: Floats | None = None
    duration_ms: Floats | None = None
    condition: str = ""
    question: str = ""


@dataclass(frozen=True)
class FixationData:
    """A set of images and the fixations on them, as they were read from files."""

    files: dict[str, Path]
    """The file of every image by name, whether or not it has fixations."""
    images: list[Fixations]
    """The fixations of each image that has any, in order of name."""
    dropped: Counter[str] = field(default_factory=Counter)
    """The number of fixations that were left out, for each reason."""
    absent: list[str] = field(default_factory=list)
    """The images of a published data set that the user does not have."""
    ppd: float | None = None
    """The pixels per degree, if the screen's size and distance give them."""
    rotation: Rotation | None = None
    """What to do with EXIF rotation tags in the image files."""
    account: RowAccount | None = None
    """What became of the input rows, or None if each of them was one fixation."""
    showings: int | None = None
    """The number of showings with fixations, or None if each observer saw an image once."""
    ids: dict[str, str] = field(default_factory=dict)
    """The id that a published data set gives each image, if that is not its name."""

    def shape_of(self, image: str) -> Shape:
        """Return the height and width of the named image, as viewers saw it."""
        return image_shape(self.files[image], self.rotation)

    def remarks(self) -> list[str]:
        """Return sentences that tell the user what was found, and what was left out and why."""
        kept = sum(map(len, self.images))
        account = self.account or RowAccount(rows=kept + self.dropped.total())
        dropped = account.dropped.total() + self.dropped.total()
        remarks = [
            f"Read {account.rows:,} rows: {kept:,} kept as fixations, "
            f"{account.merged:,} merged into a fixation and {dropped:,} dropped.",
            *_sentences(account.dropped, "rows"),
            *_sentences(self.dropped, "fixations"),
            self._observers_and_showings(),
            *account.notes,
        ]
        if unseen := sorted(self.files.keys() - {image.image for image in self.images}):
            remarks.append(f"Left out {len(unseen):,} images without fixations: {some_of(unseen)}.")
        if self.absent:
            remarks.append(f"Left out {len(self.absent):,} missing images: {some_of(self.absent)}.")
        return remarks

    def _observers_and_showings(self) -> str:
        observers = [
            set(image.observer.tolist()) for image in self.images if image.observer is not None
        ]
        images = _counted(len(self.images), "image")
        if not observers:
            return f"Found fixations on {images}. The files do not say whose they are."
        showings = _counted(self.showings or sum(map(len, observers)), "showing")
        people = _counted(len(set().union(*observers)), "observer")
        return f"Found {people} and {showings} of {images}."


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def _sentences(dropped: Counter[str], unit: str) -> list[str]:
    return [f"Dropped {count:,} {unit} {reason}." for reason, count in dropped.items() if count]


def assemble(
    files: Mapping[str, Path],
    found: Iterable[Fixations],
    dropped: Counter[str] | None = None,
    account: RowAccount | None = None,
) -> FixationData:
    """Return the image `files` with those of the `found` fixations that lie on their image.

    The other fixations are counted by reason, in addition to those in `dropped`. Raises a
    `HarnessError` if no fixation is left, or if the fixations do not add up to the `account`.
    """
    dropped = Counter(dropped)
    images = []
    for image in found:
        has_position = np.isfinite(image.x) & np.isfinite(image.y)
        is_on_image = on_image(image.x, image.y, image.shape)
        dropped[NO_COORDINATES] += int((~has_position).sum())
        dropped[OFF_IMAGE] += int((has_position & ~is_on_image).sum())
        if is_on_image.any():
            images.append(image.where(is_on_image))
    dropped = Counter({reason: count for reason, count in dropped.items() if count})
    if not images:
        reasons = _sentences(dropped, "fixations")
        reasons += _sentences(account.dropped, "rows") if account else []
        if not reasons:
            raise HarnessError(
                "No fixation lies on any of the images, because the files list none."
            )
        raise HarnessError(" ".join(["No fixation lies on any of the images.", *reasons]))
    fixations = sum(map(len, images)) + dropped.total()
    if account and account.fixations != fixations:
        raise HarnessError(
            f"The rows do not add up: {account.fixations:,} should be fixations, but there are "
            f"{fixations:,}. This is a fault in the harness, so please report it."
        )
    images.sort(key=lambda image: image.image)
    return FixationData(files=dict(files), images=images, dropped=dropped, account=account)


def from_viewings(
    files: Mapping[str, Path],
    viewings: Iterable[Viewing],
    rotation: Rotation | None = None,
    absent: Iterable[str] = (),
) -> FixationData:
    """Return the image `files` with the fixations of `viewings`, in order of observer.

    `absent` names the images of a published data set that the user does not have.
    """
    viewings_of: dict[str, list[Viewing]] = {}
    for viewing in sorted(viewings, key=lambda viewing: viewing.observer):
        viewings_of.setdefault(viewing.image, []).append(viewing)
    check_images_exist(viewings_of, files)
    found = []
    showings = 0
    for image, group in viewings_of.items():
        x = np.hstack([viewing.x for viewing in group])
        y = np.hstack([viewing.y for viewing in group])
        shape = image_shape(files[image], rotation)
        found.append(Fixations(image, shape, x, y, _details_of(group)))
        showings += sum(bool(on_image(viewing.x, viewing.y, shape).any()) for viewing in group)
    return replace(assemble(files, found), absent=sorted(absent), showings=showings)


def check_images_exist(names: Iterable[str], files: Mapping[str, Path]) -> None:
    """Raise if any of the fixated images in `names` has no file."""
    if missing := sorted(set(names) - files.keys()):
        raise HarnessError(f"{len(missing):,} fixated images are missing: {some_of(missing)}.")


def _details_of(viewings: Sequence[Viewing]) -> dict[str, NDArray[Any]]:
    """Return the details of one image's fixations, without those that no viewing has."""
    counts = [viewing.x.size for viewing in viewings]
    details: dict[str, NDArray[Any]] = {
        "observer": np.repeat([viewing.observer for viewing in viewings], counts),
        "index": np.concatenate([np.arange(1, count + 1) for count in counts]),
    }
    for name in ("onset_ms", "duration_ms"):
        times = [getattr(viewing, name) for viewing in viewings]
        if any(values is not None for values in times):
            filled = [
                np.full(count, np.nan) if values is None else values
                for values, count in zip(times, counts, strict=True)
            ]
            details[name] = np.hstack(filled).astype(float)
    for name in TASK_DETAILS:
        texts = [getattr(viewing, name) for viewing in viewings]
        if any(texts):
            details[name] = np.repeat(np.array(texts, object), counts)
    return details
