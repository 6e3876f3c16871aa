"""This module chooses the pairs of data sets for `harness study`, and matches their viewing times.

People look elsewhere in the tenth second than in the first. Unless both sets of a pair were viewed
for equally long, a difference between them may be one of time, and not of the kind of image.
"""

from collections.abc import Sequence
from itertools import chain, count

from harness.core.choices import Domain, Kind, PartName
from harness.core.records import StoredPart
from harness.core.subsets import Subset, is_recorded
from harness.datasets.adding import Request, add_dataset
from harness.datasets.catalog import CATALOG
from harness.datasets.deriving import Derivation, find_derived_set
from harness.pipeline.rescoring import derive_and_score
from harness.store.datasets import current_parts
from harness.store.deltas import PartPair, default_pairs
from harness.store.details import load_with_details
from harness.store.writing import Store
from harness.support.errors import HarnessError
from harness.support.progress import note

DEFAULT_SETS = {Domain.NATURAL: "osie", Domain.VISUALIZATION: "stockchart"}
# This leaves room in a data set's name for the ending that a matched set gets.
MAX_NAME_STEM = 40


def choose_pairs(
    store: Store, natural: Sequence[str], visualization: Sequence[str]
) -> list[PartPair]:
    """Return the held-out parts of each natural set with those of each visualization set.

    If no set is named for a domain, all of its sets are taken that are neither derived nor
    simulated. A domain without any gets its default set. Catalog sets are added if they are absent.
    """
    parts = _parts_of(store, Domain.NATURAL, natural)
    parts += _parts_of(store, Domain.VISUALIZATION, visualization)
    pairs = default_pairs(list(dict.fromkeys(parts)))
    if not pairs:
        raise HarnessError(
            "The study needs a natural and a visualization data set of one kind, such as gaze. "
            "Name them with --natural and --visualization."
        )
    for name in sorted({part.dataset.name for part in parts if not any(part in p for p in pairs)}):
        note(f"{name} is left out, since the other domain has no set of its kind.")
    return pairs


def with_matched_times(store: Store, pair: PartPair) -> PartPair:
    """Return the pair with the longer viewing cut to the shorter, as far as the records allow."""
    times = [part.dataset.viewing_s for part in pair if part.dataset.viewing_s]
    natural, visualization = pair
    if not times:
        note(
            f"The viewing times of {natural.dataset.name} and {visualization.dataset.name} cannot "
            "be matched, since neither is known. Give one with `harness dataset add --viewing-s`."
        )
        return pair
    seconds = min(times)
    return _first_seconds(store, natural, seconds), _first_seconds(store, visualization, seconds)


def _parts_of(store: Store, domain: Domain, names: Sequence[str]) -> list[StoredPart]:
    with store.database.read() as db:
        present = current_parts(db)
    if not names:
        names = [part.dataset.name for part in present if _fits(part, domain)]
        names = names or [DEFAULT_SETS[domain]]
    for name in sorted(set(names) - {part.dataset.name for part in present}):
        if name in CATALOG:
            add_dataset(store, Request(name))
    with store.database.read() as db:
        return current_parts(db, names, PartName.HELD_OUT)


def _fits(part: StoredPart, domain: Domain) -> bool:
    info = part.dataset
    is_recorded_set = info.parent is None and info.kind is not Kind.SIMULATED
    return is_recorded_set and info.domain is domain and part.name is PartName.HELD_OUT


def _first_seconds(store: Store, part: StoredPart, seconds: float) -> StoredPart:
    """Return the part of the set with only this part's first seconds, and derive it if need be."""
    source = part.dataset.name
    if part.dataset.viewing_s == seconds:
        return part
    subset = Subset(first_seconds=seconds)
    with store.database.read() as db:
        name = find_derived_set(db, subset, source)
        own_parts = current_parts(db, [source])
        taken = {stored.dataset.name for stored in current_parts(db)}
    if name is None:
        images = (image for own in own_parts for image in load_with_details(store.workspace, own))
        if not all(is_recorded(image, "onset_ms").all() for image in images):
            note(
                f"{source} cannot be cut to {seconds:g} s, since it lacks its fixations' onsets. "
                "All of its viewing time is used."
            )
            return part
        name = _free_name(f"{source[:MAX_NAME_STEM]}-{seconds:g}s", taken)
        derive_and_score(store, Derivation(name, subset), source)
    with store.database.read() as db:
        return current_parts(db, [name], PartName.HELD_OUT)[0]


def _free_name(wanted: str, taken: set[str]) -> str:
    numbered = (f"{wanted}-{number}" for number in count(2))
    return next(name for name in chain([wanted], numbered) if name not in taken)
