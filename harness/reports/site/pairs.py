"""Chooses the pairs of data sets that the site shows, so that its size is linear in the sets.

Each visualization set has deltas against each natural one, and a figure of them takes a third of a
second. The downloads have every pair.
"""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from harness.core.records import StoredPart
from harness.store.deltas import PartPair

PARTNERS_IN_FIGURES = 1
PARTNERS_IN_TABLES = 4


class PairLink(NamedTuple):
    """What the list of pairs shows of one pair's page."""

    name: str
    """The stem of its page's and its figures' files."""
    title: str
    caveat: str
    has_figure: bool


def with_largest_partners(pairs: Collection[PartPair], partners: int) -> list[PartPair]:
    """Return the pairs of each part with its largest `partners` parts, in their given order."""
    chosen = set()
    seen: Counter[StoredPart] = Counter()
    for pair in sorted(pairs, key=lambda pair: -sum(part.images for part in pair)):
        seen.update(pair)
        if any(seen[part] <= partners for part in pair):
            chosen.add(pair)
    return [pair for pair in pairs if pair in chosen]
