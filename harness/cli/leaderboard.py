"""This module has the command `leaderboard`, in all its kinds."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from harness.cli import options
from harness.cli.options import DEFAULT_HOME, say, show
from harness.core.choices import Format, PartName, ProtocolName
from harness.support.errors import HarnessError

app = Typer()


class View(StrEnum):
    """The kinds of leaderboard."""

    SCORES = "scores"
    OVERALL = "overall"
    DELTAS = "deltas"
    TRIANGLES = "triangles"


class Grouping(StrEnum):
    """What a leaderboard can be broken down by."""

    CATEGORY = "category"


# What each kind of leaderboard needs, for the message when it is empty.
NEEDS = {
    View.SCORES: "a data set",
    View.OVERALL: "a data set on which people are clearly above the centre prior",
    View.DELTAS: "a natural and a visualization data set, or of any two named by --dataset",
    View.TRIANGLES: "a data set that was added with --landmarks",
}


@app.command()
def leaderboard(
    view: Annotated[View, Argument(help="Which kind of leaderboard to show.")] = View.SCORES,
    dataset: options.Datasets = None,
    part: options.Part = PartName.HELD_OUT,
    protocol: options.Protocol = ProtocolName.MIT,
    model: options.Models = None,
    metrics: options.Metrics = "",
    by: Annotated[Grouping | None, Option(help="Show a column for each category.")] = None,
    sort: Annotated[
        str, Option(help="The metric to rank by. The default is nss, if it is shown.")
    ] = "",
    intervals: Annotated[
        bool, Option("--intervals", help="Show 95% intervals in place of standard errors.")
    ] = False,
    unlisted: Annotated[bool, Option("--unlisted", help="Also show unpublished models.")] = False,
    figure: Annotated[Path | None, Option(help="With deltas, draw them into this file.")] = None,
    bibtex: options.Bibtex = None,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Show the scores, one ranking across the sets, the deltas or the triangle errors."""
    from harness.reports.categories import categories_report
    from harness.reports.deltas import deltas_report
    from harness.reports.leaderboard import leaderboard_report
    from harness.reports.overall import overall_report, with_models
    from harness.reports.triangle_board import triangles_report
    from harness.scoring.protocols import find_metric, named_metrics
    from harness.store import standings
    from harness.store.chosen_pairs import pairs_for
    from harness.store.datasets import current_parts
    from harness.store.deltas import refresh_stale_deltas
    from harness.store.opening import existing_database
    from harness.store.overall import read_overall
    from harness.store.shown import check_models_have_rows
    from harness.store.workspace import Workspace

    if figure and view is not View.DELTAS:
        raise HarnessError("--figure goes with `harness leaderboard deltas`.")
    if by and view is not View.SCORES:
        raise HarnessError("--by goes with the leaderboard of scores.")
    if metrics and view is View.TRIANGLES:
        raise HarnessError("--metrics does not go with the triangle errors.")
    if dataset and view is View.OVERALL:
        raise HarnessError("The overall ranking covers all data sets. Leave out --dataset.")
    models = options.listed_names(model)
    columns = named_metrics(protocol, metrics)
    ranked_by = sort.lower() or standings.default_ranking(columns)
    workspace = Workspace(home)
    database = existing_database(workspace)
    if view is View.DELTAS:
        refresh_stale_deltas(database)
    with database.read() as db:
        parts = current_parts(db, dataset or [], part)
        check_models_have_rows(db, models, parts)
        if view is View.DELTAS:
            pairs = pairs_for(db, workspace, dataset or [], part, protocol, models)
            pairs = [pair.with_metrics(columns) for pair in pairs]
            report = deltas_report(pairs)
        elif view is View.OVERALL:
            rankings = [
                with_models(board, models)
                for metric in columns or [find_metric(protocol, ranked_by)]
                for board in read_overall(db, part, protocol, metric)
            ]
            report = overall_report(rankings)
        elif view is View.TRIANGLES:
            charts = [stored for stored in parts if stored.bars]
            report = triangles_report(
                [standings.read_triangle_board(db, stored, unlisted, models) for stored in charts]
            )
        else:
            boards = [
                standings.read_board(db, stored, protocol, ranked_by, unlisted, models, columns)
                for stored in parts
            ]
            report = leaderboard_report(boards, intervals)
            if by:
                scores = [(board, standings.read_categories(db, board)) for board in boards]
                report = categories_report(scores, intervals)
    show(report, style, bibtex)
    if not any(report.records()):
        needed = "a data set whose images have categories" if by else NEEDS[view]
        say(f"Nothing to show. This takes a model submitted on the {part} part of {needed}.")
    elif figure:
        from harness.reports.drawing import save_figure
        from harness.reports.figures import deltas_figure

        save_figure(deltas_figure(pairs), figure)
