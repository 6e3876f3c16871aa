"""The static site. It shows listed models' mean scores, and pictures of open parts only."""

from pathlib import Path

from harness.core.records import StoredPart
from harness.reports.site.pages import CONTENTS, Site
from harness.store.exporting import write_export
from harness.store.opening import refreshed_database
from harness.store.publishing import publishable_results
from harness.store.settings import read_settings
from harness.store.site_results import read_site_results
from harness.store.workspace import Workspace
from harness.support.errors import HarnessError
from harness.support.leases import replacing

# GitHub Pages takes no file over 100 MB, which the database reaches at about this many scores.
MAX_IMAGE_SCORES = 1_000_000


def build_site(workspace: Workspace, target: Path) -> list[StoredPart]:
    """Replace the site in one step, and return the parts whose results had to be withheld."""
    database = refreshed_database(workspace)
    _check_may_replace(target)
    with replacing(target) as folder, publishable_results(workspace, database) as db:
        results = read_site_results(db)
        per_image = results.open_image_scores <= MAX_IMAGE_SCORES
        Site(workspace, read_settings(workspace), results, folder).write(per_image)
        write_export(db, workspace, folder / "data" / "results.sqlite", per_image)
    return results.withheld


def _check_may_replace(target: Path) -> None:
    """Raise unless the folder is missing, is empty, or holds an earlier site and nothing else."""
    foreign = {path.name for path in target.iterdir()} if target.exists() else set()
    if ".nojekyll" in foreign:
        foreign -= CONTENTS
    if foreign:
        raise HarnessError(
            f"{target} would be replaced, but holds {min(foreign)}, which is no part of the site. "
            "Name another folder with --out."
        )
