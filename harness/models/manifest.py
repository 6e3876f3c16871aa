"""These records define the keys of `submission.toml`, in which a model describes itself."""

from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from harness.core.choices import Device, Output
from harness.core.naming import NAME_PATTERN
from harness.support.downloads import hub_address
from harness.support.toml_records import Record

MANIFEST = "submission.toml"
DESCRIPTIVE_KEYS = {"title", "citation", "licence"}
"""The keys that can be edited without making a new version."""

Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
TrainedOn = Annotated[str, Field(pattern=f"^{NAME_PATTERN}(:(open|held-out))?$")]
MountPoint = Annotated[str, Field(pattern=r"^(/[\w][\w.-]*)+$")]


class Asset(Record):
    """A file in the model's read-only assets folder.

    It comes from the submission's own folder, or is downloaded and checked against `sha256`.
    """

    file: str = Field(pattern=r"^[\w][\w .+-]*(/[\w][\w .+-]*)*$")
    url: str | None = Field(default=None, pattern=r"^https?://")
    hub: str | None = Field(default=None, pattern=r"^\w[\w.-]*/\w[\w.-]*(@\w[\w.-]*)?$")
    sha256: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")

    @property
    def address(self) -> str | None:
        """Return the URL to download the file from, or None if it is a local file."""
        return hub_address(self.hub, self.file) if self.hub else self.url

    @model_validator(mode="after")
    def _downloads_are_pinned(self) -> Self:
        sources = [source for source in (self.url, self.hub) if source]
        sources_expected = 1 if self.sha256 else 0
        if len(sources) != sources_expected:
            raise ValueError(
                "a download needs either a url or a hub, and its sha256; "
                "a local file needs none of these"
            )
        return self


class Resources(Record):
    """The memory and time that a model asks for. A run that takes more is stopped."""

    memory_gb: float = Field(default=8, ge=0.05)
    start_up_seconds: float = Field(default=300, gt=0)
    seconds_per_image: float = Field(default=60, gt=0)


class ModelCard(Record):
    """What leaderboards need to know about a model, whether it is run or hands in its maps."""

    pattern_hints: ClassVar[dict[str, str]] = {
        "name": "use up to 64 lower-case letters, digits, dots, hyphens and underscores",
        "trained_on": "name a data set or a part, such as osie or osie:open",
        "file": "give a path inside the folder, with no leading dot or slash",
        "sha256": "give the 64 lower-case hex digits that sha256sum prints",
    }

    name: Name
    title: str = Field(default="", max_length=200)
    citation: str = Field(default="", max_length=2000)
    licence: str = Field(default="", max_length=200)
    output: Output = Output.MAP
    trained_on: tuple[TrainedOn, ...] = ()
    reads_questions: bool = False
    """Whether the model is given each question's text, and makes a map for each question."""


class Container(Record):
    """An existing Docker image that holds the model, and the paths where it expects its folders."""

    image: str = Field(min_length=1)
    command: tuple[str, ...] = ()
    input: MountPoint = "/input"
    output: MountPoint = "/output"
    assets: MountPoint = "/assets"

    @model_validator(mode="after")
    def _mounts_differ(self) -> Self:
        if len({self.input, self.output, self.assets}) < 3:
            raise ValueError("input, output and assets must be three different folders")
        return self


class Manifest(ModelCard):
    """The whole of `submission.toml`: the model card, and how the model is to be run."""

    container: Container | None = None
    devices: tuple[Device, ...] = Field(default=(Device.CPU,), min_length=1)
    shared: tuple[Annotated[str, Field(pattern=r"^\w+(\.\w+)?$")], ...] = ()
    """The files of `submissions/_shared` that count as its own. A module needs no `.py`."""
    resources: Resources = Resources()
    assets: tuple[Asset, ...] = ()

    @model_validator(mode="after")
    def _devices_exclude_auto(self) -> Self:
        if Device.AUTO in self.devices:
            raise ValueError("devices: list cpu, cuda or both")
        return self
