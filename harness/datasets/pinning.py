"""This module computes and checks the digests that pin a catalog set's content.

To pin a new set, write its file without the digests, and then append them:

    python -m harness.datasets.pinning NAME >> harness/datasets/catalog/NAME.toml

The archives are downloaded, unless `--from FOLDER` names a copy of their content.
"""

import argparse
import sys
from pathlib import Path

from harness.core.choices import PartName
from harness.core.images import picture_digest, read_rgb
from harness.datasets.catalog import CATALOG, CatalogSet
from harness.datasets.downloading import download_and_unpack
from harness.readers.by_layout import read_layout
from harness.readers.fixation_data import FixationData
from harness.readers.fixations.fixation_files import ReadingOptions
from harness.store.part_files import fixations_digest
from harness.support import resources
from harness.support.digests import digest, files_digest
from harness.support.errors import HarnessError
from harness.support.leases import lease
from harness.support.parallel import map_in_threads
from harness.support.progress import note

DIGESTS_PER_LINE = 4


def content_digest(data: FixationData) -> str:
    """Return the digest of the image files and the parsed fixations."""
    return digest(files_digest(data.files), fixations_digest(data.images))


def check_content(entry: CatalogSet, data: FixationData) -> None:
    """Raise unless the data has the image count and the content digest of the catalog set."""
    count = len(data.images)
    if count != entry.images:
        difference = f"This copy has {count:,} images, and {entry.name} has {entry.images:,}"
    elif entry.digests.content and entry.digests.content != content_digest(data):
        difference = f"This copy's images or fixations are not those of the pinned {entry.name}"
    else:
        return
    raise HarnessError(f"{difference}. To add it as it is, give --layout {entry.layout}.")


def images_by_part(entry: CatalogSet, data: FixationData) -> dict[PartName, list[str]]:
    """Return the names of the images in each part, as the catalog splits the set."""
    names = [image.image for image in data.images]
    open_names = set(names[: entry.open_images])
    open_names |= {name for name, image_id in data.ids.items() if image_id in entry.open_ids}
    return {
        PartName.OPEN: [name for name in names if name in open_names],
        PartName.HELD_OUT: [name for name in names if name not in open_names],
    }


def digests_as_toml(entry: CatalogSet, data: FixationData) -> str:
    """Return the `[digests]` tables of the set's file, computed from its data."""

    def picture_of(image: str) -> str:
        return picture_digest(read_rgb(data.files[image], data.rotation))

    lines = []
    if entry.archives:
        lines += ["", "[digests]", f'content = "{content_digest(data)}"']
    lines += ["", "[digests.pictures]"]
    for part, images in images_by_part(entry, data).items():
        if not images:
            continue
        items = [f'"{picture}",' for picture in map_in_threads(picture_of, images)]
        lines.append(f"{part} = [")
        for start in range(0, len(items), DIGESTS_PER_LINE):
            lines.append("    " + " ".join(items[start : start + DIGESTS_PER_LINE]))
        lines.append("]")
    return "\n".join(lines)


def print_digests(name: str, folder: Path | None) -> None:
    """Print the digests of a catalog set, read from `folder` or else from its archives."""
    if name not in CATALOG:
        raise HarnessError(f"Write {resources.CATALOG / name}.toml first, without its digests.")
    entry = CATALOG[name]
    if folder is None and not entry.archives:
        raise HarnessError(f"{name} has no archives. Say where its files are with --from.")
    with lease(resources.cache("scratch")) as scratch:
        folder = folder or download_and_unpack(entry, scratch / "downloads", scratch)
        data = read_layout(entry.layout, folder, (), ReadingOptions(), scratch, entry.exif_rotation)
        for remark in data.remarks():
            note(remark)
        count = len(data.images)
        if entry.archives and count != entry.images:
            raise HarnessError(
                f"{count:,} images have fixations, and {name}.toml says {entry.images:,}. "
                "Correct its images, or use a whole copy."
            )
        note(f"Read {count:,} images with {sum(map(len, data.images)):,} fixations.")
        print(digests_as_toml(entry, data))


def main() -> None:
    """Print the digests of the catalog set that the command line names."""
    parser = argparse.ArgumentParser(
        prog="python -m harness.datasets.pinning",
        description="Print a catalog set's digests, for the end of its TOML file.",
    )
    parser.add_argument("name", help="The name of the set's file, without .toml.")
    parser.add_argument("--from", dest="folder", type=Path, help="A folder with the set's files.")
    arguments = parser.parse_args()
    try:
        print_digests(arguments.name, arguments.folder)
    except HarnessError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
