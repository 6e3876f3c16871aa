"""This module has the `harness dataset` commands: add, derive, list, show, export and remove."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer, confirm

from harness.cli import options
from harness.cli.options import DEFAULT_HOME, FIXATIONS, reading_options, say, show, with_options
from harness.cli.subsets import subset_options
from harness.core.choices import Domain, Format, Kind, Layout
from harness.support import resources

if TYPE_CHECKING:
    from harness.core.subsets import Subset
    from harness.readers.fixations.fixation_files import ReadingOptions
    from harness.store.datasets import Change
    from harness.store.writing import Store

app = Typer(help="Add, derive, inspect, export and remove data sets.", no_args_is_help=True)
Name = Annotated[str, Argument(help="The data set's name.")]

# The names come from the files' names, so that `--help` parses none of the files.
NEW_NAME_HELP = (
    f"A name from the catalog ({', '.join(resources.catalog_files())}), or a name of your own."
)


@app.command()
@with_options("reading", reading_options)
def add(
    reading: "ReadingOptions",
    name: Annotated[str, Argument(help=NEW_NAME_HELP)],
    source: Annotated[
        Path | None, Option("--from", help="The folder of the data set, or of its images.")
    ] = None,
    fixations: Annotated[list[Path] | None, FIXATIONS] = None,
    layout: Annotated[Layout | None, Option(help="How the data set's files are arranged.")] = None,
    domain: Annotated[Domain | None, Option(help="What kind of images the data set has.")] = None,
    ppd: options.Ppd = None,
    sigma: options.Sigma = None,
    held_out: Annotated[
        float | None,
        Option(
            help="The fraction of the images to hold out. Your own set holds out all by default."
        ),
    ] = None,
    landmarks: Annotated[
        Path | None, Option(help="A table of the bars' landmarks, for triangle errors.")
    ] = None,
    kind: Annotated[Kind | None, Option(help="What was recorded. The default is gaze.")] = None,
    title: Annotated[str | None, Option(help="The title that tables show.")] = None,
    task: Annotated[str | None, Option(help="What the viewers were asked to do.")] = None,
    viewing_s: Annotated[
        float | None, Option(min=0, help="How many seconds each image was shown.")
    ] = None,
    citation: Annotated[str | None, Option(help="The publication to cite.")] = None,
    licence: Annotated[str | None, Option(help="The data set's licence.")] = None,
    published: Annotated[bool | None, Option(help="Whether anyone can get its fixations.")] = None,
    show_pictures: Annotated[
        bool | None, Option(help="Whether the site may show pictures of its open part.")
    ] = None,
    rotation: options.ExifRotation = None,
    forget_table_options: Annotated[
        bool,
        Option("--forget-table-options", help="Drop the earlier options for reading the table."),
    ] = False,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Add a catalog set or your own. Adding it again keeps the options that are not repeated."""
    from harness.datasets.adding import Request
    from harness.datasets.options import AddOptions
    from harness.pipeline.rescoring import add_and_rescore
    from harness.store.writing import open_store

    description_options = {
        "domain": domain,
        "kind": kind,
        "title": title,
        "task": task,
        "viewing_s": viewing_s,
        "citation": citation,
        "licence": licence,
        "published": published,
        "show_pictures": show_pictures,
    }
    given = AddOptions(
        source=source,
        fixations=tuple(fixations or ()),
        layout=layout,
        reading=reading,
        rotation=rotation,
        held_out=held_out,
        ppd=ppd,
        sigma_px=sigma,
    )
    description = {key: value for key, value in description_options.items() if value is not None}
    request = Request(
        name=name,
        options=given,
        landmarks=landmarks,
        description=description,
        forget_table_options=forget_table_options,
    )
    with open_store(home) as store:
        change = add_and_rescore(store, request)
        _show_change(store, name, change, style)


