"""Reading the ranking across data sets, which the view `overall` in db/views.sql works out."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection

from harness.core.choices import Kind, Origin, PartName, ProtocolName
from harness.scoring.registry import Metric
from harness.store.shown import run_marks

ALL_DOMAINS = "all"


class Share(NamedTuple):
    """A model's mean share of the way from the centre prior to people, over one domain or all."""

    model: str
    domain: str
    share: float | None
    """It is None if the model lacks one of the data sets."""
    ci_low: float | None
    ci_high: float | None
    rank: int | None
    datasets: int
    missing_datasets: int
    title: str
    origin: str
    isolated: bool | None
    outdated: bool

    @property
    def is_reference(self) -> bool:
        """Whether it is chance, the centre prior or the humans."""
        return self.origin == Origin.REFERENCE

    @property
    def marks(self) -> list[str]:
        """The caveats that apply to any of the model's rows."""
        marks = run_marks(self.origin, bool(self.isolated), trained_on_part=False)
        return [*marks, "outdated"] if self.outdated else marks


@dataclass(frozen=True)
class OverallBoard:
    """The ranking across the data sets of one kind, such as gaze."""

    part: PartName
    kind: Kind
    protocol: ProtocolName
    metric: Metric
    models: list[dict[str, Share]]
    """Each model's shares by domain and for `ALL_DOMAINS`, with the best model first."""


def read_overall(
    db: Connection, part: PartName, protocol: ProtocolName, metric: Metric
) -> list[OverallBoard]:
    """Return a board for each kind of data that has a set which counts, beginning with gaze."""
    found = db.exec_driver_sql(
        f"""SELECT kind, {", ".join(Share._fields)} FROM overall
            WHERE part = ? AND protocol = ? AND metric = ?
            ORDER BY domain != 'all', missing_datasets, share DESC, model""",
        (part, protocol, metric.name),
    )
    by_kind: dict[str, dict[str, dict[str, Share]]] = defaultdict(lambda: defaultdict(dict))
    for kind, *values in found:
        share = Share._make(values)
        by_kind[kind][share.model][share.domain] = share
    return [
        OverallBoard(part, kind, protocol, metric, list(by_kind[kind].values()))
        for kind in Kind
        if kind in by_kind
    ]
