"""The table of data sets."""

from collections.abc import Sequence
from dataclasses import replace

from harness.core.records import StoredPart
from harness.core.subsets import MAX_CONDITIONS_NAMED, conditions_of, what_is_recorded
from harness.reports.describing import conditions, dataset_notes
from harness.reports.tables import Report, plain_report
from harness.store.details import load_with_details
from harness.store.workspace import Workspace
from harness.support.errors import some_of

FIELDS = (
    *("dataset", "version", "part", "domain", "kind"),
    *("images", "fixations", "observers", "bars", "ppd", "sigma_px"),
)


def datasets_report(parts: Sequence[StoredPart]) -> Report:
    """Return a table with a row for each part."""
    return plain_report(FIELDS, [_record(part) for part in parts])


def dataset_details_report(workspace: Workspace, parts: Sequence[StoredPart]) -> Report:
    """Return the table of one data set's parts, with its description and what was recorded."""
    report = datasets_report(parts)
    info = parts[0].dataset
    whole_set = replace(
        parts[0],
        images=sum(part.images for part in parts),
        questions=sum(part.questions for part in parts),
    )
    fixations = sum(part.fixations for part in parts)
    (table,) = report.tables()
    table.title = info.title
    table.subtitle = f"{conditions(whole_set)}; {fixations:,} fixations."
    table.notes = [*_recording_notes(workspace, parts), *dataset_notes(info), info.citation]
    if info.licence:
        table.notes.append(f"Licence: {info.licence}")
    return replace(report, tables=lambda: [table])


def _recording_notes(workspace: Workspace, parts: Sequence[StoredPart]) -> list[str]:
    images = [image for part in parts for image in load_with_details(workspace, part)]
    notes = [what_is_recorded(images)]
    if names := conditions_of(images):
        notes.append(f"Conditions: {some_of(names, MAX_CONDITIONS_NAMED)}.")
    return notes


def _record(part: StoredPart) -> tuple[object, ...]:
    info = part.dataset
    identity = (info.name, part.version, part.name, info.domain, info.kind)
    counts = (part.images, part.fixations, part.observers or None, part.bars or None)
    return (*identity, *counts, info.ppd, info.sigma_px)
