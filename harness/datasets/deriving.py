"""This module derives a data set from another, its parent, by choosing some of the fixations.

A derived set has its parent's parts and folders of pictures, even where it has no fixations on some
of those pictures, so that one run of a model serves both. Its parent is never itself derived.
Whatever changes a parent changes its derived sets in the same transaction, so they cannot be stale.
"""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

from sqlalchemy import Connection

from harness.core.bars import Bar
from harness.core.fixations import Fixations
from harness.core.questions import askers_of, grouped_by_picture, scored_images
from harness.core.records import DatasetInfo, PartContent, StoredPart
from harness.core.subsets import Subset, check_recorded, choose_fixations, remarks_on_choice
from harness.datasets.storing import store_part
from harness.store import history
from harness.store.datasets import (
    Change,
    add_version,
    check_name,
    content_of,
    current_parts,
    derived_names,
    latest_parts,
    stored_options,
)
from harness.store.details import load_with_details
from harness.store.history import Listing
from harness.store.overlaps import refresh_overlaps
from harness.store.part_files import list_images, load_landmarks
from harness.store.workspace import Workspace
from harness.store.writing import Store
from harness.support import resources
from harness.support.errors import HarnessError, some_of
from harness.support.progress import note


@dataclass(frozen=True)
class Derivation:
    """How a data set is derived from its parent."""

    name: str
    subset: Subset
    title: str | None = None
    """The title that the user gave. Without one, the title follows the parent's."""
    by_question: bool = False

    def __str__(self) -> str:
        """Return a phrase such as "the first 3 s, by question"."""
        return f"{self.subset}, by question" if self.by_question else str(self.subset)

    def choose(self, parent: "ParentData", advice: str = "") -> "DerivedData":
        """Return what the set is to hold. Raise if the parent lacks what that needs."""
        images = choose_fixations(parent.images, self.subset, advice)
        by_question = self.describe(parent.info).by_question
        if by_question:
            choice = "If some conditions had no question, choose the others with --condition."
            check_recorded(images, "question", "--by-question", f"{choice} {advice}".strip())
        return DerivedData(self, parent, images, scored_images(images, by_question))

    def describe(self, parent: DatasetInfo) -> DatasetInfo:
        """Return the derived set's description, given its parent's."""
        times = [time for time in (parent.viewing_s, self.subset.first_seconds) if time]
        return replace(
            parent,
            name=self.name,
            title=self.title or f"{parent.title} ({self})",
            viewing_s=min(times, default=None),
            parent=parent.name,
            derivation=str(self),
            by_question=self.by_question or parent.by_question,
        )


@dataclass(frozen=True)
class ParentData:
    """What a parent holds, in all of its parts together."""

    info: DatasetInfo
    images: Sequence[Fixations]
    bars: Sequence[Bar]
    pictures: Mapping[str, str]
    """The digest of each image's pixels, by its name."""
    listings: Sequence[Listing]
    """The images of each part."""


@dataclass(frozen=True)
class DerivedData:
    """What a derived set is to hold, before anything of it is stored."""

    derivation: Derivation
    parent: ParentData
    images: Sequence[Fixations]
    scored: Sequence[Fixations]
    """What gets a score of its own: the items of a set by question, or else the `images`."""


def derive_dataset(store: Store, derivation: Derivation, source: str) -> Change:
    """Derive a data set from the set named `source`, or derive it again, and return what changed.

    If `source` is itself derived, the new set is derived from the same parent, within both choices.
    """
    check_name(derivation.name)
    if derivation.subset.is_everything and not derivation.by_question:
        raise HarnessError(
            f"Say which fixations {derivation.name} is to have, with --first-seconds, --skip-first "
            "or --condition, or score it --by-question."
        )
    workspace = store.workspace
    with workspace.files_lock():
        with store.database.read() as db:
            derivation, parent_name = _from_parent(db, derivation, source)
            if parent_name != source:
                note(f"{source} is derived from {parent_name}, so {derivation.name} will be too.")
            parts = current_parts(db, [parent_name])
            _check_name_is_free(db, derivation.name, parent_name)
        parent = _load_parent(workspace, parts)
        advice = f"If the set's files have it, add {parent.info.name} again to fill it in."
        contents = store_derived(store, derivation.choose(parent, advice), parts)
        with store.database.write() as db:
            change = add_derived_version(db, derivation, parent.info, contents)
            refresh_overlaps(db, workspace)
    return change


def find_derived_set(db: Connection, subset: Subset, source: str) -> str | None:
    """Return the name of a set that has just this subset of the set `source`, if there is one."""
    wanted, parent = _from_parent(db, Derivation("", subset), source)
    for name in derived_names(db, parent):
        stored = _stored_derivation(db, name)
        if (stored.subset, stored.by_question) == (wanted.subset, wanted.by_question):
            return name
    return None


def choose_for_derived_sets(db: Connection, parent: ParentData) -> list[DerivedData]:
    """Return what each set that is derived from this one would hold, if the parent held this.

    Raises `HarnessError` if one of them could no longer be derived.
    """
    derived = []
    for name in derived_names(db, parent.info.name):
        try:
            derived.append(_stored_derivation(db, name).choose(parent))
        except HarnessError as error:
            raise HarnessError(
                f"{name} could no longer be derived from {parent.info.name}, so nothing was "
                f"changed. Correct the files, or first derive {name} in another way or remove it. "
                f"{error}"
            ) from None
    return derived


