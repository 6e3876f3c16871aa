"""A workspace that a released version of the harness wrote opens without losing anything.

`tests/released/0.1.0.tar.gz` was written by the harness at commit d8ebef7.
"""

import csv
import json
import shutil
import sqlite3
import tarfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from tests.helpers import (
    PROCESS,
    Cli,
    copy_database,
    mean_nss,
    problems,
    readable_by_others,
    stored_files,
)

pytestmark = pytest.mark.slow

RELEASED = Path(__file__).parents[1] / "released"


def unpack(archive, folder="."):
    with tarfile.open(archive) as file:
        file.extractall(folder, filter="tar")


@pytest.fixture
def released(cli, monkeypatch):
    """Return the workspace of version 0.1.0, in which the nightly runs no built-in model."""
    unpack(RELEASED / "0.1.0.tar.gz")
    monkeypatch.setattr("harness.pipeline.nightly.built_in_names", list)
    return cli


def test_every_row_and_file_survives_the_migration(released):
    before = stored_files(released.home)
    assert problems(released) == []
    assert stored_files(released.home) == before
    assert list(readable_by_others(released.home)) == []
    for view, rows in json.loads(Path("views.json").read_text()).items():
        for row in rows:
            if row.get("dataset") == "leaked" and "rank" in row:
                row["rank"] = None
        found = released.sql(f"SELECT {', '.join(rows[0])} FROM {view}")
        assert Counter(found) == Counter(tuple(row.values()) for row in rows), view
    assert released.sql("SELECT DISTINCT outdated FROM leaderboard") == [(1,)]
    assert released.sql("SELECT DISTINCT dataset FROM leaderboard WHERE was_open") == [("leaked",)]


def test_the_migration_gives_percentages_the_intervals_that_new_deltas_get(released):
    released("leaderboard")
    query = """SELECT percent_low, percent_high FROM deltas WHERE percent IS NOT NULL
               ORDER BY natural_dataset, visualization_dataset, part, protocol, model, metric"""
    migrated = released.sql(query)
    released.sql("UPDATE delta_pairs SET fingerprint = ''")
    released("leaderboard", "deltas")
    assert len(migrated) > 50
    assert migrated == [pytest.approx(bounds) for bounds in released.sql(query)]


def test_the_nightly_scores_every_row_again_to_the_same_values(released):
    query = """SELECT model, dataset, part, protocol, image, metric, value FROM scores
               WHERE model NOT IN ('humans', 'centre-prior') ORDER BY 1, 2, 3, 4, 5, 6"""
    before = released.sql(query)
    released("nightly", *PROCESS)
    assert released.sql("SELECT DISTINCT outdated FROM leaderboard") == [(0,)]
    after = released.sql(query)
    assert [row[:-1] for row in after] == [row[:-1] for row in before]
    assert [row[-1] for row in after] == pytest.approx([row[-1] for row in before], abs=1e-6)
    assert "of 6 runs" in released("prune", "--older-than-days", 0).err
    assert problems(released) == []


def test_a_released_set_keeps_its_options_and_its_maps(released):
    released("leaderboard")
    before = mean_nss(released, "handed-in")
    rows = released.rows("dataset", "add", "scenes", "--ppd", 5)
    assert [(row["images"], row["sigma_px"]) for row in rows] == [("11", "3.0"), ("3", "3.0")]
    assert mean_nss(released, "handed-in") == before


def test_a_releases_means_count_as_published_and_its_small_intervals_are_withheld(released):
    released("leaderboard")
    assert list(released.home.glob("private/history/published/*.json"))
    released("export", "public.sqlite")
    with closing(sqlite3.connect("public.sqlite")) as db:
        query = "SELECT part, count(ci_low) > 0 FROM leaderboard GROUP BY part"
        assert db.execute(query).fetchall() == [("held-out", 0), ("open", 1)]


def test_a_released_workspace_whose_database_lies_elsewhere(released, monkeypatch):
    (released.home / "results.sqlite").rename("local.sqlite")
    before = stored_files(released.home)
    assert "missing or empty" in released.error("prune")
    monkeypatch.setenv("HARNESS_DATABASE", "local.sqlite")
    other = Cli(Path("other"))
    assert "belongs to another workspace" in other.error("submit", "center", *PROCESS)
    released("leaderboard")
    monkeypatch.delenv("HARNESS_DATABASE")
    assert "handed-in" in released("leaderboard").out
    assert stored_files(released.home) == before


def test_the_copy_from_before_the_migration_can_be_put_back(released):
    released("nightly", *PROCESS)
    copy_database(released.home / "results.0001.backup", released.home / "results.sqlite")
    assert "handed-in" in released("leaderboard").out
    assert "older than" in released.error("prune")


def test_a_released_workspace_that_lacks_files_still_opens(released):
    shutil.rmtree(next(released.home.glob("stimuli/*/i2-*")).parent)
    shutil.rmtree(released.home / "runs/3")
    assert "handed-in" in released("leaderboard").out
    assert len(problems(released)) == 2


def test_the_sample_beside_the_checkout_opens_whole(cli, shared):
    unpack(shared / "released/0.1.0/workspace.tar.gz")
    assert problems(cli) == []
    for path in shared.glob("released/0.1.0/views/*.csv"):
        header, *rows = csv.reader(path.read_text().splitlines())
        found = cli.rows("query", f"SELECT {', '.join(header)} FROM {path.stem}")
        assert sorted(list(row.values()) for row in found) == sorted(rows), path.name
