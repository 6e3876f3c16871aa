"""The commands that compare, study, query and export results."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from harness.cli import options
from harness.cli.options import DEFAULT_HOME, run_options, say, say_withheld, show, with_options
from harness.core.choices import Format, PartName, ProtocolName

if TYPE_CHECKING:
    from harness.pipeline.predicting import RunOptions

app = Typer()


@app.command()
def compare(
    first: Annotated[str, Argument(help="A model's name.")],
    others: Annotated[list[str], Argument(help="The models to compare it with.")],
    metrics: options.Metrics = "",
    bibtex: options.Bibtex = None,
    dataset: options.Datasets = None,
    part: options.Part = PartName.HELD_OUT,
    protocol: options.Protocol = ProtocolName.MIT,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Test whether a model differs from others, image by image. Reference rows count as models."""
    from harness.reports.comparing import comparison_report
    from harness.scoring.protocols import named_metrics
    from harness.store.comparisons import compare_models
    from harness.store.datasets import current_parts
    from harness.store.opening import existing_database
    from harness.store.workspace import Workspace

    with existing_database(Workspace(home)).read() as db:
        parts = current_parts(db, dataset or [], part)
        comparisons = compare_models(
            db, first, others, parts, protocol, named_metrics(protocol, metrics)
        )
    show(comparison_report(comparisons), style, bibtex)


@app.command()
@with_options("run", run_options)
def study(
    run: "RunOptions",
    natural: Annotated[
        list[str] | None,
        Option(help="A set of natural scenes. The default is all. Repeat it for several."),
    ] = None,
    visualization: Annotated[
        list[str] | None,
        Option(help="A set of visualizations. The default is all. Repeat it for several."),
    ] = None,
    match_time: Annotated[
        bool, Option(help="Cut the longer viewing time of each pair of sets to the shorter.")
    ] = True,
    models: Annotated[
        str, Option(help="The models' names or folders, separated by commas.")
    ] = "itti,bms,edn-2014,edn,gbvs,dvs,fovea,center",
    out: Annotated[Path, Option(help="The folder for the figures.")] = Path("study"),
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Compare models on scenes and on visualizations.

    It runs the models on every pair of such sets, and writes the tables and figures. A workspace
    without them gets OSIE and StockChart.
    """
    from harness.pipeline.registry import find_submission
    from harness.pipeline.study import run_study, study_examples
    from harness.pipeline.study_pairs import choose_pairs, with_matched_times
    from harness.reports.drawing import save_figure
    from harness.reports.figures import deltas_figure
    from harness.reports.gallery import gallery_figure
    from harness.reports.study import study_report
    from harness.store.writing import open_store

    with open_store(home) as store:
        submissions = [find_submission(store, name.strip()) for name in models.split(",")]
        pairs = choose_pairs(store, natural or [], visualization or [])
        if match_time:
            pairs = list(dict.fromkeys(with_matched_times(store, pair) for pair in pairs))
        results = run_study(store, pairs, submissions, run)
        examples = study_examples(store, pairs, submissions, run)
    show(study_report(results), style)
    save_figure(deltas_figure(results), out / "deltas.png")
    if examples:
        titles = [model.manifest.title or model.name for model in submissions]
        save_figure(gallery_figure(examples, titles), out / "examples.png")
    say(f"Wrote the figures to {out}.")


@app.command()
def query(
    sql: Annotated[str, Argument(help="One statement, or - to read it from standard input.")],
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Run read-only SQL on the results."""
    import sys

    from harness.reports.tables import plain_report
    from harness.store.opening import existing_database
    from harness.store.querying import run_query
    from harness.store.workspace import Workspace

    path = existing_database(Workspace(home)).path
    statement = sys.stdin.read() if sql == "-" else sql
    columns, rows = run_query(path, statement)
    show(plain_report(columns, rows), style)


@app.command()
def export(
    file: Annotated[Path, Argument(help="The SQLite file to write.")],
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Write the publishable database, which has nothing private."""
    from harness.store.exporting import export_database
    from harness.store.opening import refreshed_database
    from harness.store.workspace import Workspace

    workspace = Workspace(home)
    say_withheld(export_database(workspace, refreshed_database(workspace), file))
    say(f"Wrote {file}.")
