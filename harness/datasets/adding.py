"""This module turns a request to add a data set into an import.

It decides which files to read, how to describe the set and how to split it. What the user gave
comes first, then what the set was last added with, and then what the catalog says.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.core.bars import Bar
from harness.core.choices import Layout, PartName
from harness.core.records import DatasetInfo, StoredPart
from harness.datasets.catalog import CATALOG, CatalogSet, defaults_for
from harness.datasets.deriving import check_not_derived, describe_derived_sets
from harness.datasets.downloading import download_and_unpack
from harness.datasets.importing import import_data
from harness.datasets.options import AddOptions
from harness.datasets.pinning import check_content, images_by_part
from harness.datasets.splitting import Split
from harness.readers.by_layout import detect_layout, read_layout
from harness.readers.fixation_data import FixationData
from harness.readers.fixations.fixation_files import ReadingOptions
from harness.readers.landmarks import fixations_by_bar, read_landmarks
from harness.readers.screen import PPD_NEEDED
from harness.store.datasets import (
    Change,
    add_version,
    check_name,
    content_of,
    current_parts,
    latest_parts,
    stored_options,
)
from harness.store.overlaps import refresh_overlaps
from harness.store.part_files import load_landmarks
from harness.store.writing import Store
from harness.support.errors import HarnessError
from harness.support.progress import note

MAX_PPD = 10_000


@dataclass(frozen=True)
class Request:
    """Everything that the user gave to `harness dataset add`."""

    name: str
    options: AddOptions = field(default_factory=AddOptions)
    landmarks: Path | None = None
    description: dict[str, Any] = field(default_factory=dict)
    """The fields of `DatasetInfo` that the user gave, apart from those among the options."""
    forget_table_options: bool = False

    @property
    def only_describes(self) -> bool:
        """Return whether it changes the description, pixels per degree or sigma, and nothing else.

        A name on its own does not count, since that asks for the files to be read again.
        """
        if self.landmarks or self.forget_table_options:
            return False
        if replace(self.options, ppd=None, sigma_px=None) != AddOptions():
            return False
        return bool(self.description) or self.options != AddOptions()


def add_dataset(store: Store, request: Request) -> Change:
    """Add a data set, or add it again with what the request changes, and return what changed."""
    check_name(request.name)
    with store.database.read() as db:
        check_not_derived(db, request.name)
        previous = latest_parts(db, request.name)
        earlier = AddOptions.from_json(stored_options(db, request.name))
    if request.forget_table_options:
        earlier = replace(earlier, reading=ReadingOptions())
    options = request.options.with_fallback(earlier)
    if previous and request.only_describes:
        return _edit_description(store, request, options, previous)

    pinned = _pinned_set(request.name, options)
    layout = pinned.layout if pinned else _choose_layout(request.name, options)
    options = _without_stale_options(options, request.options, layout, pinned)
    defaults = defaults_for(request.name, layout)
    data = _read(store, request.name, layout, options, pinned, defaults)

    if request.landmarks:
        bars = read_landmarks(request.landmarks, data)
    else:
        bars = _earlier_bars(store, previous, data)
    # This raises if the fixations name a bar that has no landmarks.
    fixations_by_bar(bars, data)

    known = _known_description(previous, pinned, defaults)
    # Only a demo set is added by question, and the user's files may be replacing one.
    info = replace(_describe(request, options, known, data.ppd), by_question=False)
    has_own_split = defaults is not None and defaults.open_ids and not previous
    split = _choose_split(options, earlier, previous, defaults if has_own_split else pinned, data)
    return import_data(store, info, data, split, bars, options.to_json())


def _edit_description(
    store: Store, request: Request, options: AddOptions, previous: Sequence[StoredPart]
) -> Change:
    """Change a stored set's description or scale, which needs none of the user's files."""
    info = _describe(request, options, previous[0].dataset, screen_ppd=None)
    with store.workspace.files_lock(), store.database.write() as db:
        contents = [content_of(part) for part in current_parts(db, [request.name])]
        change = add_version(db, info, contents, options.to_json())
        describe_derived_sets(db, info)
        refresh_overlaps(db, store.workspace)
    return change


def _pinned_set(name: str, options: AddOptions) -> CatalogSet | None:
    """Return the downloadable catalog set whose content the files must match, if there is one.

    With `--layout`, the user asks for the files to be taken as they are.
    """
    if options.layout is not None:
        return None
    entry = CATALOG.get(name)
    return entry if entry and entry.archives else None


def _choose_layout(name: str, options: AddOptions) -> Layout:
    """Return the layout that was given, or else the one that the name or the files suggest."""
    if options.layout:
        return options.layout
    if options.fixations:
        if name in CATALOG and options.fixations[0].is_dir():
            return CATALOG[name].layout
        return detect_layout(options.fixations)
    if name in CATALOG:
        return CATALOG[name].layout
    if name in tuple(Layout):
        return Layout(name)
    raise HarnessError(
        f"{name} is not in the catalog ({', '.join(CATALOG)}). For your own data, give "
        "--from IMAGES with --fixations PATH, or --from FOLDER with --layout."
    )


def _without_stale_options(
    options: AddOptions, given: AddOptions, layout: Layout, pinned: CatalogSet | None
) -> AddOptions:
    """Drop the options that were kept from an earlier import and no longer apply."""
    if layout is not Layout.TABLE:
        options = replace(options, reading=given.reading)
    elif options.reading != given.reading:
        note("Reading the table with its earlier options. --forget-table-options drops them.")
    # A catalog set is downloaded if the copy that it was added from has gone.
    if pinned and not given.source and options.source and not options.source.exists():
        options = replace(options, source=None)
    return options


def _read(
    store: Store,
    name: str,
    layout: Layout,
    options: AddOptions,
    pinned: CatalogSet | None,
    defaults: CatalogSet | None,
) -> FixationData:
    """Read the user's files or the downloaded ones, and tell the user what was left out."""
    if options.source:
        folder = options.source
    elif pinned:
        downloads = store.workspace.private / "downloads" / pinned.name
        folder = download_and_unpack(pinned, downloads, store.scratch)
    else:
        raise HarnessError(
            f"Say where the images of {name} are, with the --from option of `harness dataset add`."
        )
    rotation = options.rotation
    if rotation is None and defaults:
        rotation = defaults.exif_rotation
    data = read_layout(layout, folder, options.fixations, options.reading, store.scratch, rotation)
    if pinned:
        check_content(pinned, data)
    for remark in data.remarks():
        note(remark)
    return data


