"""The static site. It shows listed models' summaries, and images of open parts only."""

from pathlib import Path

from harness.benchmark import settled_database
from harness.errors import HarnessError
from harness.leases import replacing
from harness.reports.site.pages import CONTENTS, Site
from harness.settings import read_settings
from harness.workspace import Workspace


def build_site(workspace: Workspace, target: Path) -> None:
    """Readers see the old site or the new one, never a mixture."""
    database = settled_database(workspace)
    present = {path.name for path in target.iterdir()} if target.exists() else set()
    if foreign := present - CONTENTS if ".nojekyll" in present else present:
        raise HarnessError(
            f"{target} would be replaced, but holds {min(foreign)}, which is no part of the site. "
            "Name another folder with --out."
        )
    with replacing(target) as folder, database.read() as db:
        Site(workspace, read_settings(workspace), db, folder).write(database.path)
