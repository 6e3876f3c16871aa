"""Matches the image names that are written in a file of fixations or landmarks to the images."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import islice

from harness.core.images import normalised_name, without_image_suffix
from harness.support.errors import HarnessError
from harness.support.escaping import spreadsheet_safe

IMAGE_FIELD = "{image}"
"""The part of an `--image-pattern` that stands for the image's name."""


class ImageNames:
    """The names of some images, indexed once by each way in which a file may spell them."""

    def __init__(self, images: Iterable[str]) -> None:
        self._known = set(images)
        self._by_escaped = _grouped_by(spreadsheet_safe, self._known)
        self._by_folded = _grouped_by(_fold_case_and_spaces, self._known)
        self._by_number = _grouped_by(_as_whole_number, self._known)

    def match(self, written: Iterable[str], pattern: str | None = None) -> dict[str, str]:
        """Return the image for each written name that matches exactly one.

        A name matches whatever its folder, extension or letter case. Spreadsheets turn `001` into
        `1`, so that matches too, unless another name has matched the image already. A `pattern`
        such as `TD_{image}` says which part of a name is the image's, and `*` in it stands for any
        text.
        """
        bare_names = {name: _bare_name(name, self._known) for name in written}
        if pattern:
            bare_names = {name: _image_part(bare, pattern) for name, bare in bare_names.items()}
        matches = {}
        for name, bare in bare_names.items():
            if (image := self._spelt_like(bare)) is not None:
                matches[name] = image
        taken = set(matches.values())
        for name in bare_names.keys() - matches.keys():
            same_number = self._by_number.get(_as_whole_number(bare_names[name]), [])
            candidates = [image for image in same_number if image not in taken]
            if len(candidates) == 1:
                matches[name] = candidates[0]
        return matches

    def _spelt_like(self, name: str) -> str | None:
        if name in self._known:
            return name
        # Our own exports write the name -a as '-a.
        escaped = self._by_escaped.get(spreadsheet_safe(name), [])
        folded = self._by_folded.get(_fold_case_and_spaces(name), [])
        return next((images[0] for images in (escaped, folded) if len(images) == 1), None)


def check_pattern(pattern: str) -> None:
    """Raise if an `--image-pattern` does not have exactly one place for the image's name."""
    if pattern.count(IMAGE_FIELD) != 1:
        raise HarnessError(f"--image-pattern needs {IMAGE_FIELD} once, as in 'TD_{IMAGE_FIELD}'.")


def pattern_advice(written: Iterable[str], images: Collection[str]) -> str:
    """Return a sentence on `--image-pattern` if a written name holds an image's, or else ""."""
    longest_first = sorted(images, key=len, reverse=True)
    for name in islice(written, 20):
        bare = _bare_name(name, set())
        for image in (image for image in longest_first if image in bare):
            if found := re.search(rf"(?<![^\W_]){re.escape(image)}(?![^\W_])", bare):
                pattern = bare[: found.start()] + IMAGE_FIELD + bare[found.end() :]
                return (
                    f" If {name} names the image {image}, add --image-pattern '{pattern}', "
                    "with * for any text that varies."
                )
    return ""


def check_folders_agree(image_of_name: Mapping[str, str]) -> None:
    """Raise if names in different folders, such as `a/1.png` and `b/1.png`, match one image."""
    first_seen: dict[str, tuple[str, str]] = {}
    for name, image in sorted(image_of_name.items()):
        folder, _ = _folder_and_file(name)
        folder = folder.casefold().strip(".")
        if not folder:
            continue
        first_folder, first_name = first_seen.setdefault(image, (folder, name))
        if first_folder != folder:
            raise HarnessError(
                f"The table's {first_name} and {name} would be one image. If they differ, "
                "name the files FOLDER_NAME.png; if not, take the folders out of the table."
            )


def _grouped_by(spelling_of: Callable[[str], str], images: Iterable[str]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for image in images:
        groups[spelling_of(image)].append(image)
    return groups


def _folder_and_file(name: str) -> tuple[str, str]:
    """Return the innermost folder in a written path, or "" if it has none, and the file's name."""
    folders, _, file = normalised_name(name).rpartition("/")
    return folders.rpartition("/")[2], file


def _bare_name(name: str, known: set[str]) -> str:
    """Return a name without its folder and extension, unless a known image includes either."""
    folder, file = _folder_and_file(name)
    stem = without_image_suffix(file)
    for candidate in (f"{folder}_{stem}", file):
        if candidate in known:
            return candidate
    return stem


def _image_part(name: str, pattern: str) -> str:
    """Return the part of a name that `pattern` marks, or the whole name if it does not fit."""
    before, after = (
        ".*?".join(map(re.escape, part.split("*")))
        for part in without_image_suffix(pattern).split(IMAGE_FIELD)
    )
    found = re.fullmatch(f"{before}(.+){after}", name, re.IGNORECASE)
    return found[1] if found else name


def _fold_case_and_spaces(name: str) -> str:
    return " ".join(name.casefold().split())  # Pasted text often has non-breaking spaces.


def _as_whole_number(name: str) -> str:
    """Return `1` for `001` or `1.0`, and any name that is not a whole number unchanged."""
    number = re.fullmatch(r"0*(\d+)(?:[.,]0+)?", name)
    return number[1] if number else name
