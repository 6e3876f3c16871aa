"""This module has the commands `score`, `triangles` and `readings`, which need no workspace."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from harness.cli import options
from harness.cli.options import FIXATIONS, reading_options, say, show, with_options
from harness.cli.subsets import subset_options
from harness.core.choices import Format, Output, ProtocolName

if TYPE_CHECKING:
    from harness.core.subsets import Subset
    from harness.readers.fixations.fixation_files import ReadingOptions

app = Typer()


@app.command()
@with_options("reading", reading_options)
@with_options("subset", subset_options)
def score(
    reading: "ReadingOptions",
    subset: "Subset",
    stimuli: options.Stimuli,
    fixations: Annotated[list[Path], FIXATIONS],
    maps: Annotated[Path, Option(help="Read the maps from this folder, zip, tar or HDF5 file.")],
    ppd: options.Ppd = None,
    sigma: options.Sigma = None,
    protocol: options.Protocol = ProtocolName.MIT,
    metrics: options.Metrics = "",
    output: options.OutputKind = Output.MAP,
    stretch: options.Stretch = False,
    jobs: Annotated[
        int | None, Option(min=1, help="Use this many threads. The default is one for each core.")
    ] = None,
    rotation: options.ExifRotation = None,
    style: options.Style = Format.TABLE,
) -> None:
    """Score saliency maps against fixations."""
    from harness.pipeline.standalone import read_own_data, score_files
    from harness.reports.scores import scores_report
    from harness.scoring.protocols import choose_metrics, named_metrics

    metric_names = [metric.name for metric in named_metrics(protocol, metrics)]
    chosen_metrics = choose_metrics(protocol, output, metric_names or None)
    # The blur is one degree by default, so the pixels per degree can stand in for sigma.
    data, sigma_px = read_own_data(stimuli, fixations, reading, sigma or ppd, rotation, subset)
    scores = score_files(data, maps, sigma_px, chosen_metrics, output, jobs, stretch)
    show(scores_report(scores, protocol, sigma_px), style)


@app.command()
@with_options("reading", reading_options)
@with_options("subset", subset_options)
def triangles(
    reading: "ReadingOptions",
    subset: "Subset",
    stimuli: options.Stimuli,
    fixations: Annotated[list[Path], FIXATIONS],
    landmarks: Annotated[Path, Option(help="Read each bar's base, tip and ruler from this table.")],
    ppd: options.Ppd = None,
    figures: Annotated[
        Path | None, Option(help="Draw a figure of each bar into this folder.")
    ] = None,
    resamples: Annotated[
        int, Option(min=0, max=100_000, help="Resample the observers this often for intervals.")
    ] = 200,
    rotation: options.ExifRotation = None,
    style: options.Style = Format.TABLE,
) -> None:
    """Estimate how far off people read each bar of a chart."""
    from harness.pipeline.standalone import analyse_files, read_own_data
    from harness.reports.bars import bars_report

    reading = replace(reading, with_answers=True)
    data, ppd = read_own_data(stimuli, fixations, reading, ppd, rotation, subset)
    analyses = analyse_files(data, landmarks, ppd, resamples)
    show(bars_report(analyses), style)
    if figures:
        from harness.reports.bar_figures import save_bar_figures

        save_bar_figures(analyses, data, figures)
        say(f"Wrote the figures to {figures}.")


@app.command()
def readings(
    file: Annotated[
        Path, Argument(help="A table with a row for each value that someone read from a bar.")
    ],
    leave_out: Annotated[
        list[str] | None,
        Option(metavar="COLUMN=VALUE", help="Leave out the rows with this value. Can be repeated."),
    ] = None,
    resamples: Annotated[
        int, Option(min=0, max=10_000, help="Resample the readers this often for intervals.")
    ] = 2000,
    style: options.Style = Format.TABLE,
) -> None:
    """Test the triangle model against the values that people read from bars."""
    from harness.readers.readings import read_readings
    from harness.reports.readings import readings_report
    from harness.triangles.validation import validate

    answered, unanswered = read_readings(file, leave_out or ())
    if unanswered:
        say(f"Rows without an answer were left out: {unanswered:,}.")
    show(readings_report(validate(answered, resamples)), style)
