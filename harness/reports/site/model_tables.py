"""The tables on a model's page of the site."""

from collections import defaultdict

from harness.core.choices import PartName, ProtocolName
from harness.core.records import StoredPart
from harness.reports import describing
from harness.reports.leaderboard import rank_cell, score_cells
from harness.reports.tables import NO_VALUE, Cell, Heading, Row, Table, number, text_headings
from harness.scoring.protocols import metrics_of
from harness.store.shown import Entry
from harness.store.site_results import EntryDetails, SiteResults

HISTORY_SHOWN = 100
VERSION_CHARACTERS = 12
IMAGE_ID_CHARACTERS = len("sha256:") + 12

Placing = tuple[StoredPart, Entry]


class ModelTables:
    """Sorts the site's results by model, and makes each model's tables from them."""

    def __init__(self, results: SiteResults) -> None:
        self._categories = results.categories
        self._placings: dict[tuple[str, ProtocolName], list[Placing]] = defaultdict(list)
        for board in results.boards.values():
            for entry in board.entries:
                self._placings[entry.model, board.protocol].append((board.part, entry))
        self.models = sorted({model for model, _ in self._placings})
        self._details = {details.id: details for details in results.history}
        self._history = defaultdict(list)
        for details in results.history:
            self._history[details.name].append(details)

    def ranked_version(self, model: str) -> EntryDetails:
        """Return the model's newest entry on a held-out part or, failing that, on an open one."""
        placings = self._placings[model, ProtocolName.MIT]
        held_out = [entry.id for part, entry in placings if part.name is PartName.HELD_OUT]
        return self._details[max(held_out or [entry.id for _, entry in placings])]

    def open_runs(self, model: str) -> list[tuple[str, int]]:
        """Return the data set and the run's number for each open part that the model has run on."""
        return [
            (part.dataset.name, entry.prediction_id)
            for part, entry in self._placings[model, ProtocolName.MIT]
            if part.name is PartName.OPEN and entry.prediction_id
        ]

    def scores(self, model: str, protocol: ProtocolName) -> list[Table]:
        """Return the table of the model's scores on each part, and then those by category."""
        placings = self._placings[model, protocol]
        names = {name for _, entry in placings for name in entry.scores}
        metrics = [metric for metric in metrics_of(protocol) if metric.name in names]
        headings = [describing.metric_heading(metric) for metric in metrics]
        rows = []
        category_tables = []
        for part, entry in placings:
            part_cell = _part_cell(part, entry)
            cells = score_cells(entry.scores, metrics, intervals=True)
            rank = rank_cell(entry.rank, entry.is_reference, entry.tied_with_above)
            rows.append(Row([rank, part_cell, *cells]))
            categories = self._categories.get((model, part.label, protocol), {})
            category_rows = [
                Row([Cell(category), *score_cells(scores, metrics, intervals=True)])
                for category, scores in categories.items()
            ]
            if category_rows:
                title = f"By category: {part_cell.full_text}"
                category_tables.append(
                    Table(title, [*text_headings("category"), *headings], category_rows)
                )
        notes = describing.mark_notes(entry for _, entry in placings)
        scores = Table(
            "Scores", [Heading("#"), *text_headings("data set"), *headings], rows, notes=notes
        )
        return [scores, *category_tables]

    def provenance(self, model: str) -> Table:
        """Return the table of how each of the model's current runs was made."""
        rows = []
        for part, entry in self._placings[model, ProtocolName.MIT]:
            run = self._details[entry.id]
            if run.device is None or run.seconds is None:
                continue
            cells = [
                _part_cell(part, entry),
                number(run.seconds / run.images),
                Cell(run.device),
                Cell(run.version[:VERSION_CHARACTERS]),
                Cell((run.image_id or NO_VALUE)[:IMAGE_ID_CHARACTERS]),
                Cell(run.harness_version or NO_VALUE),
            ]
            rows.append(Row(cells))
        headings = [
            *text_headings("data set"),
            Heading("seconds per image"),
            *text_headings("device", "source", "Docker image", "harness"),
        ]
        return Table(
            "Provenance", headings, rows, notes=["Seconds are wall time, with the start-up."]
        )

    def history(self, model: str) -> Table:
        """Return the table of the model's latest entries, replaced ones included."""
        rows = []
        for entry in self._history[model][:HISTORY_SHOWN]:
            dataset = f"{entry.dataset} v{entry.dataset_version}{describing.KINDS[entry.kind]}"
            to_the_minute, _, _ = entry.recorded_at.rpartition(":")
            cells = [
                Cell(to_the_minute),
                Cell(entry.version[:VERSION_CHARACTERS]),
                Cell(f"{dataset}, {entry.part}", ", ".join(entry.marks)),
                number(entry.nss),
            ]
            rows.append(Row(cells))
        return Table("History", [*text_headings("UTC", "source", "data set"), Heading("NSS")], rows)


def _part_cell(part: StoredPart, entry: Entry) -> Cell:
    return Cell(describing.part_title(part), describing.model_cell(entry).aside)
