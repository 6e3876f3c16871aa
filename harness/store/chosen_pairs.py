"""The deltas between two data sets that the user names, such as two conditions of one experiment.

There are too many such pairs to store, so they are worked out when they are asked for. So are the
deltas of only some models.
"""

from collections import Counter
from collections.abc import Collection, Sequence

from sqlalchemy import Connection

from harness.core.choices import PartName, ProtocolName, Reference
from harness.core.records import StoredPart
from harness.scoring.protocols import metrics_of
from harness.stats.significance import overlap_of
from harness.store.datasets import current_parts
from harness.store.deltas import (
    DomainPair,
    PartPair,
    default_pairs,
    entries_by_model,
    read_pairs,
    work_out_deltas,
)
from harness.store.history import Listing, read_listings
from harness.store.shown import entries_on, image_scores_of
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError


def pairs_for(
    db: Connection,
    workspace: Workspace,
    names: Sequence[str],
    part: PartName,
    protocol: ProtocolName,
    models: Collection[str] = (),
) -> list[DomainPair]:
    """Return the deltas for the named data sets, or for all if none is named.

    Each visualization set is set against each natural one. Exactly two sets that are no such pair
    are compared all the same, the second against the first. `models` is as for `compare_parts`.
    """
    parts = current_parts(db, names, part)
    chosen = default_pairs(parts)
    if len(names) == 2 and len(parts) == 2 and not chosen:
        first, second = sorted(parts, key=lambda stored: names.index(stored.dataset.name))
        chosen = [(first, second)]
    elif not models:
        return read_pairs(db, parts, protocol)
    pairs = [compare_parts(db, workspace, pair, protocol, models) for pair in chosen]
    return [pair for pair in pairs if pair.metrics]


def compare_parts(
    db: Connection,
    workspace: Workspace,
    parts: PartPair,
    protocol: ProtocolName,
    models: Collection[str] = (),
) -> DomainPair:
    """Return the deltas of the second part against the first, for all listed models.

    If `models` are named, the deltas and Holm's adjustment cover only those, listed or not.
    """
    first, second = parts
    listings = read_listings(workspace)
    first_places = _places(first, listings)
    second_places = _places(second, listings)
    shared = [picture for picture in first_places if picture in second_places]
    in_first = [first_places[picture] for picture in shared]
    in_second = [second_places[picture] for picture in shared]

    # The shares need the reference rows.
    names = [*models, *Reference] if models else []
    entries = (
        entries_on(db, first, protocol, models=names),
        entries_on(db, second, protocol, models=names),
    )
    overlaps = {}
    for metric in metrics_of(protocol) if shared else []:
        on_first = image_scores_of(db, entries[0], protocol, metric.name)
        on_second = image_scores_of(db, entries[1], protocol, metric.name)
        for model in on_first.keys() & on_second.keys():
            overlap = overlap_of(on_first[model][in_first], on_second[model][in_second])
            overlaps[model, metric.name] = overlap
    return DomainPair(
        natural=first,
        visualization=second,
        protocol=protocol,
        deltas=work_out_deltas(parts, entries, protocol, overlaps),
        entries=entries_by_model([*entries[0], *entries[1]]),
        shared_images=len(shared),
    )


def _places(part: StoredPart, listings: dict[str, Listing]) -> dict[tuple[str, int], int]:
    """Return each image's place in the part's scores, by its picture and which copy of it it is."""
    listing = listings.get(part.listing_digest or "")
    if listing is None:
        raise HarnessError(f"The pictures of {part.label} are unknown. `harness doctor` says why.")
    copies: Counter[str] = Counter()
    places = {}
    for place, image in enumerate(listing.images):
        places[image.picture, copies[image.picture]] = place
        copies[image.picture] += 1
    return places
