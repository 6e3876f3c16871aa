"""Content digests, by which data sets, images, predictions and evaluations are known."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path


def digest(*parts: object) -> str:
    """SHA-256 of values that JSON can hold."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def files_digest(files: Mapping[str, Path]) -> str:
    """Changes when a file's name or content does."""
    return digest({name: file_digest(path) for name, path in files.items()})


def short(full_digest: str) -> str:
    """Enough of a digest for a folder name or an image tag."""
    return full_digest[:20]
