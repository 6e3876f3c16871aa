"""This module has the commands with which a maintainer runs a benchmark."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option, Typer

from harness.cli import options
from harness.cli.options import DEFAULT_HOME, run_options, say, say_withheld, show, with_options
from harness.core.choices import Format
from harness.support.errors import HarnessError

if TYPE_CHECKING:
    from harness.pipeline.predicting import RunOptions

app = Typer()
ModelName = Annotated[str, Argument(help="Give the model's name.")]


@app.command()
@with_options("run", run_options)
def nightly(
    run: "RunOptions",
    scheduler: Annotated[
        str | None, Option(help="Run on the Dask cluster whose scheduler has this address.")
    ] = None,
    model: Annotated[
        list[str] | None, Option(help="Run only this model. Repeat the option for several.")
    ] = None,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Run and score whatever is out of date.

    This covers every built-in and registered model, on both parts of every data set. It first
    registers the zips in the workspace's inbox, and ends by writing their replies.
    """
    from harness.pipeline.nightly import run_nightly
    from harness.reports.nightly import nightly_report
    from harness.store.writing import open_store

    with open_store(home) as store:
        outcome = run_nightly(store, run, scheduler, model or [])
    for task, reason in outcome.failures:
        say(f"Failed: {task}. {reason}")
    if outcome.is_empty and style is Format.TABLE:
        say("Everything is up to date.")
    else:
        show(nightly_report(outcome), style)
    if outcome.failures:
        raise Exit(1)


@app.command()
def convert(
    models: Annotated[
        list[str] | None,
        Argument(help="Give models' names or folders. The default is all that a nightly runs."),
    ] = None,
    torch: Annotated[
        list[str] | None,
        Option(
            help="Give models that can use a GPU this build of torch, such as cu126. "
            "Repeat the option for several. The default is cpu."
        ),
    ] = None,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Build and convert models' images, for --runner apptainer on hosts without Docker.

    The images and the models' assets go into HARNESS_CACHE, which those hosts must share.
    """
    from harness.models.runners.runner import RunnerUnavailableError
    from harness.pipeline import converting
    from harness.store.workspace import Workspace

    workspace = Workspace(home)
    builds = converting.torch_builds_named(torch or [])
    failed = False
    for model in models or converting.all_model_names(workspace):
        try:
            for file in converting.convert(workspace, model, builds):
                print(file)
        except RunnerUnavailableError:
            raise
        except HarnessError as error:  # One model's failure must not stop the others.
            say(f"Failed: {model}. {error}")
            failed = True
    if failed:
        raise Exit(1)


@app.command()
def site(
    out: Annotated[
        Path | None, Option(help="Write to this folder. The default is site/ in the workspace.")
    ] = None,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Write the leaderboards as a static website."""
    from harness.reports.site import build_site
    from harness.store.workspace import Workspace

    out = out or home / "site"
    withheld_parts = build_site(Workspace(home), out)
    say_withheld(withheld_parts)
    say(f"Wrote {(out / 'index.html').resolve().as_uri()}")


@app.command()
def register(
    source: Annotated[Path, Argument(help="Give the model's folder, or its zip.")],
    team: Annotated[str, Option(help="Record this team as the model's owner.")],
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Register a team's model, or its next version.

    A new model stays unlisted until you run `harness publish`.
    """
    from harness.pipeline import registry
    from harness.store.writing import open_store

    with open_store(home) as store:
        name = registry.register(store, source, team).name
    say(
        f"Registered {name} for {team}. The nightly will run it. "
        f"To run it now: harness submit {name}"
    )


@app.command()
def publish(model: ModelName, home: options.Home = DEFAULT_HOME) -> None:
    """List a model on the leaderboards, the site and the export."""
    _set_listed(home, model, listed=True)


@app.command()
def withdraw(model: ModelName, home: options.Home = DEFAULT_HOME) -> None:
    """Take a model off the leaderboards, the site and the export.

    Its results are kept, and `harness publish` lists it again.
    """
    _set_listed(home, model, listed=False)


def _set_listed(home: Path, model: str, listed: bool) -> None:
    from harness.store.teams import set_listed
    from harness.store.writing import open_store

    with open_store(home) as store, store.database.write() as db:
        set_listed(db, model, listed)
    state = "listed" if listed else "unlisted"
    say(f"{model} is {state}. Run `harness site` to update the site.")


@app.command()
def prune(
    older_than_days: Annotated[
        float, Option(min=0, help="Prune only runs that are at least this many days old.")
    ] = 7,
    dry_run: Annotated[
        bool, Option("--dry-run", help="List what would be deleted, and delete nothing.")
    ] = False,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Delete the maps and images of replaced runs."""
    from harness.pipeline import pruning
    from harness.store.writing import open_store

    with open_store(home, must_exist=True) as store:
        pruned = pruning.prune(store, older_than_days, dry_run)
    if dry_run:
        for name in (*pruned.maps, *pruned.image_tags):
            print(name)
    verb = "Would remove" if dry_run else "Removed"
    say(f"{verb} the maps of {len(pruned.maps):,} runs, and {len(pruned.image_tags):,} images.")


@app.command()
def backup(
    folder: Annotated[Path, Argument(help="Write to this folder, which must be new or empty.")],
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Write a consistent copy of the workspace.

    The copy is itself a workspace, with its database inside.
    """
    from harness.pipeline.backup import back_up
    from harness.store.writing import open_store

    with open_store(home, must_exist=True) as store:
        damage = back_up(store, folder)
    say(f"Wrote the backup to {folder}. It holds the private fixations, so keep it private.")
    for what, detail in damage:
        say(f"The backup lacks an intact {what}: {detail}")
    if damage:
        raise Exit(1)


@app.command()
def doctor(
    accept_database: Annotated[
        bool,
        Option("--accept-database", help="Accept a database that is older than the files."),
    ] = False,
    style: options.Style = Format.TABLE,
    home: options.Home = DEFAULT_HOME,
) -> None:
    """Check this machine and the workspace for problems.

    This names any software that is missing, and checks the workspace's files against their digests.
    """
    from harness.pipeline import doctor
    from harness.reports.tables import plain_report
    from harness.store.workspace import Workspace

    workspace = Workspace(home)
    if accept_database:
        doctor.accept_database(workspace)
    findings = list(doctor.examine(workspace))
    show(plain_report(doctor.Finding._fields, findings), style)
    if any(finding.state == "problem" for finding in findings):
        raise Exit(1)
