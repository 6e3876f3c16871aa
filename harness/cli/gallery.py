"""This module has the command `gallery`, which draws a figure of stored maps."""

from pathlib import Path
from typing import Annotated

from typer import Option, Typer

from harness.cli import options
from harness.cli.options import DEFAULT_HOME, say
from harness.core.choices import PartName, ProtocolName

app = Typer()


@app.command()
def gallery(
    model: Annotated[
        list[str] | None, Option(help="Show this model's maps. Repeat the option for several.")
    ] = None,
    dataset: Annotated[str | None, Option(help="Take the images from this data set.")] = None,
    image: Annotated[
        list[str] | None, Option(help="Show this image. Repeat the option for several.")
    ] = None,
    worst: Annotated[bool, Option("--worst", help="Show the first model's worst images.")] = False,
    differ: Annotated[
        bool, Option("--differ", help="Show where the first two models' scores differ most.")
    ] = False,
    count: Annotated[int, Option(min=1, help="Show this many images.")] = 4,
    metric: Annotated[str, Option(help="Choose and label the images by this metric.")] = "nss",
    out: Annotated[Path, Option(help="Write this .png or .pdf file.")] = Path("gallery.png"),
    part: options.Part = PartName.OPEN,
    protocol: options.Protocol = ProtocolName.MIT,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Draw images beside people's fixations and the models' maps."""
    from harness.pipeline.gallery import ImageChoice, choose_part, gather_gallery
    from harness.reports.drawing import save_figure
    from harness.reports.gallery import gallery_figure
    from harness.scoring.protocols import find_metric
    from harness.store.opening import existing_database
    from harness.store.workspace import Workspace

    workspace = Workspace(home)
    choice = ImageChoice(image or (), worst, differ, count)
    scored_by = find_metric(protocol, metric.lower())
    with existing_database(workspace).read() as db:
        stored = choose_part(db, dataset, part)
        models = options.listed_names(model)
        entries, examples = gather_gallery(
            db, workspace, stored, models, choice, protocol, scored_by
        )
    save_figure(gallery_figure(examples, [entry.title for entry in entries]), out)
    say(f"Drew {', '.join(example.fixations.image for example in examples)} into {out}.")
    if part is PartName.HELD_OUT:
        say("It shows held-out fixations and scores. Whoever sees it can fit a model to them.")
    if not stored.dataset.show_pictures:
        say(f"Check that you may publish the pictures of {stored.dataset.source}.")
