"""Comparing a model with others on the same images."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from harness.core.choices import ProtocolName
from harness.core.records import StoredPart
from harness.scoring.protocols import metrics_of
from harness.scoring.registry import Metric
from harness.stats.significance import ALPHA, holm, paired_p
from harness.stats.summary import Summary, summarise
from harness.store.shown import Entry, check_models_have_rows, entries_on, image_scores_of
from harness.support.errors import HarnessError, some_of


@dataclass(frozen=True)
class Difference:
    """The first model's score less another's, image by image, by one metric."""

    other: Entry
    metric: Metric
    summary: Summary
    p: float
    """The p of a paired t-test."""
    p_holm: float
    """That p after Holm's adjustment over all the other models, for this metric."""
    better: Entry | None
    """The model that is ahead, or None if the adjusted test cannot tell."""


@dataclass(frozen=True)
class ModelComparison:
    """One model's differences from the others on one part."""

    part: StoredPart
    protocol: ProtocolName
    first: Entry
    others: list[Entry]
    differences: list[Difference]


def compare_models(
    db: Connection,
    first: str,
    others: Sequence[str],
    parts: Sequence[StoredPart],
    protocol: ProtocolName,
    metrics: Sequence[Metric] = (),
) -> list[ModelComparison]:
    """Return a comparison for each part that the first model shares with any of the others.

    It covers these metrics, or else all. It is an error if one of the others shares no part.
    """
    others = list(dict.fromkeys(others))
    check_models_have_rows(db, [first, *others], parts)
    comparisons = []
    for part in parts:
        found = entries_on(db, part, protocol, models=[first, *others])
        entries = {entry.model: entry for entry in found}
        present = [entries[name] for name in others if name in entries]
        if first in entries and present:
            differences = [
                difference
                for metric in metrics or metrics_of(protocol)
                for difference in _differences(db, protocol, metric, entries[first], present)
            ]
            comparisons.append(
                ModelComparison(part, protocol, entries[first], present, differences)
            )
    compared = {entry.model for comparison in comparisons for entry in comparison.others}
    if missing := [name for name in others if name not in compared]:
        raise HarnessError(
            f"{first} and {some_of(missing)} have no results on the same part. Submit them there."
        )
    return comparisons


def _differences(
    db: Connection, protocol: ProtocolName, metric: Metric, first: Entry, others: Sequence[Entry]
) -> list[Difference]:
    if metric.name not in first.scores:
        return []
    others = [other for other in others if metric.name in other.scores]
    scores = image_scores_of(db, [first, *others], protocol, metric.name)
    p_values = [paired_p(scores[first.model], scores[other.model]) for other in others]
    differences = []
    for other, p, p_holm in zip(others, p_values, holm(p_values), strict=True):
        summary = summarise(scores[first.model] - scores[other.model])
        ahead = first if (summary.mean > 0) == metric.higher_is_better else other
        better = ahead if p_holm < ALPHA else None
        differences.append(Difference(other, metric, summary, p, p_holm, better))
    return differences
