"""Tells a file's reader which of the study's images a name stands for, and how large it is."""

import re
from collections.abc import Mapping
from pathlib import Path

from harness.core.choices import Rotation
from harness.core.images import SUFFIXES, image_shape
from harness.readers.names import ImageNames

Size = tuple[float, float]
"""A width and a height in pixels, in that order."""

_IMAGE_FILE = re.compile(rf"(?:{'|'.join(map(re.escape, SUFFIXES))})(?![\w.])", re.IGNORECASE)
_NAME_START = re.compile(r"^|(?<=[\s=:,;'\"(\[])(?=\S)")


class StudyImages:
    """A study's image files. All its files of fixations share one, so no work is repeated."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        """Take the image files by their names without extension."""
        self.names = ImageNames(files)
        self._files = files
        self._matches: dict[str, str | None] = {}
        self._sizes: dict[str, Size | None] = {}

    def match(self, name: str) -> str | None:
        """Return the image that a written name stands for, or None if there is no such file."""
        if name not in self._matches:
            self._matches[name] = self.names.match([name]).get(name)
        return self._matches[name]

    def size(self, image: str) -> Size | None:
        """Return an image's size, or None if that depends on whether its rotation tag applies."""
        if image not in self._sizes:
            height, width = image_shape(self._files[image], Rotation.IGNORE)
            is_certain = image_shape(self._files[image], Rotation.APPLY) == (height, width)
            self._sizes[image] = (width, height) if is_certain else None
        return self._sizes[image]

    def is_named_by(self, value: str) -> bool:
        """Return whether a value that could mean anything is the name of one of the images.

        A bare number does not count, because trials and responses are numbered too.
        """
        return re.search(r"[^\W\d]", value) is not None and self.match(value) is not None

    def file_named_in(self, message: str) -> str | None:
        """Return the name of the image file in a message, or None if it names none.

        A name may have spaces, so the longest one that is among the images is preferred.
        """
        candidates = []
        for suffix in _IMAGE_FILE.finditer(message):
            text = message[: suffix.end()]
            candidates += [text[start.start() :] for start in _NAME_START.finditer(text)]
        if not candidates:
            return None
        return next((name for name in candidates if self.match(name)), candidates[-1])
