"""What the store keeps, as plain records that can also be sent to a cluster's workers."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.choices import Device, Domain, Kind, Origin, Output, PartName, ProtocolName

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from harness.stats.summary import Summary
    from harness.triangles.maps import EdgeAgreement

MetricKey = tuple[ProtocolName, str]


@dataclass(frozen=True)
class DatasetInfo:
    name: str
    title: str
    domain: Domain
    ppd: float
    sigma_px: float
    kind: Kind = Kind.GAZE
    task: str = ""
    viewing_s: float | None = None
    citation: str = ""
    licence: str = ""
    caveat: str = ""
    """What readers should know before they let it stand for its domain."""
    published: bool = False
    """Whether anyone can get its fixations elsewhere, so that ranks rest on trust."""


@dataclass(frozen=True)
class PartContent:
    name: PartName
    stimuli_digest: str
    fixations_digest: str
    landmarks_digest: str | None
    images: int
    fixations: int
    observers: int
    bars: int


@dataclass(frozen=True)
class StoredPart(PartContent):
    id: int
    dataset: DatasetInfo
    version: int

    @property
    def label(self) -> str:
        return f"{self.dataset.name}:{self.name}"


@dataclass(frozen=True)
class ModelVersion:
    name: str
    version: str
    """The digest of its source and assets."""
    origin: Origin
    title: str
    citation: str = ""
    licence: str = ""
    output: Output = Output.MAP
    trained_on: tuple[str, ...] = ()

    def was_trained_on(self, part: StoredPart) -> bool:
        return part.dataset.name in self.trained_on or part.label in self.trained_on


@dataclass(frozen=True)
class Provenance:
    """How a prediction was made. Precomputed maps have none of it."""

    device: Device | None = None
    isolated: bool = False
    image_id: str | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class Evaluation:
    images: list[str]
    values: "dict[MetricKey, NDArray[np.float64]]"
    """In the order of `images`, and NaN where a metric is undefined."""
    summaries: "dict[MetricKey, Summary]"
    by_category: "dict[str, dict[MetricKey, Summary]]"
    edges: "list[EdgeAgreement]"
    resized: int = 0
