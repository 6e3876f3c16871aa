"""This module stores images and fixations in the workspace, as a version of a data set.

The version appears whole or not at all. Its files are written first, under names that come from
their content, and then one transaction makes them a data set.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from sqlalchemy import Connection

from harness.core.bars import Bar
from harness.core.choices import PartName
from harness.core.images import stage_images
from harness.core.questions import scored_images
from harness.core.records import DatasetInfo
from harness.datasets import deriving
from harness.datasets.splitting import EarlierParts, Split, choose_held_out
from harness.datasets.storing import store_part
from harness.readers.fixation_data import FixationData
from harness.stats.disclosure import FEWEST_IMAGES
from harness.store import history, part_files
from harness.store.datasets import Change, add_version, all_parts, current_parts
from harness.store.history import ListedImage, Listing
from harness.store.overlaps import refresh_overlaps
from harness.store.publishing import opening_discloses_few_images
from harness.store.workspace import Workspace
from harness.store.writing import Store
from harness.support.digests import folder_digest
from harness.support.errors import HarnessError
from harness.support.files import move_into_place, share_with_containers
from harness.support.progress import track


def import_data(
    store: Store,
    info: DatasetInfo,
    data: FixationData,
    split: Split,
    bars: Sequence[Bar],
    options: Mapping[str, Any],
) -> Change:
    """Split the data into parts, store them as the set that `info` names, and return what changed.

    `options` are stored with the set, for the next time that it is added. The sets that are derived
    from it are derived again, in the same transaction.
    """
    workspace = store.workspace
    files = {image.image: data.files[image.image] for image in data.images}
    staging = stage_images(files, store.scratch / f"staged-{info.name}", data.rotation)
    staging = track(staging, f"Importing {info.name}", len(files))
    staged = dict(zip(files, staging, strict=True))
    pictures = {name: image.picture for name, image in staged.items()}
    listed = part_files.list_images(scored_images(data.images, info.by_question), pictures, bars)

    with workspace.files_lock():
        with store.database.read() as db:
            deriving.check_not_derived(db, info.name)
            earlier = _earlier_parts(db, workspace, info.name)
        held_out = choose_held_out(listed, split, earlier)
        by_part: dict[PartName, list[ListedImage]] = {
            PartName.HELD_OUT: [image for image in listed if image.name in held_out],
            PartName.OPEN: [image for image in listed if image.name not in held_out],
        }
        if opening_discloses_few_images(workspace, by_part[PartName.OPEN]):
            raise HarnessError(
                "With these pictures open, figures that have been published would give away the "
                f"scores of fewer than {FEWEST_IMAGES} held-out images. Hold out more, or none."
            )
        listings = [Listing(info.name, part, images) for part, images in by_part.items() if images]
        with store.database.read() as db:
            parent = deriving.ParentData(info, data.images, bars, pictures, listings)
            derived_sets = deriving.choose_for_derived_sets(db, parent)

        contents = []
        for listing in listings:
            paths = [staged[image.name].path for image in listing.images]
            stimuli_digest = _store_stimuli(store, paths)
            contents.append(
                store_part(store, listing, stimuli_digest, data.images, bars, info.by_question)
            )
        derived_contents = {
            derived.derivation: deriving.store_derived(store, derived, contents)
            for derived in derived_sets
        }
        with store.database.write() as db:
            change = add_version(db, info, contents, options)
            for derivation, derived_parts in derived_contents.items():
                deriving.add_derived_version(db, derivation, info, derived_parts)
            refresh_overlaps(db, workspace)
    return change


def _earlier_parts(db: Connection, workspace: Workspace, dataset: str) -> EarlierParts:
    """Return where the workspace has had pictures so far, in this data set and in others."""
    listings = history.read_listings(workspace)
    own: dict[PartName, set[str]] = {name: set() for name in PartName}
    for part in all_parts(db):
        if part.dataset.name == dataset and part.listing_digest in listings:
            for image in listings[part.listing_digest].images:
                own[part.name].update([image.name, *image.keys])
    # The sets that are derived from this one follow its split, and so do not constrain it.
    elsewhere = [
        listings[part.listing_digest]
        for part in current_parts(db, part=PartName.HELD_OUT)
        if part.dataset.source != dataset and part.listing_digest in listings
    ]
    return EarlierParts(
        ever_open=history.open_labels_by_key(listings.values()),
        held_out_elsewhere=history.labels_by_key(elsewhere),
        own_open=own[PartName.OPEN],
        own_held_out=own[PartName.HELD_OUT],
    )


def _store_stimuli(store: Store, staged: Sequence[Path]) -> str:
    """Move staged images into a folder of the workspace, and return the digest that names it."""
    draft = store.scratch / "stimuli"
    draft.mkdir()
    for path in staged:
        path.rename(draft / path.name)
    share_with_containers(draft)
    stimuli_digest = folder_digest(draft)
    folder = store.workspace.stimuli(stimuli_digest)
    # Adding a set again repairs a folder whose images have been changed or lost.
    if folder.exists() and folder_digest(folder) != stimuli_digest:
        folder.rename(store.scratch / f"damaged-{folder.name}")
    move_into_place(draft, folder)
    return stimuli_digest
