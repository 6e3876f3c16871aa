"""Reads a lab's own data: a folder of images, and one or more files that list fixations."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from harness.core.choices import Rotation, Units
from harness.core.fixations import TASK_DETAILS, Fixations, on_image
from harness.core.images import find_images, image_shape, is_clutter
from harness.readers.account import RowAccount
from harness.readers.fixation_data import NO_COORDINATES, FixationData, assemble
from harness.readers.fixations.coordinates import CoordinateSystem
from harness.readers.fixations.fixation_rows import FixationRows, read_fixation_rows
from harness.readers.fixations.overlaps import Overlaps
from harness.readers.fixations.sample_runs import NO_IMAGE
from harness.readers.mistakes import images_larger_than_shown, likely_mistake
from harness.readers.names import check_folders_agree, check_pattern, pattern_advice
from harness.readers.screen import Screen
from harness.readers.trackers import FILE_READERS, companions_among
from harness.readers.trackers.study_images import StudyImages
from harness.readers.trackers.tracker_format import ROLES, FileRequest, TrackerFormat
from harness.support.digests import file_digest
from harness.support.errors import HarnessError, some_of

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xls", ".xlsx", ".parquet")
_OTHER_SUFFIXES = [suffix for reader in FILE_READERS for suffix in reader.suffixes]
FIXATION_FILE_SUFFIXES = tuple(dict.fromkeys([*TABLE_SUFFIXES, *_OTHER_SUFFIXES]))
REPEATED = "that an earlier file also has"
UNKNOWN_VALUES = {"onset_ms": np.nan, "duration_ms": np.nan, "condition": "", "question": ""}
"""What stands for a detail of the fixations from a file that lacks it."""


@dataclass(frozen=True)
class ReadingOptions:
    """What the user says about their fixation files, with the command-line options so named."""

    columns: Mapping[str, str] = field(default_factory=dict)
    """The heading of each role's column, where the file's format does not give the right one."""
    units: Units | None = None
    """The units of x and y, or None for those of the file's format."""
    one_based: bool = False
    screen: Screen | None = None
    skip_unknown_images: bool = False
    trust_coordinates: bool = False
    with_answers: bool = False
    """Whether to read the `answer` and `correct` columns, which must then hold numbers.

    Only triangle errors use them, and the answers in other experiments may be any text.
    """
    image_pattern: str | None = None
    """Which part of a written name is the image's, as in `TD_{image}`."""


def parse_columns(text: str) -> dict[str, str]:
    """Return the heading for each role in a `--columns` value such as `image=Target,x=gaze x`."""
    pairs = [item.partition("=") for item in text.split(",") if item.strip()]
    headings = {role.strip().lower(): heading.strip() for role, _, heading in pairs}
    if not set(headings) <= set(ROLES) or not all(headings.values()):
        raise HarnessError(f"--columns takes ROLE=HEADING pairs. The roles are {', '.join(ROLES)}.")
    return headings


