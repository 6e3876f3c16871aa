"""The titles, marks and notes with which every table describes its data set and its models."""

from collections.abc import Collection, Iterable, Sequence

from harness.core.choices import Kind
from harness.core.records import DatasetInfo, StoredPart
from harness.reports.tables import Cell, Heading
from harness.scoring.registry import Metric
from harness.store.shown import Entry

# The caveats that may stand beside a model's name, each with the note that explains it.
MARKS = {
    "not isolated": "it ran as a local process, which could have read the fixations",
    "precomputed": "its maps were handed in, and not made here",
    "trained on this part": "it is shown apart, and is not ranked",
    "told the question": "it made a map for each question, and other models one for each picture",
    "outdated": "an earlier scorer scored it, and `harness nightly` will score it again",
    "was open": "it is not ranked, since some of this part's pictures have been in an open part",
    "unlisted": "it has not been published yet, and is not ranked",
}
WITHHELD = (
    "Its results are withheld, since alone or with figures that have been published before, they "
    "would give away the scores of fewer than five held-out images."
)
KINDS = {Kind.GAZE: "", Kind.MOUSE: " (mouse, not gaze)", Kind.SIMULATED: " (simulated viewers)"}


def dataset_title(info: DatasetInfo) -> str:
    """Return the data set's name, with a warning if its points are not real gaze."""
    return info.name + KINDS[info.kind]


def part_title(part: StoredPart) -> str:
    """Return a title such as "osie, held-out part"."""
    return f"{dataset_title(part.dataset)}, {part.name} part"


def conditions(part: StoredPart) -> str:
    """Return the part's size, task, viewing time and scale as one phrase."""
    info = part.dataset
    questions = f"{part.questions:,} questions on " if part.questions else ""
    facts = [
        f"{questions}{part.images:,} {info.domain} images",
        info.task or "task not recorded",
        f"{info.viewing_s:g} s each" if info.viewing_s else "viewing time not recorded",
        f"{info.ppd:g} px per degree",
    ]
    return ", ".join(facts)


def dataset_notes(info: DatasetInfo) -> list[str]:
    """Return what readers must know before they trust results on this data set."""
    notes = []
    if info.parent:
        notes.append(f"{info.name} is derived from {info.parent}: {info.derivation}.")
    if info.by_question:
        notes.append(
            f"On {info.name}, means are over questions, and errors and tests are over pictures."
        )
    if info.kind is Kind.SIMULATED:
        notes.append(
            f"The viewers of {info.name} are simulated: this says nothing about real people."
        )
    if info.published:
        notes.append(
            f"The fixations of {info.name} are published elsewhere, so the ranks rest on trust."
        )
    if info.caveat:
        notes.append(f"{info.name}: {info.caveat}")
    return notes


def metric_heading(metric: Metric) -> Heading:
    """Return the heading of a metric's column."""
    return Heading(metric.label, higher_is_better=metric.higher_is_better)


def model_cell(*entries: Entry) -> Cell:
    """Return the cell with a model's title, and the marks of any of these entries of it."""
    entry = entries[0]
    title = entry.model if entry.is_reference else entry.title
    return titled_cell(entry.model, title, _marks_of(entries))._replace(citation=entry.citation)


def titled_cell(model: str, title: str, marks: Sequence[str]) -> Cell:
    """Return the cell with a model's title and marks.

    Anyone may choose any title, so the model's own name stands beside one that does not spell it.
    """
    return Cell(
        text=title or model,
        aside=f"({', '.join(marks)})" if marks else "",
        name="" if title.casefold() in (model, "") else model,
    )


def marks_text(entries: Iterable[Entry]) -> str:
    """Return the marks that any of the entries has, separated by commas."""
    return ", ".join(_marks_of(entries))


def mark_notes(entries: Iterable[Entry]) -> list[str]:
    """Return a note that explains each mark that any of the entries has."""
    return explained(_marks_of(entries))


def explained(marks: Collection[str]) -> list[str]:
    """Return a note that explains each of the marks."""
    return [f"{mark.capitalize()}: {MARKS[mark]}." for mark in MARKS if mark in marks]


def _marks_of(entries: Iterable[Entry]) -> list[str]:
    present = {mark for entry in entries for mark in entry.marks}
    return [mark for mark in MARKS if mark in present]
