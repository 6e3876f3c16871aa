"""`submission.toml`: what a model says about itself."""

import tomllib
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from harness.choices import Output, PartName
from harness.errors import HarnessError

MANIFEST = "submission.toml"
NAME_PATTERN = r"[a-z0-9][a-z0-9._-]{0,63}"

Name = Annotated[str, Field(pattern=f"^{NAME_PATTERN}$")]
TrainedOn = Annotated[str, Field(pattern=f"^{NAME_PATTERN}(:(open|held-out))?$")]

_HINTS = {
    "name": "use up to 64 lower-case letters, digits, dots, hyphens and underscores",
    "trained_on": "name a data set or a part, such as osie or osie:open",
    "sha256": "give the 64 lower-case hex digits that sha256sum prints",
}


class Record(BaseModel):
    """A record that users write: frozen, and with no keys but its own."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def checked(cls, values: object, source: object) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = []
            for problem in error.errors():
                keys = [key for key in problem["loc"] if isinstance(key, str)]
                reason = problem["msg"].removeprefix("Value error, ")
                if problem["type"] == "extra_forbidden":
                    reason = "no such key"
                elif problem["type"] == "string_pattern_mismatch":
                    reason = _HINTS.get(keys[-1], reason)
                problems.append(f"{'.'.join(keys)}: {reason}" if keys else reason)
            raise HarnessError(f"{source}: {'; '.join(problems)}") from None


class Asset(Record):
    """A file in the model's read-only assets folder: its own, or a pinned download."""

    file: str = Field(pattern=r"^[\w][\w .+-]*(/[\w][\w .+-]*)*$")
    url: str | None = Field(None, pattern=r"^https?://")
    sha256: str | None = Field(None, pattern=r"^[0-9a-f]{64}$")

    @model_validator(mode="after")
    def _downloads_are_pinned(self) -> Self:
        if (self.url is None) != (self.sha256 is None):
            raise ValueError("a download needs both url and sha256; a local file needs neither")
        return self


class Resources(Record):
    memory_gb: float = Field(8, gt=0, le=64)
    seconds_per_image: float = Field(60, gt=0, le=600)


class ModelCard(Record):
    """What leaderboards need to know of a model, however its maps were made."""

    name: Name
    title: str = Field("", max_length=200)
    citation: str = Field("", max_length=2000)
    licence: str = Field("", max_length=200)
    output: Output = Output.MAP
    trained_on: tuple[TrainedOn, ...] = ()

    def was_trained_on(self, dataset: str, part: PartName) -> bool:
        return dataset in self.trained_on or f"{dataset}:{part}" in self.trained_on


class Manifest(ModelCard):
    devices: tuple[Literal["cpu", "cuda"], ...] = Field(("cpu",), min_length=1)
    shared: tuple[Annotated[str, Field(pattern=r"^\w+$")], ...] = ()
    resources: Resources = Resources()
    assets: tuple[Asset, ...] = ()


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HarnessError(f"{path} is not TOML in UTF-8: {error}") from None
    return Manifest.checked(values, path)