def fixation_files_in(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` with each folder replaced by the files in it that may hold fixations."""
    files = []
    for path in paths:
        if not path.is_dir():
            files.append(path)
            continue
        for child in sorted(path.iterdir()):
            suffix = Path(child.name.lower().removesuffix(".gz")).suffix
            if suffix in FIXATION_FILE_SUFFIXES and not is_clutter(child.name):
                files.append(child)
    return files


def read_fixation_files(
    stimuli: Path, tables: Sequence[Path], options: ReadingOptions, rotation: Rotation | None = None
) -> FixationData:
    """Return the images in the folder `stimuli` with their fixations, in pixels of each image.

    `tables` are the files of fixations, or folders of such files. Raises a `HarnessError` if a
    file can be read in two ways, or if its image names or coordinates look mistaken.
    """
    image_files = find_images(stimuli)
    paths = fixation_files_in(tables)
    if not paths:
        suffixes = ", ".join(FIXATION_FILE_SUFFIXES)
        raise HarnessError(f"There are no tables ({suffixes}) in {some_of(tables)}.")
    if options.image_pattern:
        check_pattern(options.image_pattern)
    account = RowAccount()
    companions = companions_among(paths)
    if 0 < len(companions) < len(paths):
        paths = [path for path in paths if path not in companions]
        names = some_of(path.name for path in companions)
        account.note(f"Left out {len(companions):,} files that add no fixations: {names}.")
    collector = _Collector(image_files, options, rotation, has_several_files=len(paths) > 1)
    for path in paths:
        file = read_fixation_rows(
            FileRequest(path, options.columns, collector.images),
            account,
            with_answers=options.with_answers,
            trust_coordinates=options.trust_coordinates,
        )
        collector.add(file)
    _check_no_copies(paths)
    check_folders_agree(collector.image_of_name)
    collector.drop_or_refuse_unknown_images()
    images = [_concatenate(groups) for groups in collector.groups.values() if groups]
    if images and not options.trust_coordinates:
        _check_coordinates(images, collector.placement_known)
    if collector.may_hide_observers:
        account.note(
            "A file that names no observers shows an image more than once. If it was shown to "
            "several people, name their column with --columns observer=HEADING."
        )
    data = assemble(image_files, images, collector.dropped, account)
    data = replace(data, showings=collector.showings)
    if options.screen is None:
        return data
    return replace(data, ppd=options.screen.ppd([image.shape for image in data.images]))


class _Collector:
    """Sorts the fixations of several files by image, and counts those that have no image."""

    def __init__(
        self,
        image_files: dict[str, Path],
        options: ReadingOptions,
        rotation: Rotation | None,
        has_several_files: bool,
    ) -> None:
        self.image_files = image_files
        self.images = StudyImages(image_files)
        self.options = options
        self.rotation = rotation
        # An image has a group of fixations for each file, and for each spelling of its name.
        self.groups: dict[str, list[Fixations]] = {}
        self.image_of_name: dict[str, str] = {}
        self.unknown_names: Counter[str] = Counter()
        self.dropped: Counter[str] = Counter()
        self.placement_known = False
        self.only_exports = True
        self.overlaps = Overlaps() if has_several_files else None
        self.showings = 0
        self.may_hide_observers = False
        self.categories: dict[str, str] = {}

    def add(self, file: FixationRows) -> None:
        """Add each of a file's fixations to its image, or count it as having none."""
        if not file.tracker.is_export:
            self.only_exports = False
        names = file.columns.cells["image"]
        self.image_of_name |= self.images.names.match(set(names), self.options.image_pattern)
        if self.overlaps:
            images = [self.image_of_name.get(name, name) for name in names]
            is_repeat = self.overlaps.repeated_rows(file, images)
            if is_repeat.any():
                self.dropped[REPEATED] += int(is_repeat.sum())
                file = file.where(~is_repeat)
        has_position = np.isfinite(file.x) & np.isfinite(file.y)
        for name, rows in file.rows_by_image_name().items():
            if name in self.image_of_name:
                self._add_group(self.image_of_name[name], file, self._usable(file, rows))
            elif name and has_position[rows].any():
                self.unknown_names[name] += len(rows)
            else:
                self.dropped[NO_IMAGE if file.tracker.is_export else NO_COORDINATES] += len(rows)

    def drop_or_refuse_unknown_images(self) -> None:
        """Count the fixations on unknown images as dropped, or raise if a name may be wrong."""
        if not self.unknown_names:
            return
        unfixated = sorted(self.image_files.keys() - self.groups.keys())
        # An eye tracker also logs its instruction and calibration screens.
        are_expected = self.only_exports and not unfixated
        if self.groups and (are_expected or self.options.skip_unknown_images):
            reason = f"on other images ({some_of(self.unknown_names, 3)})"
            self.dropped[reason] += self.unknown_names.total()
            return
        message = (
            f"{len(self.unknown_names):,} image names in the fixations match no image file: "
            f"{some_of(self.unknown_names)}."
        )
        if unfixated:
            message += f" These images have no fixations: {some_of(unfixated)}."
        message += pattern_advice(self.unknown_names, self.image_files)
        if self.groups:
            message += " Correct the names, or add --skip-unknown-images."
        raise HarnessError(message)

    def _usable(self, file: FixationRows, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return the rows that the file does not mark as unusable, and count the others."""
        kept = rows
        for reason, is_unusable in file.unusable.items():
            self.dropped[reason] += int(is_unusable[kept].sum())
            kept = kept[~is_unusable[kept]]
        return kept

    def _add_group(self, image: str, file: FixationRows, rows: NDArray[np.intp]) -> None:
        groups = self.groups.setdefault(image, [])
        if len(rows) == 0:
            return
        shape = groups[0].shape if groups else image_shape(self.image_files[image], self.rotation)
        system = _coordinate_system(file.tracker, self.options)
        if file.tracker.is_export or system.on_screen or system.units is Units.FRACTIONS:
            self.placement_known = True
        x, y = system.to_image_pixels(file, rows, shape)
        details = {role: values[rows] for role, values in file.details.items()}
        for role in details.keys() - TASK_DETAILS:
            # The other texts are stored in arrays of fixed width, which cannot hold objects.
            details[role] = np.array(details[role].tolist())
        category = self._category(image, file, rows)
        groups.append(Fixations(image, shape, x, y, details=details, category=category))
        showings = len(np.unique(file.showings[rows][on_image(x, y, shape)]))
        self.showings += showings
        if file.tracker.is_export and not file.names_observers and "trial" not in details:
            self.may_hide_observers |= showings > 1

    def _category(self, image: str, file: FixationRows, rows: NDArray[np.intp]) -> str:
        """Return an image's category so far, and raise if one of these rows gives it another."""
        cells = file.columns.cells.get("category")
        for row in rows.tolist() if cells else ():
            assert cells
            if cells[row] and self.categories.setdefault(image, cells[row]) != cells[row]:
                raise file.columns.error(
                    row,
                    f"the category of {image} is {cells[row]!r}, but it was "
                    f"{self.categories[image]!r} before. An image has one category. If the column "
                    "describes the task, add --columns condition=category,category=@none.",
                )
        return self.categories.get(image, "")


def _coordinate_system(tracker: TrackerFormat, options: ReadingOptions) -> CoordinateSystem:
    # An export's format says where its positions lie. In a plain table, --screen says so.
    on_screen = tracker.on_screen if tracker.has_own_axes else options.screen is not None
    return CoordinateSystem(
        units=options.units or tracker.units,
        one_based=options.one_based,
        on_screen=on_screen,
        screen=options.screen,
    )


def _concatenate(groups: list[Fixations]) -> Fixations:
    first = groups[0]
    for group in groups:
        if roles := (group.details.keys() ^ first.details.keys()) - {"index", *UNKNOWN_VALUES}:
            raise HarnessError(
                f"Only some of the tables have {some_of(sorted(roles))} filled in. "
                "Give all of them the same columns."
            )
    x = np.concatenate([group.x for group in groups])
    y = np.concatenate([group.y for group in groups])
    roles_of_any = dict.fromkeys(role for group in groups for role in group.details)
    # No value stands for an unknown index, so an image has one for all its fixations or for none.
    if not all("index" in group.details for group in groups):
        roles_of_any.pop("index", None)
    details = {
        role: np.concatenate([_detail(group, role) for group in groups]) for role in roles_of_any
    }
    return replace(first, x=x, y=y, details=details, category=groups[-1].category)


def _detail(group: Fixations, role: str) -> NDArray[Any]:
    if role in group.details:
        return group.details[role]
    return np.full(len(group), UNKNOWN_VALUES[role])


def _check_coordinates(images: Sequence[Fixations], placement_known: bool) -> None:
    mistake = likely_mistake(images, placement_known) or images_larger_than_shown(images)
    if mistake:
        raise HarnessError(
            f"{mistake.cause} {mistake.fix} If the coordinates are right, add --trust-coordinates."
        )


def _check_no_copies(paths: Sequence[Path]) -> None:
    if len(paths) == 1:
        return
    path_of_digest: dict[str, Path] = {}
    for path in paths:
        digest = file_digest(path)
        if digest in path_of_digest:
            raise HarnessError(
                f"{path_of_digest[digest]} and {path} are the same, so their fixations would "
                "count twice. Leave one out."
            )
        path_of_digest[digest] = path
