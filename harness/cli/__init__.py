"""This package is the `harness` command line.

Each command parses its options, calls into the other packages and prints the result. It imports
those packages inside its function, so that `--help` stays quick.
"""

import os
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated, NoReturn, cast

from typer import Exit, Option, Typer

from harness.cli import (
    analysing,
    datasets,
    gallery,
    leaderboard,
    looking,
    maintaining,
    models,
    results,
)
from harness.support.errors import HarnessError
from harness.support.escaping import printable
from harness.support.interrupts import handle_interrupts, was_interrupted
from harness.support.version import __version__

INTERRUPTED_EXIT_CODE = 130

app = Typer(
    help="Benchmark models that predict where people look.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for group in (models, looking, analysing, leaderboard, results, gallery, maintaining):
    app.add_typer(group.app)
app.add_typer(datasets.app, name="dataset")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise Exit


@app.callback()
def _before_any_command(
    home: Annotated[Path | None, Option(help="Use the workspace in this folder.")] = None,
    version: Annotated[
        bool, Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    from harness.models.orphans import remove_orphans

    if home:
        os.environ["HARNESS_HOME"] = str(home)  # Each command's own --home reads this variable.
    remove_orphans()


def main() -> None:
    """Run the command line. A user's mistake ends it with one message, and no traceback."""
    _prepare_process()
    try:
        _run_command()
    except HarnessError as error:
        _fail(str(error))
    except OSError as error:
        reason = error.strerror or error
        _fail(f"{reason}: {error.filename}." if error.filename else f"{reason}.")


def _run_command() -> None:
    try:
        app(prog_name="harness")
    finally:
        if was_interrupted():
            # The clean-up is done by now, and a normal exit would wait for the scoring threads.
            os._exit(INTERRUPTED_EXIT_CODE)


def _prepare_process() -> None:
    # The harness runs its own threads. BLAS would start more on import, which spin while idle.
    for name in ("OPENBLAS_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(name, "1")
    # Tables hold arrows and people's names, which the locale's encoding may not have.
    cast(TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    handle_interrupts()


def _fail(message: str) -> NoReturn:
    sys.exit(f"Error: {printable(message)}")
