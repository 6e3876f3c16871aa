"""A part's fixations and landmarks, as files in `private/`."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.digests import digest
from harness.errors import HarnessError
from harness.fixations import Fixations
from harness.records import StoredPart
from harness.triangles.bars import Bar
from harness.workspace import Workspace

DETAIL = "detail_"


def fixations_digest(images: Sequence[Fixations]) -> str:
    """Of the values, not of any file's bytes, so the same on every machine."""
    total = hashlib.sha256()
    for image in images:
        details = {name: values.tolist() for name, values in image.details.items()}
        total.update(digest(image.image, image.shape, image.category, details).encode())
        total.update(np.array([image.x, image.y], "<f8").tobytes())
    return total.hexdigest()


def save_fixations(images: Sequence[Fixations], path: Path) -> None:
    arrays: dict[str, Any] = {
        "image": [image.image for image in images],
        "shape": [image.shape for image in images],
        "category": [image.category for image in images],
        "count": [len(image) for image in images],
        "x": np.concatenate([image.x for image in images]),
        "y": np.concatenate([image.y for image in images]),
    }
    for name in {name for image in images for name in image.details}:
        arrays[DETAIL + name] = np.concatenate(
            [i.details[name] for i in images if name in i.details]
        )
        arrays[f"has_{name}"] = [name in image.details for image in images]
    with path.open("wb") as file:
        np.savez_compressed(file, **arrays)


def load_fixations(workspace: Workspace, part: StoredPart) -> list[Fixations]:
    with np.load(_present(workspace.fixations(part.fixations_digest), part)) as file:
        arrays = dict(file)

    def split(name: str, counts: NDArray[np.intp]) -> list[NDArray[Any]]:
        return np.split(arrays[name], counts.cumsum()[:-1])

    counts = arrays["count"]
    details: list[dict[str, NDArray[Any]]] = [{} for _ in counts]
    for name in (key.removeprefix(DETAIL) for key in arrays if key.startswith(DETAIL)):
        for own, values in zip(
            details, split(DETAIL + name, counts * arrays[f"has_{name}"]), strict=True
        ):
            if len(values):
                own[name] = values
    names, categories = arrays["image"].tolist(), arrays["category"].tolist()
    shapes = [(height, width) for height, width in arrays["shape"].tolist()]
    return list(
        map(Fixations, names, shapes, split("x", counts), split("y", counts), details, categories)
    )


def landmarks_text(bars: Sequence[Bar]) -> str:
    return json.dumps([asdict(bar) for bar in sorted(bars, key=lambda bar: (bar.image, bar.name))])


def load_landmarks(workspace: Workspace, part: StoredPart) -> list[Bar]:
    if part.landmarks_digest is None:
        return []
    records = json.loads(_present(workspace.landmarks(part.landmarks_digest), part).read_text())
    return [Bar(**r | {key: tuple(r[key]) for key in ("base", "tip", "ruler")}) for r in records]


def _present(path: Path, part: StoredPart) -> Path:
    if not path.is_file():
        raise HarnessError(f"{path} is missing. Restore it, or add {part.dataset.name} again.")
    return path
