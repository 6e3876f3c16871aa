"""This module writes, reads and digests the file that holds a part's `SHOWING_DETAILS`.

These details lie beside the fixations in a file of their own. Unless a set is scored by question,
scoring never reads it, and a part can gain it without becoming a new version.

The file is an `.npz` with an array for each detail that was recorded, in the order of the part's
fixations. Each text is stored once: `question_texts` holds the different questions, and `question`
each fixation's position in that array.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.fixations import SHOWING_DETAILS, Fixations
from harness.core.questions import split_by_question
from harness.core.records import StoredPart
from harness.core.subsets import UNKNOWN, is_recorded
from harness.store.part_files import explaining_read_errors, load_fixations, split_by_image
from harness.store.workspace import Workspace
from harness.support.digests import digest

NUMBER_TYPES = {"index": "<i8", "onset_ms": "<f8", "duration_ms": "<f8"}
"""The type in which each detail is stored. The other details are text."""

Arrays = Mapping[str, NDArray[Any]]


def pack_details(images: Sequence[Fixations]) -> Arrays:
    """Return the arrays of the images' details file. There are none if nothing was recorded."""
    arrays = {}
    for detail in SHOWING_DETAILS:
        if not any(is_recorded(image, detail).any() for image in images):
            continue
        by_image = [_values_of(image, detail) for image in images]
        if detail in NUMBER_TYPES:
            arrays[detail] = np.concatenate(by_image).astype(NUMBER_TYPES[detail])
        else:
            arrays[detail], arrays[f"{detail}_texts"] = _number_texts(by_image)
    return arrays


def details_digest(arrays: Arrays) -> str:
    """Return a digest of the arrays' values, which is the same on every machine."""
    hasher = hashlib.sha256()
    for name in sorted(arrays):
        hasher.update(digest(name, arrays[name].tolist()).encode())
    return hasher.hexdigest()


def write_details(arrays: Arrays, path: Path) -> None:
    """Write the arrays that `pack_details` returned to a file."""
    contents: dict[str, Any] = dict(arrays)
    with path.open("wb") as file:
        np.savez_compressed(file, **contents)


def read_details(path: Path, part: StoredPart) -> Arrays:
    """Return the arrays in a part's details file. Raise if it is missing or damaged."""
    with explaining_read_errors(path, part), np.load(path) as file:
        return dict(file)


def load_with_details(workspace: Workspace, part: StoredPart) -> list[Fixations]:
    """Return the fixations on each of a part's images, with every detail that the part has."""
    images = load_fixations(workspace, part)
    if part.details_digest is None:
        return images
    arrays = read_details(workspace.details(part.fixations_digest, part.details_digest), part)
    counts = np.array([len(image) for image in images])
    details_by_image = [dict(image.details) for image in images]
    for detail in SHOWING_DETAILS:
        if detail not in arrays:
            continue
        values = arrays[detail]
        if detail not in NUMBER_TYPES:
            # In an array of objects, all fixations with the same text share one string.
            values = arrays[f"{detail}_texts"].astype(object)[values]
        for details, own in zip(details_by_image, split_by_image(values, counts), strict=True):
            details[detail] = own
    return [
        replace(image, details=details)
        for image, details in zip(images, details_by_image, strict=True)
    ]


def load_scored_images(workspace: Workspace, part: StoredPart) -> list[Fixations]:
    """Return what gets a score of its own: the part's items if it has any, or else its images."""
    if part.dataset.by_question:
        return split_by_question(load_with_details(workspace, part))
    return load_fixations(workspace, part)


def _values_of(image: Fixations, detail: str) -> NDArray[Any]:
    """Return a detail of each of an image's fixations, with `UNKNOWN`'s value if it has none."""
    return image.details.get(detail, np.full(len(image), UNKNOWN[detail]))


def _number_texts(by_image: Sequence[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each fixation's position among the different texts, and those texts."""
    positions: dict[str, int] = {}
    numbers = []
    for texts in by_image:
        numbers += [positions.setdefault(text, len(positions)) for text in texts.tolist()]
    return np.array(numbers, "<i4"), np.array(list(positions), str)
