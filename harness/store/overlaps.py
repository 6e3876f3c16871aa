"""This module finds which parts have pictures in common, and stores what follows for ranking.

A held-out part is not ranked if any of its pictures has been open (`parts.was_open`). A model is
not ranked on a part that shares pictures with its training data (`parts.shares_pictures_with`).
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, update

from harness.core.choices import PartName
from harness.core.images import find_images, picture_digest, read_rgb
from harness.core.records import StoredPart
from harness.store import history, identity, schema
from harness.store.datasets import all_parts, current_parts
from harness.store.details import load_scored_images
from harness.store.history import ListedImage, Listing
from harness.store.part_files import list_images, load_landmarks
from harness.store.publishing import record_publication
from harness.store.trained_on import refresh_trained_on
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError
from harness.support.parallel import map_in_threads
from harness.support.progress import track


def refresh_overlaps(db: Connection, workspace: Workspace) -> None:
    """Update from the history which held-out parts were open, and which models trained on each."""
    added_listings = _add_missing_listings(db, workspace)
    history_digest = history.listings_digest(workspace)
    listings = history.read_listings(workspace)
    labels_by_key = history.labels_by_key(listings.values())
    open_keys = history.open_labels_by_key(listings.values()).keys()
    parts = all_parts(db)
    open_names = _names_ever_open(parts, listings)
    catalog = list(history.catalog_pictures())
    current = {part.label: part for part in current_parts(db)}

    for part in parts:
        images = _listed_images(part, listings)
        names = {image.name for image in images}
        if part.dataset.parent and part.source_label in current:
            # A derived set's fixations have other digests than the parent's that they come from,
            # so a picture whose pixels have changed is recognised only by the parent's.
            in_parent = _listed_images(current[part.source_label], listings)
            images += [image for image in in_parent if image.name in names]
        keys = {key for image in images for key in image.keys}

        overlapping = {part.label}
        overlapping |= {label for key in keys for label in labels_by_key[key]}
        overlapping |= {label for label, pictures in catalog if pictures & keys}

        has_open_key = bool(keys & open_keys)
        has_open_name = bool(names & open_names[part.dataset.source])
        was_open = part.name is PartName.HELD_OUT and (has_open_key or has_open_name)
        _update_part(db, part, was_open=was_open, shares_pictures_with=sorted(overlapping))
    refresh_trained_on(db)
    identity.set_state(db, history_digest=history_digest)
    if added_listings:
        # The earlier release that stored these parts kept no record of what it had published.
        record_publication(db, workspace)


def _listed_images(part: StoredPart, listings: Mapping[str, Listing]) -> list[ListedImage]:
    listing = listings.get(part.listing_digest or "")
    return list(listing.images) if listing else []


def _names_ever_open(
    parts: Sequence[StoredPart], listings: Mapping[str, Listing]
) -> dict[str, set[str]]:
    """Return, for each data set, the names of the images that any of its versions had open."""
    names: dict[str, set[str]] = defaultdict(set)
    for part in parts:
        listing = listings.get(part.listing_digest or "")
        if listing and part.name is PartName.OPEN:
            names[part.dataset.name] |= {image.name for image in listing.images}
    return names


def _add_missing_listings(db: Connection, workspace: Workspace) -> bool:
    """Write the listings that are missing, as after an upgrade, and return whether any were."""
    known = history.read_listings(workspace)
    pictures_by_folder: dict[str, dict[str, str]] = {}
    added_any = False
    for part in all_parts(db):
        if part.listing_digest in known:
            continue
        try:
            if part.stimuli_digest not in pictures_by_folder:
                pictures_by_folder[part.stimuli_digest] = _picture_digests(workspace, part)
            fixations = load_scored_images(workspace, part)
            bars = load_landmarks(workspace, part)
            images = list_images(fixations, pictures_by_folder[part.stimuli_digest], bars)
        except (HarnessError, KeyError):
            # The part's files are missing or damaged. `harness doctor` names them, and nothing
            # of a part without a listing is published.
            continue
        listing = Listing(part.dataset.name, part.name, images)
        _update_part(db, part, listing_digest=history.add_listing(workspace, listing))
        added_any = True
    return added_any


def _picture_digests(workspace: Workspace, part: StoredPart) -> dict[str, str]:
    """Return the digest of each of the part's pictures, by the image's name."""
    files = find_images(workspace.stimuli(part.stimuli_digest))
    digests = map_in_threads(lambda path: picture_digest(read_rgb(path)), files.values())
    title = f"Listing the pictures of {part.label} (once)"
    return dict(zip(files, track(digests, title, len(files)), strict=True))


def _update_part(db: Connection, part: StoredPart, **values: object) -> None:
    db.execute(update(schema.parts).filter_by(id=part.id).values(**values))