def _earlier_bars(store: Store, previous: Sequence[StoredPart], data: FixationData) -> list[Bar]:
    """Return the last version's landmarks for the images that are still in the set."""
    bars = [bar for part in previous for bar in load_landmarks(store.workspace, part)]
    bars = [bar for bar in bars if bar.image in data.files]
    for bar in bars:
        if problem := bar.problem_on(data.shape_of(bar.image)):
            raise HarnessError(
                f"The landmarks of {bar.image} no longer fit it: {problem}. Give --landmarks again."
            )
    return bars


def _choose_split(
    options: AddOptions,
    earlier: AddOptions,
    previous: Sequence[StoredPart],
    entry: CatalogSet | None,
    data: FixationData,
) -> Split:
    """Return the user's split, or the catalog's, or the last version's, or else hold out all."""
    if options.held_out is not None:
        is_new_choice = not previous or options.held_out != earlier.held_out
        return Split(share=options.held_out, is_new_choice=is_new_choice)
    if entry:
        names = images_by_part(entry, data)[PartName.HELD_OUT]
        share = len(names) / len(data.images)
        return Split(share=share, is_new_choice=not previous, fixed_held_out=names)
    if previous:
        held_out = sum(part.images for part in previous if part.name is PartName.HELD_OUT)
        total = sum(part.images for part in previous)
        return Split(share=held_out / total, is_new_choice=False)
    return Split(share=1)


def _known_description(
    previous: Sequence[StoredPart], pinned: CatalogSet | None, defaults: CatalogSet | None
) -> DatasetInfo | None:
    """Return the description that holds wherever the user gives none."""
    if previous:
        stored = previous[0].dataset
        # The catalog may since have added the credit for a new source of the set's files.
        if pinned and stored.citation and pinned.info.citation.startswith(stored.citation):
            return replace(stored, citation=pinned.info.citation)
        return stored
    if pinned:
        return pinned.info
    if defaults:
        # Anyone's pictures may come in a catalog set's layout, so the site may not show them.
        return replace(defaults.info, show_pictures=False)
    return None


def _describe(
    request: Request, options: AddOptions, known: DatasetInfo | None, screen_ppd: float | None
) -> DatasetInfo:
    """Return the set's description: what the user gave, and otherwise what is `known`."""
    if known is None and "domain" not in request.description:
        raise HarnessError("Say what the images are: --domain natural or --domain visualization.")
    ppd, sigma_px = _ppd_and_sigma(options, known, screen_ppd)
    if known is None:
        domain = request.description["domain"]
        known = DatasetInfo(
            name=request.name, title=request.name, domain=domain, ppd=ppd, sigma_px=sigma_px
        )
    elif known.name != request.name:
        known = replace(known, name=request.name, title=request.name)
    return replace(known, ppd=ppd, sigma_px=sigma_px, **request.description)


def _ppd_and_sigma(
    options: AddOptions, known: DatasetInfo | None, screen_ppd: float | None
) -> tuple[float, float]:
    ppd = options.ppd or screen_ppd
    if not ppd:
        if known is None:
            raise HarnessError(PPD_NEEDED)
        ppd = known.ppd

    # The blur is one degree, unless the user or the set has chosen another.
    if options.sigma_px:
        sigma_px = options.sigma_px
    elif known and known.sigma_px != known.ppd:
        sigma_px = known.sigma_px
    else:
        sigma_px = ppd

    if not (0 < ppd <= MAX_PPD and 0 < sigma_px <= MAX_PPD):
        raise HarnessError(f"--ppd and --sigma must be numbers above 0, and at most {MAX_PPD:,}.")
    return float(ppd), float(sigma_px)