def store_derived(
    store: Store, derived: DerivedData, parent_parts: Sequence[PartContent]
) -> list[PartContent]:
    """Store a derived set's files, and return its parts. A part without fixations is left out."""
    name, parent = derived.derivation.name, derived.parent
    for remark in remarks_on_choice(parent.images, derived.images, derived.derivation.subset):
        note(f"{name}: {remark}")
    by_question = derived.derivation.describe(parent.info).by_question
    if by_question:
        _note_items(derived)
    stimuli_digests = {part.name: part.stimuli_digest for part in parent_parts}
    listed = list_images(derived.scored, parent.pictures, parent.bars)
    contents = []
    for parent_listing in parent.listings:
        part = parent_listing.part
        names = {image.name for image in parent_listing.images}
        listing = Listing(name, part, [image for image in listed if image.name in names])
        if listing.images:
            stimuli_digest = stimuli_digests[part]
            contents.append(
                store_part(store, listing, stimuli_digest, derived.images, parent.bars, by_question)
            )
        else:
            note(f"{name} has no {part} part, since none of the chosen fixations is in it.")
    return contents


def add_derived_version(
    db: Connection, derivation: Derivation, parent: DatasetInfo, contents: Sequence[PartContent]
) -> Change:
    """Record a derived set with these parts and how it is derived, and return what that changed."""
    options = {
        "subset": asdict(derivation.subset),
        "title": derivation.title,
        "by_question": derivation.by_question,
    }
    return add_version(db, derivation.describe(parent), contents, options)


def describe_derived_sets(db: Connection, parent: DatasetInfo) -> None:
    """Pass a parent's edited description and scale on to the sets that are derived from it."""
    for name in derived_names(db, parent.name):
        contents = [content_of(part) for part in latest_parts(db, name)]
        add_derived_version(db, _stored_derivation(db, name), parent, contents)


def check_not_derived(db: Connection, name: str) -> None:
    """Raise if the name is that of a derived set, which has no files of its own to add."""
    parts = latest_parts(db, name)
    if parts and (parent := parts[0].dataset.parent):
        raise HarnessError(
            f"{name} is derived from {parent}, and follows it. Add {parent} again to change both, "
            "or use `harness dataset derive` to change the title or the choice of fixations."
        )


def _from_parent(db: Connection, derivation: Derivation, source: str) -> tuple[Derivation, str]:
    """Return a derivation from `source` as one from a set that is not derived, and that set."""
    parent = current_parts(db, [source])[0].dataset.parent
    if parent is None:
        return derivation, source
    outer = _stored_derivation(db, source)
    combined = replace(
        derivation,
        subset=derivation.subset.within(outer.subset),
        by_question=derivation.by_question or outer.by_question,
    )
    return combined, parent


def _note_items(derived: DerivedData) -> None:
    """Count a set's items, and name the pictures with a bar that no question is known to ask."""
    name = derived.derivation.name
    items_on = grouped_by_picture(derived.scored)
    note(f"{name}: Found {len(derived.scored):,} questions on {len(items_on):,} pictures.")
    bars = [bar for bar in derived.parent.bars if bar.image in items_on and not bar.question]
    if unasked := [bar.image for bar in bars if not askers_of(bar, items_on[bar.image])]:
        note(
            f"{name}: Left out {len(unasked):,} bars that no question is known to ask for, on "
            f"{some_of(sorted(set(unasked)))}. Give their landmarks a question column, or use "
            "--condition to leave one question on each picture."
        )


def _check_name_is_free(db: Connection, name: str, parent: str) -> None:
    """Raise unless the name is new, or is that of a set which is derived from this parent."""
    parts = latest_parts(db, name)
    if parts and parts[0].dataset.parent != parent:
        raise HarnessError(
            f"The workspace has a data set {name} already, which is not derived from {parent}. "
            "Choose another name."
        )
    if not parts and name in resources.catalog_files():
        raise HarnessError(f"{name} is the name of a set in the catalog. Choose another name.")


def _stored_derivation(db: Connection, name: str) -> Derivation:
    options = stored_options(db, name)
    return Derivation(
        name, Subset(**options["subset"]), options["title"], options.get("by_question", False)
    )


def _load_parent(workspace: Workspace, parts: Sequence[StoredPart]) -> ParentData:
    info = parts[0].dataset
    images = [image for part in parts for image in load_with_details(workspace, part)]
    known_listings = history.read_listings(workspace)
    listings = []
    for part in parts:
        if part.listing_digest not in known_listings:
            raise HarnessError(f"Files of {part.label} are missing. Add {info.name} again.")
        listings.append(known_listings[part.listing_digest])
    return ParentData(
        info=info,
        images=images,
        bars=[bar for part in parts for bar in load_landmarks(workspace, part)],
        pictures={image.name: image.picture for listing in listings for image in listing.images},
        listings=listings,
    )
