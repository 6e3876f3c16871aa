"""Writing the site's pages, and its CSV and JSON downloads."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from harness.core.choices import Format, PartName, ProtocolName
from harness.core.questions import questions_of
from harness.core.records import StoredPart
from harness.reports import describing
from harness.reports.deltas import deltas_report, pair_tables, pair_title
from harness.reports.drawing import save_figure
from harness.reports.figures import deltas_figure
from harness.reports.formats import write_report
from harness.reports.leaderboard import board_table, leaderboard_report
from harness.reports.overall import overall_report, overall_table
from harness.reports.site.examples import Examples
from harness.reports.site.model_tables import ModelTables
from harness.reports.site.open_parts import write_open_parts
from harness.reports.site.pairs import (
    PARTNERS_IN_FIGURES,
    PARTNERS_IN_TABLES,
    PairLink,
    with_largest_partners,
)
from harness.reports.site.plots import cost_figure, domains_figure
from harness.reports.tables import Report, Table
from harness.reports.triangle_board import triangles_report
from harness.store.deltas import DomainPair
from harness.store.details import load_scored_images
from harness.store.overall import OverallBoard
from harness.store.settings import Settings
from harness.store.site_results import SiteResults
from harness.store.workspace import Workspace
from harness.support.progress import track
from harness.support.version import __version__

SECTIONS = {
    "index": "Leaderboards",
    "deltas": "Charts vs scenes",
    "triangles": "Triangle errors",
    "submit": "Submit",
    "downloads": "Downloads",
}
COST_CAPTION = "Accuracy against time. The times are those of this benchmark's own machines."
DOMAINS_CAPTION = "Charts against scenes. A model below the line does worse on charts."
# A longer table shows the rest of its models on request.
ROWS_SHOWN = 15
CONTENTS = {
    *(f"{section}.html" for section in SECTIONS),
    *(".nojekyll", "data", "datasets", "deltas", "examples", "models", "open", "plots", "static"),
}


class Site:
    """Writes the pages for these results into an empty folder."""

    def __init__(
        self, workspace: Workspace, settings: Settings, results: SiteResults, folder: Path
    ) -> None:
        self.workspace = workspace
        self.results = results
        self.folder = folder
        self.triangles = triangles_report(results.triangle_boards)
        self.examples = Examples(workspace, results.parts, folder / "examples")
        self.open_parts = write_open_parts(workspace, settings, results.parts, folder / "open")
        self.templates = Environment(
            loader=PackageLoader(__package__),
            autoescape=True,
            undefined=StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self.models = ModelTables(results)
        cards = {name: self.models.ranked_version(name) for name in self.models.models}
        self.templates.globals |= {
            "cards": cards,
            "teams": sorted({card.team for card in cards.values() if card.team}),
            "rows_shown": ROWS_SHOWN,
            "settings": settings,
            "sections": SECTIONS,
            "built": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by saliency-harness {__version__}",
        }

    def write(self, per_image: bool) -> None:
        """Write every page. `per_image` says whether the database will have each image's scores."""
        shutil.copytree(Path(__file__).with_name("static"), self.folder / "static")
        (self.folder / ".nojekyll").touch()
        self._write_index()
        self._write_triangles()
        self._write_page("submit", "submit", open_parts=self.open_parts)
        self._write_deltas()
        self._write_datasets()
        self._write_models()
        self._write_downloads(per_image)

    def _write_page(self, template: str, path: str, **values: Any) -> None:
        page = self.folder / f"{path}.html"
        page.parent.mkdir(exist_ok=True)
        values["root"] = "../" * path.count("/")
        values["section"] = path.partition("/")[0]
        html = self.templates.get_template(f"{template}.html").render(values)
        page.write_text(html, "utf-8")

    def _board_tables(self, part: StoredPart) -> dict[ProtocolName, list[Table]]:
        """Return the part's leaderboard under each protocol, or the note that it is withheld."""
        tables: dict[ProtocolName, list[Table]] = {}
        for protocol in ProtocolName:
            board = self.results.boards[part, protocol]
            if part in self.results.withheld:
                tables[protocol] = [Table("", [], [], notes=[describing.WITHHELD])]
            else:
                # The ranking metric comes first, so that a narrow screen shows it beside the name.
                metrics = sorted(board.metrics, key=lambda metric: metric != board.ranked_by)
                table = board_table(replace(board, chosen_metrics=metrics), intervals=True)
                tables[protocol] = [table] if board.entries else []
        return tables

    def _write_index(self) -> None:
        parts = self.results.parts
        held_out = [part for part in parts if part.name is PartName.HELD_OUT]
        by_source = defaultdict(list)
        for part in sorted(held_out, key=lambda part: part.dataset.parent is not None):
            by_source[part.dataset.source].append((part.dataset, self._board_tables(part)))
        open_only = {part.dataset.name for part in parts} - {part.dataset.name for part in held_out}
        # Real gaze comes before the other kinds of data, and only the first kind is ranked here.
        overall = {
            protocol: boards[0] for protocol, boards in self.results.overall.items() if boards
        }
        self._write_page(
            "index",
            "index",
            overall={protocol: [overall_table(board)] for protocol, board in overall.items()},
            overall_kind=next((board.kind for board in overall.values()), None),
            plots={protocol: self._write_plots(board) for protocol, board in overall.items()},
            families=list(by_source.values()),
            open_only=sorted(open_only),
        )

    def _write_plots(self, board: OverallBoard) -> list[tuple[str, str]]:
        """Save the plots that this board has enough for, and return their files and captions."""
        figures = {
            "cost": (cost_figure(board, self.results.costs), COST_CAPTION),
            "domains": (domains_figure(board), DOMAINS_CAPTION),
        }
        plots = []
        for name, (figure, caption) in figures.items():
            if figure is not None:
                file = f"plots/{name}-{board.protocol}.png"
                save_figure(figure, self.folder / file)
                plots.append((file, caption))
        return plots

    def _write_triangles(self) -> None:
        boards = [board for board in self.results.triangle_boards if board.entries]
        tables = triangles_report([board for board in boards if board.has_figures]).tables()
        too_few = [describing.part_title(board.part) for board in boards if not board.has_figures]
        self._write_page("triangles", "triangles", tables=tables, too_few=too_few)

    def _write_deltas(self) -> None:
        by_parts = defaultdict(list)
        for pair in chain(*self.results.pairs.values()):
            by_parts[pair.natural, pair.visualization].append(pair)
        drawn = with_largest_partners(by_parts, PARTNERS_IN_FIGURES)
        shown = with_largest_partners(by_parts, PARTNERS_IN_TABLES)
        links = [
            self._write_pair(by_parts[parts], has_figure=parts in drawn)
            for parts in track(shown, "Drawing the deltas", len(shown))
        ]
        self._write_page("deltas", "deltas", links=links, left_out=len(by_parts) - len(shown))

    def _write_pair(self, by_protocol: list[DomainPair], has_figure: bool) -> PairLink:
        """Write the page of one pair of parts, which is given once for each protocol."""
        first = by_protocol[0]
        name = f"{first.visualization.dataset.name}+{first.natural.dataset.name}"
        link = PairLink(name, pair_title(first), first.visualization.dataset.caveat, has_figure)
        if has_figure:
            for pair in by_protocol:
                path = self.folder / "deltas" / f"{name}-{pair.protocol}.png"
                save_figure(deltas_figure([pair]), path)
        tables = {pair.protocol: pair_tables(pair) for pair in by_protocol}
        self._write_page("delta", f"deltas/{name}", pair=link, tables=tables)
        return link

    def _write_datasets(self) -> None:
        infos = list(dict.fromkeys(part.dataset for part in self.results.parts))
        for info in infos:
            parts = [part for part in self.results.parts if part.dataset == info]
            self._write_page(
                "dataset",
                f"datasets/{info.name}",
                info=info,
                derived=[other for other in infos if other.parent == info.name],
                questions=self._open_questions(parts),
                parts=[(part, self._board_tables(part)) for part in parts],
                notes=describing.dataset_notes(info),
                examples=self.examples.of_dataset(info.name),
            )

    def _open_questions(self, parts: Sequence[StoredPart]) -> list[str]:
        """Return the first questions of the open part, if the set's pictures may be shown."""
        for part in parts:
            if part.name is PartName.OPEN and part.questions and part.dataset.show_pictures:
                questions = questions_of(load_scored_images(self.workspace, part)).values()
                return list(dict.fromkeys(question.text for question in questions))[:ROWS_SHOWN]
        return []

    def _write_models(self) -> None:
        tables = self.models
        for name in track(tables.models, "Writing the models' pages", len(tables.models)):
            model = tables.ranked_version(name)
            self._write_page(
                "model",
                f"models/{name}",
                model=model,
                scores={protocol: tables.scores(name, protocol) for protocol in ProtocolName},
                provenance=tables.provenance(name),
                history=tables.history(name),
                examples=self.examples.of_model(name, model.output, tables.open_runs(name)),
            )

    def _write_downloads(self, per_image: bool) -> None:
        data = self.folder / "data"
        data.mkdir()
        all_pairs = [pair for pairs in self.results.pairs.values() for pair in pairs]
        reports: dict[str, Report] = {
            "leaderboard": leaderboard_report(list(self.results.boards.values())),
            "overall": overall_report(list(chain(*self.results.overall.values()))),
            "deltas": deltas_report(all_pairs),
            "triangle_errors": self.triangles,
        }
        for name, report in reports.items():
            for style in (Format.CSV, Format.JSON):
                with (data / f"{name}.{style}").open("w", encoding="utf-8") as file:
                    write_report(report, style, file)
        self._write_page("downloads", "downloads", names=list(reports), per_image=per_image)
