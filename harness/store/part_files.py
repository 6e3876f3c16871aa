"""This module writes, reads and digests the files that hold a part's fixations and landmarks.

Both lie in the workspace's `private/` folder, named by their digests. The fixations are an `.npz`
file, and the landmarks a JSON list of bars.
"""

import hashlib
import json
import zlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from harness.core.bars import Bar
from harness.core.fixations import Fixations
from harness.core.questions import askers_of, grouped_by_picture
from harness.core.records import PartContent, StoredPart
from harness.store.history import ListedImage
from harness.store.workspace import Workspace
from harness.support.digests import digest, short_digest
from harness.support.errors import HarnessError

DETAIL_PREFIX = "detail_"


def fixations_digest(images: Sequence[Fixations]) -> str:
    """Return a digest of the fixations' values.

    It does not depend on the bytes of any file, so it is the same on every machine.
    """
    hasher = hashlib.sha256()
    for image in map(Fixations.without_showing_details, images):
        details = {name: values.tolist() for name, values in image.details.items()}
        hasher.update(digest(image.image, image.shape, image.category, details).encode())
        hasher.update(np.array([image.x, image.y], "<f8").tobytes())
    return hasher.hexdigest()


def save_fixations(images: Sequence[Fixations], path: Path) -> None:
    """Write the images' fixations to an `.npz` file.

    The arrays `image`, `shape`, `category` and `count` have an element for each image. `x` and `y`
    hold the fixations of one image after another. A detail such as the observer takes two arrays:
    `has_observer` says which images have it, and `detail_observer` holds those images' values.
    The `SHOWING_DETAILS` are left out, since `details.py` stores them.
    """
    images = [image.without_showing_details() for image in images]
    arrays: dict[str, Any] = {
        "image": [image.image for image in images],
        "shape": [image.shape for image in images],
        "category": [image.category for image in images],
        "count": [len(image) for image in images],
        "x": np.concatenate([image.x for image in images]),
        "y": np.concatenate([image.y for image in images]),
    }
    detail_names = {name for image in images for name in image.details}
    for name in detail_names:
        values = [image.details[name] for image in images if name in image.details]
        arrays[DETAIL_PREFIX + name] = np.concatenate(values)
        arrays[f"has_{name}"] = [name in image.details for image in images]
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load_fixations(workspace: Workspace, part: StoredPart) -> list[Fixations]:
    """Return the fixations on each of a part's images. Raise if the file is missing or damaged."""
    path = workspace.fixations(part.fixations_digest)
    with explaining_read_errors(path, part), np.load(path) as file:
        arrays = dict(file)

    names = arrays["image"].tolist()
    shapes = [(height, width) for height, width in arrays["shape"].tolist()]
    categories = arrays["category"].tolist()
    x_by_image = split_by_image(arrays["x"], arrays["count"])
    y_by_image = split_by_image(arrays["y"], arrays["count"])
    details_by_image = _details_by_image(arrays)
    return [
        Fixations(
            image=name,
            shape=shapes[index],
            x=x_by_image[index],
            y=y_by_image[index],
            details=details_by_image[index],
            category=categories[index],
        )
        for index, name in enumerate(names)
    ]


def landmarks_text(bars: Sequence[Bar]) -> str:
    """Return the text of a landmarks file. It does not depend on the order of the bars."""
    ordered = sorted(bars, key=lambda bar: (bar.image, bar.name))
    records = [asdict(bar) for bar in ordered]
    # An empty question is left out, so that it does not change the digest of a stored set.
    for record in records:
        if not record["question"]:
            del record["question"]
    return json.dumps(records)


def load_landmarks(workspace: Workspace, part: StoredPart) -> list[Bar]:
    """Return a part's bars, which may be none. Raise if their file is missing or damaged."""
    if part.landmarks_digest is None:
        return []
    path = workspace.landmarks(part.landmarks_digest)
    with explaining_read_errors(path, part):
        records = json.loads(path.read_text())
    for record in records:
        for point in ("base", "tip", "ruler"):
            record[point] = tuple(record[point])  # JSON has turned the tuples into lists.
    return [Bar(**record) for record in records]


def list_images(
    images: Sequence[Fixations], pictures: Mapping[str, str], bars: Sequence[Bar]
) -> list[ListedImage]:
    """Return the digests and counts that the workspace's history keeps of each image.

    `pictures` maps each image's name to the digest of its pixels. If `images` are items, those of
    one picture are listed as one image.
    """
    bars_by_image = defaultdict(list)
    for bar in bars:
        bars_by_image[bar.image].append(bar)
    return [
        _listed_image(items, pictures[name], bars_by_image[name])
        for name, items in grouped_by_picture(images).items()
    ]


def files_of(workspace: Workspace, part: PartContent) -> list[Path]:
    """Return the paths of a part's folder of images, its fixations, any details and landmarks."""
    paths = [workspace.stimuli(part.stimuli_digest), workspace.fixations(part.fixations_digest)]
    paths += workspace.all_details(part.fixations_digest)
    if part.landmarks_digest:
        paths.append(workspace.landmarks(part.landmarks_digest))
    return paths


def split_by_image(values: NDArray[Any], counts: NDArray[np.intp]) -> list[NDArray[Any]]:
    """Split a value for each of a part's fixations into an array for each of its images."""
    return np.split(values, counts.cumsum()[:-1])


@contextmanager
def explaining_read_errors(path: Path, part: StoredPart) -> Iterator[None]:
    """Turn a failure to read one of a part's files into a message that gives the fix."""
    fix = f"Restore it, or add {part.dataset.source} again."
    try:
        yield
    except FileNotFoundError:
        raise HarnessError(f"{path} is missing. {fix}") from None
    except (ValueError, EOFError, BadZipFile, zlib.error) as error:
        raise HarnessError(f"{path} is damaged. {fix}") from error


def _details_by_image(arrays: Mapping[str, NDArray[Any]]) -> list[dict[str, NDArray[Any]]]:
    details_by_image: list[dict[str, NDArray[Any]]] = [{} for _ in arrays["image"]]
    for key in arrays:
        if not key.startswith(DETAIL_PREFIX):
            continue
        name = key.removeprefix(DETAIL_PREFIX)
        counts = np.where(arrays[f"has_{name}"], arrays["count"], 0)
        values_by_image = split_by_image(arrays[key], counts)
        for details, values in zip(details_by_image, values_by_image, strict=True):
            if len(values):
                details[name] = values
    return details_by_image


def _listed_image(
    items: Sequence[Fixations], picture_digest: str, bars: Sequence[Bar]
) -> ListedImage:
    fixated_pixels = np.concatenate([np.sort(item.pixels()) for item in items]).astype("<i8")
    observers = [len(set(item.observer.tolist())) for item in items if item.observer is not None]
    asked_bars = [bar for bar in bars if askers_of(bar, items)]
    return ListedImage(
        name=items[0].picture,
        picture=picture_digest,
        fixations=short_digest(hashlib.sha256(fixated_pixels.tobytes()).hexdigest()),
        fixation_count=len(fixated_pixels),
        observers=max(observers, default=0),
        category=items[0].category,
        bars=short_digest(digest(landmarks_text(asked_bars))) if asked_bars else "",
    )
