"""This module writes the Submit page's downloads: the open parts that may be passed on."""

import shlex
import shutil
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from harness.core.choices import Kind, PartName
from harness.core.records import StoredPart
from harness.datasets.exporting import export_dataset
from harness.store.settings import Settings
from harness.store.workspace import Workspace
from harness.support.digests import digest, short_digest
from harness.support.files import move_into_place
from harness.support.leases import lease, remove_tree
from harness.support.progress import note, step
from harness.support.version import __version__

MAX_ZIP_BYTES = 95 * 10**6  # GitHub Pages takes no file over 100 MB.
BYTES_PER_ENTRY = 1000  # This allows for a file's headers, which hold its name twice.


@dataclass(frozen=True)
class OpenPart:
    """An open part, and the zips that hold it. They all unpack into one folder."""

    part: StoredPart
    megabytes: dict[str, float]
    """The size of each zip, by its file's name."""

    @property
    def add_command(self) -> str:
        """The command that adds the unpacked part to a team's own workspace."""
        info = self.part.dataset
        folder = f"{info.name}/{PartName.OPEN}"
        files = ("--from", f"{folder}/stimuli", "--fixations", f"{folder}/fixations.csv")
        setting = ("--domain", info.domain, "--ppd", f"{info.ppd:g}")
        blur = ("--sigma", f"{info.sigma_px:g}")
        name = f"my-{info.name}"[:64]
        return shlex.join(("harness", "dataset", "add", name, *files, *setting, *blur))


def write_open_parts(
    workspace: Workspace, settings: Settings, parts: Sequence[StoredPart], folder: Path
) -> list[OpenPart]:
    """Put the zips of the parts that may be passed on into the folder, and describe them.

    The zips are kept in the workspace, so that a part is packed again only once it has changed.
    """
    _note_missing_settings(settings, parts)
    kept = workspace.private / "open-parts"
    sources = {
        part: kept / short_digest(digest(asdict(part), __version__, MAX_ZIP_BYTES))
        for part in parts
        if _may_pass_on(part, settings)
    }
    written = []
    with workspace.lock("open-parts"):
        for outdated in set(kept.glob("*")) - set(sources.values()):
            remove_tree(outdated)
        for part, source in sources.items():
            if not source.exists():
                with step(f"Packing {part.label} for the site"):
                    _pack(workspace, part, source)
            folder.mkdir(exist_ok=True)
            zips = [shutil.copyfile(path, folder / path.name) for path in sorted(source.iterdir())]
            written.append(OpenPart(part, {path.name: path.stat().st_size / 1e6 for path in zips}))
    return written


def _may_pass_on(part: StoredPart, settings: Settings) -> bool:
    """Return whether both the part's pictures and its fixations may be given to anyone.

    Leave to show pictures says nothing of people's eye movements, so a set whose fixations are
    not public already has to be named in the settings. A derived set would repeat its parent.
    """
    info = part.dataset
    if part.name is not PartName.OPEN or info.parent or not info.show_pictures:
        return False
    return info.published or info.kind is Kind.SIMULATED or info.name in settings.share_open_parts


def _note_missing_settings(settings: Settings, parts: Sequence[StoredPart]) -> None:
    if settings.contact and not settings.install_command:
        note("Set install_command in benchmark.toml, to tell teams how to install the harness.")
    shared = {part.dataset.name for part in parts if _may_pass_on(part, settings)}
    for name in sorted(set(settings.share_open_parts) - shared):
        note(
            f"share_open_parts has {name}, which gets no download. That takes a set that has an "
            "open part, is not derived, and was added with --show-pictures."
        )


def _pack(workspace: Workspace, part: StoredPart, target: Path) -> None:
    name = part.dataset.name
    with lease(workspace.scratch) as scratch:
        exported, draft = scratch / "exported", scratch / "zips"
        export_dataset(workspace, [part], exported / name)
        draft.mkdir()
        batches = list(_batches(sorted(path for path in exported.rglob("*") if path.is_file())))
        for number, batch in enumerate(batches, 1):
            suffix = f"+{number:02}" if len(batches) > 1 else ""
            with zipfile.ZipFile(
                draft / f"{name}-open{suffix}.zip", "w", strict_timestamps=False
            ) as archive:
                for path in batch:
                    # The pictures are compressed already.
                    is_picture = path.parent == exported / name / part.name / "stimuli"
                    method = zipfile.ZIP_STORED if is_picture else zipfile.ZIP_DEFLATED
                    archive.write(path, path.relative_to(exported), method)
        target.parent.mkdir(exist_ok=True)
        move_into_place(draft, target)


def _batches(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Yield the files in groups that each fit into one zip. A larger file gets a zip to itself."""
    batch: list[Path] = []
    batch_bytes = 0
    for path in paths:
        size = path.stat().st_size + BYTES_PER_ENTRY
        if batch and batch_bytes + size > MAX_ZIP_BYTES:
            yield batch
            batch, batch_bytes = [], 0
        batch.append(path)
        batch_bytes += size
    yield batch
