"""Defines the records that the store keeps. They are plain, so a cluster's workers can get them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from harness.core.choices import Device, Domain, Kind, Origin, Output, PartName, ProtocolName

MetricKey = tuple[ProtocolName, str]
"""A protocol and the name of one of its metrics."""
RunBase = Mapping[str, str]
"""What a model runs on besides its own files, by name.

The values are the ids of Docker images, and the digest of the packages that the harness pins.
"""


@dataclass(frozen=True)
class DatasetInfo:
    """The description of a data set, which holds for both of its parts."""

    name: str
    title: str
    domain: Domain
    ppd: float
    """The number of image pixels in one degree of visual angle."""
    sigma_px: float
    """The standard deviation of the Gaussian that blurs fixations into a density."""
    kind: Kind = Kind.GAZE
    task: str = ""
    """What the observers were asked to do."""
    viewing_s: float | None = None
    """How many seconds each image was shown for."""
    citation: str = ""
    licence: str = ""
    caveat: str = ""
    """What readers should know before they take the data set as typical of its domain."""
    published: bool = False
    """Whether anyone can get its fixations elsewhere, so that ranks rest on trust."""
    show_pictures: bool = False
    """Whether the site may show pictures of its open part."""
    parent: str | None = None
    """The name of the set that it is derived from, if it is derived."""
    derivation: str = ""
    """Which of its parent's fixations it has, in words."""
    by_question: bool = False
    """Whether each pair of a picture and a question is scored as an item of its own."""

    @property
    def source(self) -> str:
        """The name of the set that its pictures were added with: its parent's, or else its own."""
        return self.parent or self.name


@dataclass(frozen=True)
class PartContent:
    """The digests and counts of what the open or the held-out part of a data set contains."""

    name: PartName
    stimuli_digest: str
    fixations_digest: str
    landmarks_digest: str | None
    images: int
    fixations: int
    observers: int
    bars: int
    listing_digest: str | None
    """The digest of the part's listing in the workspace's history, or None if files were lost."""
    details_digest: str | None = field(default=None, kw_only=True)
    """The digest of its fixations' order, times and tasks, or None if it has none of them."""
    questions_digest: str | None = field(default=None, kw_only=True)
    """The digest of the questions on each picture, or None unless it is scored by question."""
    questions: int = field(default=0, kw_only=True)
    """The number of its items, if it is scored by question. `images` counts their pictures."""

    @property
    def items_digest(self) -> str | None:
        """The digest of which fixation belongs to which item, or None if it has no items."""
        return self.details_digest if self.questions_digest else None


@dataclass(frozen=True)
class StoredPart(PartContent):
    """A part of one version of a data set, with its id in the database."""

    id: int
    dataset: DatasetInfo
    version: int
    was_open: bool = False
    """Whether it is held out although some of its pictures have been in an open part."""

    @property
    def label(self) -> str:
        """Return the name by which users know the part, such as `osie:held-out`."""
        return f"{self.dataset.name}:{self.name}"

    @property
    def source_label(self) -> str:
        """Return the label of the part whose runs it uses: its parent's part, or else itself."""
        return f"{self.dataset.source}:{self.name}"


@dataclass(frozen=True)
class ModelVersion:
    """The description of one version of a model."""

    name: str
    version: str
    """The digest of the model's source files and assets."""
    origin: Origin
    title: str
    citation: str = ""
    licence: str = ""
    output: Output = Output.MAP
    trained_on: tuple[str, ...] = ()
    """The data sets, or parts of them, that the model declares it was trained on."""
    reads_questions: bool = False
    paper_url: str = ""
    code_url: str = ""

    def is_told_questions(self, part: PartContent) -> bool:
        """Return whether it makes a map for each of the part's questions, not for each picture."""
        return self.reads_questions and part.questions_digest is not None


@dataclass(frozen=True)
class Provenance:
    """The digest of a run's maps, and how they were made. Precomputed maps have only the digest."""

    maps_digest: str
    device: Device | None = None
    isolated: bool = False
    image_id: str | None = None
    """The id of the container image that the model ran in."""
    seconds: float | None = None
    base: RunBase = field(default_factory=dict)


def same_base(one: RunBase, other: RunBase) -> bool:
    """Return whether two bases agree on every entry that both of them have.

    An entry may be missing from one. For example, a run in a local process has no Docker image.
    """
    return all(one[name] == other[name] for name in one.keys() & other.keys())
