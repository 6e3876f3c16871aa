"""These records define the keys of `submission.toml`, in which a model describes itself."""

from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import Field, JsonValue, model_validator

from harness.core.choices import Device, Output
from harness.core.naming import NAME_PATTERN
from harness.support.downloads import hub_address
from harness.support.toml_records import Record

MANIFEST = "submission.toml"
ASSETS_MOUNT = "/assets"
DESCRIPTIVE_KEYS = {"title", "citation", "licence", "paper_url", "code_url"}
"""The keys that can be edited without making a new version."""
LINK_HINT = "give an address that starts with http:// or https://, and has no spaces"
INNER_PATH = r"[\w][\w .+-]*(/[\w][\w .+-]*)*"
MAX_TITLE_LENGTH = 200
GIVEN_ARGUMENTS = ("device", "assets", "ppd")
"""The keyword arguments that the harness itself gives to every `Model`."""

Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
TrainedOn = Annotated[str, Field(pattern=f"^{NAME_PATTERN}(:(open|held-out))?$")]
Link = Annotated[str, Field(pattern=r"^(https?://[^\s\p{C}/][^\s\p{C}]*)?$", max_length=500)]
MountPoint = Annotated[str, Field(pattern=r"^(/[\w][\w.-]*)+$")]


class Asset(Record):
    """A file in the model's read-only assets folder.

    It comes from the model's folder or repository, or is downloaded and checked against `sha256`.
    """

    file: str = Field(pattern=f"^{INNER_PATH}$")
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


class Code(Record):
    """A public git repository at a commit, whose files are put beside those of the folder."""

    git: str = Field(pattern=r"^https?://[A-Za-z0-9.-]+(:[0-9]+)?/[\w./~+%-]+$", max_length=500)
    commit: str = Field(pattern=r"^[0-9a-f]{40}$")
    paths: tuple[Annotated[str, Field(pattern=f"^{INNER_PATH}/?$")], ...] = ()
    """The files and folders to take, apart from assets. Without any, all are taken."""

    @property
    def host(self) -> str:
        """Return the repository's host, with its port if the address has one."""
        return urlsplit(self.git).netloc.lower()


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
        "git": "give the http or https address of a public repository, with no user or password",
        "commit": "give all 40 hex digits that `git rev-parse HEAD` prints, not a branch or a tag",
        "paths": "give paths inside the repository, with no leading dot or slash",
        "paper_url": LINK_HINT,
        "code_url": LINK_HINT,
        "sha256": "give the 64 lower-case hex digits that sha256sum prints",
    }

    name: Name
    title: str = Field(default="", max_length=MAX_TITLE_LENGTH)
    citation: str = Field(default="", max_length=2000)
    licence: str = Field(default="", max_length=200)
    paper_url: Link = ""
    code_url: Link = ""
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
    assets: MountPoint = ASSETS_MOUNT

    @model_validator(mode="after")
    def _mounts_differ(self) -> Self:
        if len({self.input, self.output, self.assets}) < 3:
            raise ValueError("input, output and assets must be three different folders")
        return self


class Manifest(ModelCard):
    """The whole of `submission.toml`: the model card, and how the model is to be run."""

    code: Code | None = None
    container: Container | None = None
    devices: tuple[Device, ...] = Field(default=(Device.CPU,), min_length=1)
    shared: tuple[Annotated[str, Field(pattern=r"^\w+(\.\w+)?$")], ...] = ()
    """The files of `submissions/_shared` that count as its own. A module needs no `.py`."""
    resources: Resources = Resources()
    assets: tuple[Asset, ...] = ()
    parameters: dict[str, JsonValue] = Field(default_factory=dict)
    """The further keyword arguments of `Model`. A container gets them as JSON."""

    @model_validator(mode="after")
    def _parameters_are_keywords(self) -> Self:
        for key in self.parameters:
            if not key.isidentifier() or key in GIVEN_ARGUMENTS:
                raise ValueError(
                    f"{key!r} cannot name a parameter; use a Python name other than "
                    f"{', '.join(GIVEN_ARGUMENTS)}"
                )
        return self

    @model_validator(mode="after")
    def _devices_exclude_auto(self) -> Self:
        if Device.AUTO in self.devices:
            raise ValueError("devices: list cpu, cuda or both")
        return self
