"""The records that describe a format of fixation file.

A table, which is one header over rows, is described by a `TrackerFormat`. Any other file needs a
`FileReader`, which turns it into columns. From there, both kinds are read in the same way.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.core.choices import Units
from harness.readers.delimited import Columns, heading_key
from harness.readers.trackers.study_images import StudyImages

DETAILS = ("observer", "bar", "trial", "answer", "correct")
"""The roles whose values are kept with each fixation."""
TIME_ROLES = ("onset_ms", "onset_s", "duration_ms", "duration_s", "start", "end", "time")
OPTIONAL_ROLES = (
    *("index", "condition", "question", "showing", "eye", "event", "fixation"),
    *TIME_ROLES,
)
"""The roles that no table needs. A column that only has such a heading may mean something else."""
ROLES = ("image", "x", "y", *DETAILS, "category", *OPTIONAL_ROLES)
"""What a column can mean, whatever its heading is. Users may name these with `--columns`."""
HEAD_BYTES = 65_536
"""How much of a file's start a `FileReader` is given to recognise it by."""
FILE_NAME = "@file"
"""Written in place of a heading, this gives every row the name of its file as the value."""
FOLDER_NAME = "@folder"
"""Written in place of a heading, this gives every row the name of its file's folder."""
ROW_ORDER = "@row"
"""Written as the heading of `index`, this says that the rows are in order of time."""
NO_COLUMN = "@none"
"""Written in place of a heading, this says that no column has the role."""
NOT_HEADINGS = (FILE_NAME, FOLDER_NAME, ROW_ORDER, NO_COLUMN)

IMAGE_HEADINGS = ("image", "stimulus", "image_name", "image_id", "img", "filename")
OBSERVER_HEADINGS = (
    *("observer", "subject", "participant"),
    *("observer_id", "subject_id", "participant_id"),
)
# People add columns of their own to exports. A format's own headings take precedence over these.
_ADDED_HEADINGS = {
    "image": IMAGE_HEADINGS,
    "observer": OBSERVER_HEADINGS,
    "condition": ("condition",),
    "question": ("question",),
}


def file_name(path: Path) -> str:
    """Return a file's name without its extension, or without both if it is gzipped."""
    return Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem


@dataclass(frozen=True)
class TrackerFormat:
    """The columns of one kind of fixation file, and how its coordinates are to be read.

    docs/trackers.md describes the `ROLES`. Besides them, `headings` may use the following ones.

    - `recording` names the recording, if the clock and the numbers start again in each one.
    - `valid` is 0 or false for a sample that is lost or part of no fixation.
    - `marker` names what happened in the experiment, such as an image's appearance.
    - `on_surface` is 0 or false for a fixation that missed the image.
    - `left`, `top`, `width` and `height` give the image's place on the screen, in pixels. If x and
      y are positions on the image, `width` and `height` give the size that they refer to.
    """

    name: str
    headings: Mapping[str, tuple[str, ...]]
    """The headings that each role's column may have, in order of preference.

    A final `*` stands for any ending. If the heading of x has one, the user has to name that
    column, and the other headings then have the same ending.
    """
    required: tuple[str, ...] = ()
    """The roles besides x and y without which a table is not of this format."""
    units: Units = Units.PIXELS
    on_screen: bool = False
    """Whether x and y are positions on the screen rather than on the image."""
    y_upwards: bool = False
    """Whether y is a fraction that counts from the bottom of the image."""
    has_own_axes: bool = True
    """Whether the format says what x and y mean. If not, the user's options do."""
    is_export: bool = True
    """Whether a tracker's software writes the file, as opposed to the user.

    The observer of an export that names none is the file's name. An export may also hold
    fixations on instruction and calibration screens, which are dropped.
    """
    has_samples: bool = False
    """Whether a fixation may take several rows, one for each gaze sample or video frame."""
    position_drifts: bool = False
    """Whether the samples of one fixation may give different positions for it."""
    samples_give_onsets: bool = False
    """Whether `time` is in whole milli- or microseconds, and samples start when an image does."""
    onset_remark: str = ""
    """What the user should know about the moment from which the format's onsets count."""
    values_in_path: Callable[[Path], Mapping[str, str]] | None = None
    """Takes a file's path, and returns the value of each role that it gives if no column does."""
    tidy: Callable[[Columns], Columns] | None = None
    """Takes the rows of fixations, and returns them without those that repeat a fixation."""
    is_companion: Callable[[Path, Sequence[Path]], bool] | None = None
    """Takes one file and all that were given. Returns whether it adds no fixations to the rest."""

    def match(self, header: set[str], user_headings: Mapping[str, str]) -> dict[str, str] | None:
        """Return the heading key of each role's column, or None if the header does not fit.

        `header` holds the keys of a row's cells. `user_headings` take precedence over the
        format's own headings, and the header must have all of them.
        """
        user_keys = {
            role: heading_key(heading)
            for role, heading in user_headings.items()
            if heading not in NOT_HEADINGS
        }
        if not header.issuperset(user_keys.values()):
            return None
        own_keys = self._keys_in(header, user_keys.get("x", ""))
        if not own_keys.keys() >= set(self.required):
            return None
        # A tracker's units and origin do not apply to other columns that the user chose as x or y.
        user_axes = {user_keys[axis] for axis in "xy" if axis in user_keys}
        if self.has_own_axes and not user_axes <= {own_keys.get("x"), own_keys.get("y")}:
            return None
        keys = {role: key for role, key in own_keys.items() if role not in user_headings}
        keys.update(user_keys)
        return keys if "x" in keys and "y" in keys else None

    def with_other_axes(self, header: set[str]) -> "TrackerFormat | None":
        """Return this format for use with an x and y that the user chose, if the header is its own.

        Samples are still merged and events filtered. The result is None if the header has neither.
        """
        roles = self._keys_in(header, "").keys()
        row_roles = roles & {"fixation", "event", "valid"}
        has_axes = roles >= {"x", "y"}
        if not self.is_export or len(row_roles) + has_axes < 2:
            return None
        box = ("left", "top", "width", "height")
        return replace(
            self,
            headings={role: self.headings[role] for role in self.headings if role not in box},
            units=Units.PIXELS,
            has_own_axes=False,
            position_drifts=True,
        )

    def _keys_in(self, header: set[str], user_x: str) -> dict[str, str]:
        """Return, for each role, the key of the first of its headings that the header has."""
        ending = None
        if self.headings["x"][0].endswith("*"):
            start = heading_key(self.headings["x"][0])
            if not user_x.startswith(start):
                return {}
            ending = user_x.removeprefix(start)
        keys = {}
        for role in {**self.headings, **_ADDED_HEADINGS}:
            for heading in (*self.headings.get(role, ()), *_ADDED_HEADINGS.get(role, ())):
                if key := _key_of(heading, header, ending):
                    keys[role] = key
                    break
        return keys


