"""The catalog lists the public data sets that the harness knows by name.

Each set is one file in this folder, `<name>.toml`, whose keys are the fields of `CatalogSet`.
Nothing else needs to change when a file is added. `harness.datasets.pinning` prints its digests.
"""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from harness.core.choices import Domain, Kind, Layout, PartName, Rotation
from harness.core.naming import NAME_PATTERN
from harness.core.records import DatasetInfo
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.toml_records import Record

PictureDigest = Annotated[str, Field(pattern=r"^[0-9a-f]{20}$")]


class Archive(Record):
    """A zip file or a git commit that holds files of a data set, or one such file by itself."""

    url: str = Field(pattern=r"^https?://[^/]+/.*[^/]$")
    commit: str | None = Field(default=None, pattern=r"^[0-9a-f]{40}$")
    """With this, `url` is that of a git repository, and only the members are downloaded."""
    checksum: str | None = Field(default=None, pattern=r"^(md5:[0-9a-f]{32}|sha256:[0-9a-f]{64})$")
    members: re.Pattern[str] = re.compile("")
    """A regular expression. Only the files whose paths contain a match are unpacked."""

    @property
    def file(self) -> str:
        """Return the archive's file name, in the downloads folder and in a mirror."""
        if self.commit:
            return f"{self.commit}.zip"
        return PurePosixPath(urlsplit(self.url).path).name

    @property
    def is_zip(self) -> bool:
        """Return whether it has to be unpacked, which its name's extension says."""
        return PurePosixPath(self.file).suffix.lower() in (".zip", "")


class Digests(Record):
    """The digests by which a data set's content is recognised."""

    content: str | None = Field(default=None, pattern=r"^[0-9a-f]{64}$")
    """The digest of the image files and the parsed fixations.

    It pins archives that can have no checksum, as GitHub does not keep its archives' bytes stable.
    """
    pictures: dict[PartName, tuple[PictureDigest, ...]] = Field(default_factory=dict)
    """For each part, the digests of its images' pixels.

    With these, a model's `trained_on` applies to the same pictures in any other data set.
    `harness.store.history` reads this key from the files.
    """


class CatalogSet(Record):
    """A public data set, as its file in the catalog describes it.

    The fields from `name` to `caveat` are those of `DatasetInfo`. A set without archives cannot be
    downloaded, and users may hold only some of its images, so its content is not checked.
    """

    pattern_hints: ClassVar[dict[str, str]] = {
        "name": "use lower-case letters, digits, dots and hyphens",
        "url": "give the http or https address of a zip file, a single file or a git repository",
        "commit": "give all 40 hex digits of the commit",
        "checksum": "write sha256: or md5:, and then the checksum in lower-case hexadecimal",
    }

    name: str = Field(pattern=f"^{NAME_PATTERN}$")
    title: str
    citation: str
    licence: str = ""
    published: bool = True
    """Anyone can get the fixations of a public set, so this is true unless the file says not."""
    show_pictures: bool = False
    domain: Domain
    kind: Kind = Kind.GAZE
    task: str = ""
    viewing_s: float | None = Field(default=None, gt=0)
    ppd: float = Field(gt=0)
    sigma_px: float = Field(gt=0)
    caveat: str = ""

    layout: Layout
    """How its files are arranged. Several sets may have the same layout."""
    exif_rotation: Rotation | None = None
    """Whether viewers saw its images rotated as their EXIF tags say."""
    images: int = Field(default=0, ge=0)
    """The number of its images that have fixations."""
    open_images: int = Field(default=0, ge=0)
    """How many images, from the first by name, are open. The rest are held out."""
    open_ids: tuple[str, ...] = ()
    """The ids of the open images, if the layout has ids. They take the place of `open_images`."""
    archives: tuple[Archive, ...] = ()
    digests: Digests = Digests()

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        if self.layout in (Layout.TABLE, Layout.FIXATION_IMAGES):
            raise ValueError(
                f"the {self.layout} layout does not say where the fixations are, so a catalog set "
                "needs another"
            )
        if self.archives and not self.images:
            raise ValueError("a set with archives needs images, the number of its images")
        if not self.archives and (self.images or self.digests.content):
            raise ValueError("images and digests.content apply only to a set with archives")
        if self.open_images > self.images:
            raise ValueError("open_images cannot be more than images")
        if len({archive.file for archive in self.archives}) < len(self.archives):
            raise ValueError("the addresses of the archives must end in different file names")
        return self

    @property
    def info(self) -> DatasetInfo:
        """Return the description that a workspace stores for this set."""
        return DatasetInfo(
            name=self.name,
            title=self.title,
            domain=self.domain,
            ppd=self.ppd,
            sigma_px=self.sigma_px,
            kind=self.kind,
            task=self.task,
            viewing_s=self.viewing_s,
            citation=self.citation,
            licence=self.licence,
            caveat=self.caveat,
            published=self.published,
            show_pictures=self.show_pictures,
        )


class _Catalog(Mapping[str, CatalogSet]):
    """The catalog's sets by name. A set's file is read when the set is looked up."""

    def __getitem__(self, name: str) -> CatalogSet:
        path = resources.catalog_files()[name]
        entry = CatalogSet.from_toml(path)
        if entry.name != name:
            raise HarnessError(f"{path} has the name {entry.name}. Call it {entry.name}.toml.")
        return entry

    def __contains__(self, name: object) -> bool:
        return name in resources.catalog_files()

    def __iter__(self) -> Iterator[str]:
        return iter(resources.catalog_files())

    def __len__(self) -> int:
        return len(resources.catalog_files())


CATALOG: Mapping[str, CatalogSet] = _Catalog()


def downloadable_names() -> list[str]:
    """Return the names of the catalog sets that have archives."""
    return [name for name, entry in CATALOG.items() if entry.archives]


def defaults_for(name: str, layout: Layout) -> CatalogSet | None:
    """Return the catalog set that gives defaults to files added under this name and layout.

    That is the set after which the layout is named, and never another that shares the layout. A
    name from the catalog comes first, so that its files are not described as another set's.
    """
    named = CATALOG.get(name)
    if named and (named.layout is layout or layout in CATALOG):
        return named
    return CATALOG.get(layout)
