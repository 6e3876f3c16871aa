"""This module holds what several commands share: their options, and how they print."""

import inspect
import sys
from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from harness.core.choices import (
    Device,
    Format,
    Output,
    PartName,
    ProtocolName,
    Rotation,
    RunnerName,
    Units,
)
from harness.support.escaping import printable

if TYPE_CHECKING:
    from harness.core.records import StoredPart
    from harness.reports.tables import Report

DEFAULT_HOME = Path("workspace")

Home = Annotated[Path, Option(envvar="HARNESS_HOME", help="Use the workspace in this folder.")]
Style = Annotated[Format, Option("--format", help="Print the table in this format.")]
Datasets = Annotated[
    list[str] | None,
    Option("--dataset", help="Use only this data set. Repeat the option for several."),
]
Part = Annotated[PartName, Option(help="Use this part of each data set.")]
Protocol = Annotated[ProtocolName, Option(help="Use this benchmark's definitions of the metrics.")]
OutputKind = Annotated[
    Output, Option("--output", help="Read the maps as saliency maps or as log densities.")
]
Ppd = Annotated[
    float | None,
    Option(min=0.001, max=10_000, help="Give the image pixels per degree of visual angle."),
]
Sigma = Annotated[
    float | None,
    Option(
        min=0.001,
        max=10_000,
        help="Blur the fixations with this sigma, in pixels. The default is one degree.",
    ),
]
Stretch = Annotated[
    bool, Option("--stretch", help="Stretch maps of other proportions to their images.")
]
ExifRotation = Annotated[
    Rotation | None,
    Option(
        "--exif-rotation",
        help="Apply the files' EXIF rotation tags if viewers saw the images rotated, "
        "or else ignore them.",
    ),
]
Parameters = Annotated[
    list[str] | None,
    Option(
        "--set", help="Give the model a parameter, as in blur=2. Repeat the option for several."
    ),
]
Models = Annotated[
    list[str] | None,
    Option("--model", help="Show only this model. Repeat the option for several."),
]
Metrics = Annotated[str, Option(help="Use only these metrics, as in nss,cc.")]
Bibtex = Annotated[
    Path | None, Option(help="Add the entries that the LaTeX cites to this .bib file.")
]
Stimuli = Annotated[Path, Option(help="Read the images from this folder.")]
FIXATIONS = Option(
    "--fixations",
    help="Read the fixations from this table, or from this folder of tables or fixation images. "
    "Repeat the option for several.",
)

Command = Callable[..., None]


def run_options(
    runner: Annotated[
        RunnerName | None,
        Option(
            help="Run models in Docker, which is the default, in Apptainer, or as local "
            "processes, which are not isolated."
        ),
    ] = None,
    device: Annotated[
        Device,
        Option(
            help="Run models on this device. With auto, a model that lists cuda gets a GPU "
            "if one is available."
        ),
    ] = Device.AUTO,
    python: Annotated[
        Path | None, Option(help="With --runner process, use this Python interpreter.")
    ] = None,
) -> Any:
    """Return the `RunOptions` that these options give. Add them to a command by `with_options`."""
    from harness.pipeline.predicting import RunOptions

    return RunOptions(runner=runner, device=device, python=python)


def reading_options(
    columns: Annotated[str, Option(help="Name the table's columns, as in image=Target,x=gx.")] = "",
    units: Annotated[
        Units | None,
        Option(help="Read x and y in these units. The default depends on the kind of table."),
    ] = None,
    one_based: Annotated[
        bool, Option("--one-based", help="Count pixels from 1, as MATLAB does.")
    ] = False,
    screen: Annotated[
        str | None, Option(help="Read x and y as positions on a screen of WIDTHxHEIGHT pixels.")
    ] = None,
    placement: Annotated[
        str | None,
        Option(
            help="Say where the images were on the screen: centre, fit, stretch "
            "or LEFT,TOP,WIDTH,HEIGHT."
        ),
    ] = None,
    screen_width_cm: Annotated[
        float | None,
        Option(
            min=0.1,
            help="Give the screen's width. With --screen and --distance-cm, it replaces --ppd.",
        ),
    ] = None,
    distance_cm: Annotated[
        float | None, Option(min=0.1, help="Give the distance from the eyes to the screen.")
    ] = None,
    image_pattern: Annotated[
        str | None,
        Option(help="Say which part of a name in the table is the image's, as in 'TD_{image}'."),
    ] = None,
    skip_unknown_images: Annotated[
        bool,
        Option(
            "--skip-unknown-images", help="Drop the fixations on images that are not in the folder."
        ),
    ] = False,
    trust_coordinates: Annotated[
        bool, Option("--trust-coordinates", help="Accept x and y even if they look wrong.")
    ] = False,
) -> Any:
    """Return the `ReadingOptions` for a table of fixations. Add them by `with_options`."""
    from harness.readers.fixations.fixation_files import ReadingOptions, parse_columns
    from harness.readers.screen import parse_screen

    return ReadingOptions(
        screen=parse_screen(screen, placement, screen_width_cm, distance_cm),
        columns=parse_columns(columns),
        units=units,
        one_based=one_based,
        image_pattern=image_pattern,
        skip_unknown_images=skip_unknown_images,
        trust_coordinates=trust_coordinates,
    )


def with_options(name: str, build: Callable[..., Any]) -> Callable[[Command], Command]:
    """Return a decorator that adds the parameters of `build` to a command's options.

    When the command runs, `build` is called with those options, and its result is passed to the
    command as the argument `name`. Typer has no way of its own to share a group of options.
    """
    shared_parameters = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @wraps(command)
        def combined(**values: Any) -> None:
            shared_values = {key: values.pop(key) for key in shared_parameters}
            values[name] = build(**shared_values)
            command(**values)

        own_parameters = dict(inspect.signature(command).parameters)
        del own_parameters[name]
        # Only keyword parameters may come in any order, whether or not they have defaults.
        parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for parameter in (*own_parameters.values(), *shared_parameters.values())
        ]
        # Typer finds a command's options in its signature and its annotations.
        vars(combined)["__signature__"] = inspect.Signature(parameters)
        combined.__annotations__ = {
            parameter.name: parameter.annotation for parameter in parameters
        }
        return combined

    return decorate


def show(report: "Report", style: Format, bibtex: Path | None = None) -> None:
    """Print a report on standard output in the given format, and add its citations to `bibtex`."""
    from harness.reports.formats import write_report

    if bibtex:
        from harness.reports.latex import add_to_bibliography

        add_to_bibliography(report.tables(), bibtex)
    write_report(report, style, sys.stdout)
    sys.stdout.flush()


def listed_names(values: Sequence[str] | None) -> list[str]:
    """Return the names that a repeatable option gives, each of whose values may have commas."""
    names = (name.strip() for value in values or [] for name in value.split(","))
    return list(dict.fromkeys(filter(None, names)))


def say(message: str) -> None:
    """Print a message on standard error, where it does not mix with the data."""
    print(printable(message), file=sys.stderr)


def say_withheld(parts: "Sequence[StoredPart]") -> None:
    """Tell the user that the results on these parts were not published, and why."""
    from harness.reports.describing import WITHHELD

    for part in parts:
        say(f"{part.label}: {WITHHELD}")