def _key_of(heading: str, header: set[str], ending: str | None) -> str | None:
    """Return the key in `header` that fits a format's heading, or None if there is none."""
    key = heading_key(heading)
    if heading.endswith("*"):
        if ending is None:
            return min((other for other in header if other.startswith(key)), default=None)
        key += ending
    return key if key in header else None


@dataclass(frozen=True)
class FileRequest:
    """A file that a `FileReader` is to read, with what the user has said about it."""

    path: Path
    user_headings: Mapping[str, str]
    """The user's `--columns`. A role that is given as `FILE_NAME` is filled in afterwards."""
    images: StudyImages


@dataclass(frozen=True)
class ParsedFile:
    """The fixations that a `FileReader` found, and what became of the file's other rows.

    `columns` has a row for each fixation, or for each eye's record of it. Its cells are text, with
    a point as the decimal mark, and are empty where a value is unknown. It needs the roles `image`,
    `x` and `y`, and may have any of the other `ROLES` and the following ones.

    - `showing` has another value each time that an image is shown to an observer.
    - `eye` is `left` or `right`. Two eyes' fixations that overlap in time become one fixation.
    - `onset_ms` counts from the image's appearance, and `duration_ms` is the fixation's length.
    - `start` is the fixation's start in milliseconds on any clock. It is needed only to order the
      fixations and to pair the eyes if `onset_ms` is unknown, and it is not kept.
    - `index` counts a showing's fixations from 1. Without it, they are counted in order of time,
      so leave a fixation that has no position in `columns`, where it keeps its place.
    - `condition` and `question` are the task.
    - `left`, `top`, `width` and `height` give the image's place on the screen, in pixels.

    A row whose image is empty is dropped as "while no image was shown". Without an `observer`,
    the file's name is the observer.
    """

    columns: Columns
    input_rows: int
    """The number of rows in the file. Each is in `columns` or is counted in `dropped`."""
    dropped: Counter[str] = field(default_factory=Counter)
    """The number of rows for each reason, which completes "Dropped 5 rows", as "of blinks" does."""
    on_screen: bool = False
    """Whether x and y are positions on the screen rather than on the image."""
    has_own_axes: bool = True
    """Whether `on_screen` is certain. If not, x and y are on the screen if `--screen` is given."""
    units: Units = Units.PIXELS


@dataclass(frozen=True)
class FileReader:
    """Reads, or refuses, one kind of fixation file that is not one header over rows."""

    name: str
    suffixes: tuple[str, ...]
    """The lower-case extensions, such as `.asc`, by which such files are found in a folder."""
    recognises: Callable[[Path, bytes], bool]
    """Takes a file's path and its first `HEAD_BYTES` bytes. It is asked before any table format."""
    read: Callable[[FileRequest], ParsedFile]
    """Returns the file's fixations, or raises a `HarnessError` that says what the file is."""