@app.command()
@with_options("subset", subset_options)
def derive(
    subset: "Subset",
    name: Annotated[str, Argument(help="The name of the derived set.")],
    source: Annotated[str, Option("--of", help="The data set to derive it from.")],
    by_question: Annotated[
        bool,
        Option("--by-question", help="Score each pair of a picture and a question on its own."),
    ] = False,
    title: Annotated[str | None, Option(help="The title that tables show.")] = None,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Make a data set from some of another's fixations. It shares its pictures, parts and maps."""
    from harness.datasets.deriving import Derivation
    from harness.pipeline.rescoring import derive_and_score
    from harness.store.writing import open_store

    with open_store(home, must_exist=True) as store:
        change = derive_and_score(store, Derivation(name, subset, title, by_question), source)
        _show_change(store, name, change, style)


@app.command("list")
def list_datasets(style: options.Style = Format.TABLE, home: options.Home = DEFAULT_HOME) -> None:
    """List the workspace's data sets."""
    from harness.datasets.catalog import downloadable_names
    from harness.reports.datasets import datasets_report
    from harness.store.opening import is_unused, stored_parts
    from harness.store.workspace import Workspace

    workspace = Workspace(home)
    parts = [] if is_unused(workspace) else stored_parts(workspace)
    show(datasets_report(parts), style)
    present = {part.dataset.name for part in parts}
    absent = [name for name in downloadable_names() if name not in present]
    if absent:
        say(f"`harness dataset add` can download: {', '.join(absent)}.")


@app.command("show")
def show_dataset(
    name: Name,
    sheet: Annotated[
        Path | None,
        Option(help="The image file to write. The default is private/NAME.png in the workspace."),
    ] = None,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Print a data set's counts, and draw its fixations on a sample of its images."""
    from harness.reports.contact_sheet import draw_contact_sheet
    from harness.reports.datasets import dataset_details_report
    from harness.store.opening import stored_parts
    from harness.store.workspace import Workspace

    workspace = Workspace(home)
    parts = stored_parts(workspace, [name])
    show(dataset_details_report(workspace, parts), style)
    sheet = sheet or workspace.private / f"{name}.png"
    draw_contact_sheet(workspace, parts, sheet)
    say(f"Drew the contact sheet: {sheet}")


@app.command()
def export(
    name: Name,
    folder: Annotated[
        Path | None, Argument(help="A new folder to write to. The default is NAME.")
    ] = None,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Write a data set's stimuli, and the fixations of its open part only."""
    from harness.datasets.exporting import export_dataset
    from harness.store.opening import stored_parts
    from harness.store.workspace import Workspace

    workspace = Workspace(home)
    folder = folder or Path(name)
    export_dataset(workspace, stored_parts(workspace, [name]), folder)
    say(f"Exported {name} to {folder}.")


@app.command()
def remove(
    name: Name,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask for confirmation.")] = False,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Delete a data set, with its fixations and all results on it."""
    from harness.pipeline.pruning import remove_dataset
    from harness.store.datasets import check_removable
    from harness.store.opening import existing_database
    from harness.store.workspace import Workspace
    from harness.store.writing import open_store

    # The user is not asked to confirm what would then be refused.
    with existing_database(Workspace(home)).read() as db:
        check_removable(db, name)
    if not yes:
        confirm(f"Delete {name} and all results on it? (--yes skips this)", abort=True, err=True)
    with open_store(home) as store:
        remove_dataset(store, name)
    say(f"Removed {name}.")


def _show_change(store: "Store", name: str, change: "Change", style: Format) -> None:
    """Print a data set's parts and, unless it has a new version, say what has changed."""
    from harness.reports.datasets import datasets_report
    from harness.store.datasets import Change, current_parts

    if change is Change.NOTHING:
        say(f"The workspace has this {name} already.")
    elif change is Change.DESCRIPTION:
        say(f"Updated the description of {name}. Its version and its rows stay.")
    elif change is Change.DETAILS:
        say(f"Updated the order, times and tasks of {name}. Its version and its rows stay.")
    with store.database.read() as db:
        show(datasets_report(current_parts(db, [name])), style)
