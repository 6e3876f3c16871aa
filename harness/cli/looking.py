"""This module has the command `look`, which needs no workspace."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from harness.cli import options
from harness.cli.options import FIXATIONS, reading_options, run_options, say, show, with_options
from harness.core.choices import Format
from harness.support.errors import HarnessError

if TYPE_CHECKING:
    from harness.pipeline.predicting import RunOptions
    from harness.readers.fixations.fixation_files import ReadingOptions

app = Typer()


@app.command()
@with_options("run", run_options)
@with_options("reading", reading_options)
def look(
    run: "RunOptions",
    reading: "ReadingOptions",
    files: Annotated[list[Path], Argument(help="Pictures, SVG files or Vega-Lite .json files.")],
    regions: Annotated[
        Path | None, Option(help="A table with the columns region, left, top, width and height.")
    ] = None,
    out: Annotated[
        Path | None, Option(help="Write this figure. The default is NAME-attention.png.")
    ] = None,
    question: Annotated[str, Option(help="What the reader wants to find out.")] = "",
    fixations: Annotated[list[Path] | None, FIXATIONS] = None,
    model: Annotated[
        str | None, Option(help="The model. The default is fovea, or seeker for a question.")
    ] = None,
    ppd: options.Ppd = 35,
    rotation: options.ExifRotation = None,
    style: options.Style = Format.TABLE,
) -> None:
    """Predict where people will look on charts."""
    from harness.pipeline.looking import choose_model, predict_attention, read_fixations_on
    from harness.readers.charts.any_chart import read_charts
    from harness.readers.charts.region_files import with_regions_from
    from harness.reports.drawing import check_figure_path, save_figure
    from harness.reports.look import look_report, trust_note
    from harness.reports.look_figure import look_figure

    out = out or Path(f"{files[0].stem}-attention.png")
    check_figure_path(out)
    if out.resolve() in [file.resolve() for file in files]:
        raise HarnessError(f"The figure would overwrite {out}. Give --out another name.")
    charts = read_charts(files, rotation=rotation)
    if regions:
        charts = with_regions_from(regions, charts)
    measured = read_fixations_on(charts, fixations, reading) if fixations else []
    model = choose_model(model, question)
    attention = predict_attention(charts, model, run, ppd or 35, question, measured)
    show(look_report(attention, model), style)
    if style in (Format.CSV, Format.JSON):
        say(trust_note(model))
    save_figure(look_figure(attention, trust_note(model)), out)
    say(f"Wrote {out}.")
