"""The commands with which an author starts, checks, runs and submits a model."""

import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from harness.cli import options
from harness.cli.options import DEFAULT_HOME, run_options, say, show, with_options
from harness.core.choices import Format, Kind, Output, PartName, ProtocolName
from harness.support.errors import HarnessError

if TYPE_CHECKING:
    from harness.pipeline.predicting import RunOptions
    from harness.reports.tables import Report

app = Typer()
Model = Annotated[str, Argument(help="A built-in model's name, or a folder.")]


@app.command()
@with_options("run", run_options)
def submit(
    run: "RunOptions",
    model: Model,
    name: Annotated[
        str | None, Option(help="Rank it under this name, beside the model's own rows.")
    ] = None,
    settings: options.Parameters = None,
    dataset: options.Datasets = None,
    part: options.Part = PartName.HELD_OUT,
    rerun: Annotated[bool, Option("--rerun", help="Run it even if nothing has changed.")] = False,
    maps: Annotated[Path | None, Option(help="Rank these maps under the name MODEL.")] = None,
    output: options.OutputKind = Output.MAP,
    trained_on: Annotated[
        list[str] | None,
        Option(help="With --maps, a set or part that the model was trained on, such as osie:open."),
    ] = None,
    title: Annotated[str, Option(help="The title that tables show.")] = "",
    reads_questions: Annotated[
        bool, Option("--reads-questions", help="With --maps, there is a map for each question.")
    ] = False,
    rotation: options.ExifRotation = None,
    stretch: options.Stretch = False,
    protocol: options.Protocol = ProtocolName.MIT,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Run a model, score it, record it and show its rows."""
    from harness.models.manifest import ModelCard
    from harness.models.variants import parse_parameters, variant_of
    from harness.pipeline import submitting
    from harness.pipeline.registry import claim_variant, find_submission
    from harness.reports.formats import write_report
    from harness.reports.leaderboard import leaderboard_report, rows_near
    from harness.store.standings import read_board
    from harness.store.writing import open_store

    if not maps and (trained_on or reads_questions or output is not Output.MAP):
        raise HarnessError(
            "--output, --trained-on and --reads-questions go with --maps. A manifest has its own."
        )
    if maps and (name or settings):
        raise HarnessError(
            "--name and --set are for a model that is run. With --maps, MODEL is the name."
        )
    if stretch and not maps:
        raise HarnessError("--stretch goes with --maps. A model resizes its own maps.")
    if rotation and not maps:
        raise HarnessError("--exif-rotation goes with --maps. Models get their images upright.")

    def own_rows() -> "Report":
        with store.database.read() as db:
            boards = [read_board(db, stored, protocol, unlisted=True) for stored in parts]
        return leaderboard_report([rows_near(board, card.name) for board in boards])

    def preview() -> None:
        # This goes to stderr, so that stdout holds one report in the format that was asked for.
        write_report(own_rows(), Format.TABLE, sys.stderr)
        say(f"\n{card.name} is ranked. The reference rows are next, and later runs reuse them.")

    with open_store(home) as store:
        if maps:
            sets = options.listed_names(trained_on)
            described = {"name": model, "title": title, "output": output, "trained_on": sets}
            card = ModelCard.checked({**described, "reads_questions": reads_questions}, model)
            parts = submitting.choose_parts(store, dataset or [], part)
            submitting.submit_maps(store, card, maps, parts, rotation, stretch, preview)
        else:
            original = find_submission(store, model)
            submission = variant_of(original, parse_parameters(settings or []), name, title)
            claim_variant(store, original, submission)
            card = submission.manifest
            parts = submitting.choose_parts(store, dataset or [], part)
            submitting.submit(store, submission, parts, run, rerun, preview)
        report = own_rows()
    show(report, style)
    if all(stored.dataset.kind is Kind.SIMULATED for stored in parts):
        say("\nFor real data: harness dataset add osie && harness dataset add stockchart")


@app.command()
@with_options("run", run_options)
def predict(
    run: "RunOptions",
    model: Model,
    images: Annotated[Path, Option(help="A folder of images, or one image.")],
    out: Annotated[
        Path, Option(help="The folder for the maps, or a .zip file for the MIT/Tübingen benchmark.")
    ],
    settings: options.Parameters = None,
    ppd: options.Ppd = 35,
    question: Annotated[str, Option(help="Ask this of a model that reads questions.")] = "",
    rotation: options.ExifRotation = None,
) -> None:
    """Write a model's maps for any images."""
    from harness.models.submission import load_submission
    from harness.models.variants import parse_parameters, variant_of
    from harness.pipeline.archiving import predict_archive
    from harness.pipeline.predicting import Predictor, predict_folder

    submission = variant_of(load_submission(model), parse_parameters(settings or []))
    write_maps = predict_archive if out.suffix.lower() == ".zip" else predict_folder
    provenance = write_maps(
        Predictor(submission, run), images, out, ppd or 35, rotation, question=question
    )
    say(f"Wrote the maps to {out}, after {provenance.seconds:.1f} s on {provenance.device}.")
    if submission.manifest.output is Output.LOG_DENSITY:
        say(
            "Each holds the natural logarithm of every pixel's probability of a fixation. For a "
            "picture of it, use `harness look`."
        )


@app.command()
def new(
    folder: Annotated[Path, Argument(help="A new folder, or one that has your code already.")],
    name: Annotated[str | None, Option(help="The model's name, if not the folder's.")] = None,
) -> None:
    """Start a model in a folder. No file is overwritten."""
    from harness.models.scaffold import new_submission

    scaffold = new_submission(folder, name)
    # Without the ./, a folder called edn would stand for the built-in model.
    path = shlex.quote(f"./{folder}" if len(folder.parts) == 1 else str(folder))
    say(f"Wrote {', '.join(scaffold.written)}.")
    say(f"Edit {folder / scaffold.model_file}. Then: harness check {path} && harness submit {path}")


@app.command()
@with_options("run", run_options)
def check(run: "RunOptions", model: Model, style: options.Style = Format.TABLE) -> None:
    """Try a model on awkward images, without any data set."""
    from harness.models.submission import load_submission
    from harness.pipeline.checking import check_model
    from harness.pipeline.predicting import Predictor
    from harness.reports.tables import plain_report

    findings = check_model(Predictor(load_submission(model), run))
    records = [
        (finding.image, finding.size, "ok" if finding.passed else "FAILED", finding.remark)
        for finding in findings
    ]
    show(plain_report(("image", "size", "result", "remark"), records), style)
    if not all(finding.passed for finding in findings):
        raise Exit(1)


@app.command()
@with_options("run", run_options)
def pack(
    run: "RunOptions",
    folder: Annotated[Path, Argument(help="The model's folder.")],
    out: Annotated[Path, Option(help="The .zip file to write.")],
) -> None:
    """Check a model, and write the zip that a benchmark takes.

    A model with a Dockerfile or a container is packed with its built image.
    """
    from harness.pipeline import packing
    from harness.support.progress import format_bytes

    unpacked = format_bytes(packing.pack(folder, out, run))
    size = format_bytes(out.stat().st_size)
    say(f"Wrote {out} ({size}, or {unpacked} unpacked). Put it into your team's inbox.")


@app.command()
def runs(
    run: Annotated[int | None, Argument(help="A run's number, to print its log.")] = None,
    last: Annotated[int, Option(min=1, help="How many of the latest runs to list.")] = 30,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """List the runs and their states, or print one's log."""
    from harness.reports.runs import run_log, runs_report
    from harness.store.opening import refreshed_database
    from harness.store.predictions import find_run, latest_runs
    from harness.store.workspace import Workspace
    from harness.support.escaping import printable

    workspace = Workspace(home)
    with refreshed_database(workspace).read() as db:
        if run is None:
            show(runs_report(latest_runs(db, last)), style)
        else:
            print(printable(run_log(find_run(db, run), workspace.log(run))))
