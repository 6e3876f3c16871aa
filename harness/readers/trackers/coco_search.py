"""The JSON files of COCO-Search18 and COCO-Freeview, which list a scanpath for each showing.

Their positions are pixels of the images that come with them, which are the photographs enlarged
and padded to the screen's 1680 x 1050. If the user has COCO's own photographs instead, the padding
is taken off. The files give each fixation's duration, but not its onset.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from harness.readers.screen import Box, Screen
from harness.readers.trackers.parsed_rows import ParsedRows, lines_of, signature
from harness.readers.trackers.raw_gaze import WEBGAZER_FIELD, webgazer_error
from harness.readers.trackers.study_images import StudyImages
from harness.readers.trackers.tracker_format import (
    NOT_HEADINGS,
    FileReader,
    FileRequest,
    ParsedFile,
)
from harness.support.errors import HarnessError, some_of

_FIELDS = {
    "image": "name",
    "x": "X",
    "y": "Y",
    "duration_ms": "T",
    "observer": "subject",
    "condition": "task",
}
_REQUIRED_ROLES = ("image", "x", "y")
_SCREEN = Screen(width=1680, height=1050, placement="fit", width_cm=None, distance_cm=None)
_COCO_NAME = re.compile(r"\d{12}\.jpg")
_COCO_MAX_SIDE = 640
_NUMBER = re.compile(r"-?\d+(\.\d+)?(e[-+]\d+)?|nan")
_NO_TARGET = "none"
_JSON_START = re.compile(rb'\s*(\[\s*[\[{]|\{\s*"[^"\n]*"\s*:)')


def _recognises(path: Path, head: bytes) -> bool:
    return path.suffix.lower() == ".json" or _JSON_START.match(signature(head)) is not None


def _read(request: FileRequest) -> ParsedFile:
    """Return a row for each fixation of each scanpath. `--columns` may name other fields."""
    path = request.path
    named = request.user_headings
    fields = {
        role: name
        for role, name in {**_FIELDS, **named}.items()
        if name not in NOT_HEADINGS or role in ("x", "y")
    }
    required = [fields[role] for role in fields if role in _REQUIRED_ROLES or role in named]
    scanpaths = _load(path)
    _check_structure(path, scanpaths, fields["x"], required)
    rows = ParsedRows(path)
    for number, scanpath in enumerate(scanpaths, 1):
        try:
            cells = _cells_of(scanpath, fields)
        except HarnessError as error:
            raise HarnessError(f"{path}, scanpath {number:,}: {error}") from None
        for index, values in enumerate(zip(*cells.values(), strict=True), 1):
            row = dict(zip(cells, values, strict=True))
            rows.add(number, {"showing": str(number), "index": str(index), **row})
    return _placed_on_screen(rows.parsed_file(on_screen=False), request.images)


def _placed_on_screen(parsed: ParsedFile, images: StudyImages) -> ParsedFile:
    """Add each image's place on the screen, if the file has the published positions.

    Other studies use this format too, and some copies of these have scaled positions. Their
    positions stay pixels of the image.
    """
    cells = parsed.columns.cells
    names = set(cells["image"])
    x = [float(cell) for cell in cells["x"] if cell not in ("", "nan")]
    if not x or median(x) <= _COCO_MAX_SIDE or not all(map(_COCO_NAME.fullmatch, names)):
        return parsed
    boxes = {}
    for name in names:
        image = images.match(name)
        size = images.size(image) if image else None
        width, height = size or (_SCREEN.width, _SCREEN.height)
        boxes[name] = list(map(str, _SCREEN.box((int(height), int(width)))))
    for position, role in enumerate(Box._fields):
        cells[role] = [boxes[name][position] for name in cells["image"]]
    return replace(parsed, on_screen=True, has_own_axes=True)


def _load(path: Path) -> Any:
    try:
        return json.loads("".join(lines_of(path)))
    except (ValueError, RecursionError) as error:
        raise HarnessError(
            f"{path} is not one whole JSON document ({error}). If it was cut short, copy it "
            "again. Otherwise, write its fixations as a table with image, observer, x and y."
        ) from None


def _check_structure(path: Path, document: Any, x_field: str, required: list[str]) -> None:
    """Raise unless a document is a list of records, whose first has the `required` fields."""
    records = document if isinstance(document, list) else [document]
    if any(isinstance(record, dict) and WEBGAZER_FIELD in record for record in records):
        raise webgazer_error(path)
    first = records[0] if records and isinstance(records[0], dict) else {}
    has_fields = all(_field(first, name) is not None for name in required)
    if has_fields and isinstance(document, list) and isinstance(_field(first, x_field), list):
        return
    found = f" Its fields are {some_of(first, 10)[:300]}." if first else ""
    raise HarnessError(
        f"{path} is JSON of a structure that is not known.{found} JSON is read if it is a list "
        f"of scanpaths, as COCO-Search18 is, each with the fields {', '.join(required)} and with "
        "its positions in lists. Name other fields with --columns image=NAME,x=NAME,y=NAME, or "
        "write the fixations as a table with image, observer, x and y."
    )


def _field(scanpath: dict[str, Any], name: str) -> Any:
    """Return the value of a field whose name may have any letter case, or None if it is missing."""
    if name in scanpath:
        return scanpath[name]
    return next((scanpath[key] for key in scanpath if key.casefold() == name.casefold()), None)


def _cells_of(scanpath: Any, fields: dict[str, str]) -> dict[str, list[str]]:
    """Return, for each role, a cell for each of a scanpath's fixations."""
    if not isinstance(scanpath, dict):
        raise HarnessError("it is not a record with named fields.")
    values = {role: _field(scanpath, name) for role, name in fields.items()}
    x, y = values["x"], values["y"]
    if not isinstance(x, list) or not isinstance(y, list) or len(x) != len(y):
        raise HarnessError(f"{fields['x']} and {fields['y']} must be lists of the same length.")
    if "image" in values and values["image"] in (None, ""):
        raise HarnessError(f"it has no {fields['image']}, which names the image.")
    for position in x + y:
        if position is not None and not _NUMBER.fullmatch(str(position)):
            raise HarnessError(f"the position {str(position)[:60]!r} is not a number.")
    if values.get("condition") == _NO_TARGET:
        values["condition"] = None
    cells = {}
    for role, value in values.items():
        # Some published scanpaths end where the target was found, while their durations go on.
        listed = [*value, *[None] * len(x)] if isinstance(value, list) else [value] * len(x)
        cells[role] = ["" if item is None else str(item).strip() for item in listed[: len(x)]]
    return cells


# A folder of tables often holds JSON files of settings, so JSON is read only if it is named.
READERS = (FileReader(name="COCO-Search18 JSON", suffixes=(), recognises=_recognises, read=_read),)
