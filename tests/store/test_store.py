"""The database migrates safely, and researchers can query and export it."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from harness.store.database import MIGRATIONS, Database
from harness.store.migrating import migrate
from harness.store.schema import metadata
from harness.support import resources
from harness.support.errors import HarnessError
from tests.helpers import PROCESS

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op
revision, down_revision = "9999", "{newest}"
def upgrade():
    with op.batch_alter_table("evaluations", recreate="always") as table:
        table.add_column(sa.Column("remark", sa.Text))
    {then}
"""


def migrate_further(cli, then=""):
    """Run one more migration, which creates a table again and then runs the code in `then`."""
    database = Database(cli.home / "results.sqlite")
    folder = shutil.copytree(MIGRATIONS, Path("migrations"), dirs_exist_ok=True)
    script = NEXT_MIGRATION.format(newest=database.revision(), then=then)
    (folder / "versions/9999_next.py").write_text(script)
    migrate(database, folder, cli.home)


def test_the_migrations_make_the_tables_that_the_code_uses(bench):
    with Database(bench.home / "results.sqlite").read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
    assert bench.sql("PRAGMA journal_mode") == [("wal",)]
    columns = [row[1] for row in bench.sql("PRAGMA table_info(scores)")]
    assert " ".join(columns) == "model dataset part domain protocol image metric value"


def test_a_migration_keeps_every_row_and_a_backup(bench):
    bench("submit", "center", *PROCESS)
    before = bench.sql("SELECT * FROM scores")
    with pytest.raises(ZeroDivisionError):
        migrate_further(bench, then="1 / 0")
    assert bench.sql("SELECT * FROM scores") == before
    migrate_further(bench)
    assert bench.sql("SELECT * FROM scores") == before
    with closing(sqlite3.connect(next(bench.home.glob("*.backup")))) as backup:
        assert backup.execute("SELECT * FROM scores").fetchall() == before
    assert "from a newer harness" in bench.error("leaderboard")


def test_a_migration_that_orphans_rows_is_undone(bench):
    with pytest.raises(HarnessError, match="orphan"):
        migrate_further(bench, then="op.execute('DELETE FROM datasets')")
    assert len(bench.rows("dataset", "list")) == 4


def test_the_database_may_lie_outside_the_workspace(cli, small_workspace, monkeypatch):
    shutil.copytree(small_workspace, cli.home)
    monkeypatch.setenv("HARNESS_DATABASE", str((cli.home / "results.sqlite").rename("local.db")))
    cli("submit", "center", *PROCESS)
    assert "center" in cli("leaderboard").out
    assert not (cli.home / "results.sqlite").exists()


@pytest.mark.parametrize(
    "sql",
    [
        *("DELETE FROM datasets", "DROP VIEW scores", "PRAGMA journal_mode = DELETE"),
        *("ATTACH 'other.db' AS other", "VACUUM INTO 'other.db'", "SELECT 1; DELETE FROM parts"),
    ],
)
def test_queries_only_read(bench, sql):
    assert "The query failed" in bench.error("query", sql)
    assert len(bench.rows("dataset", "list")) == 4
    assert not Path("other.db").exists()


@pytest.mark.slow
def test_the_example_queries_run_on_the_database_and_on_its_export(cli):
    for part in ("held-out", "open"):
        cli("submit", "center", *PROCESS, "--part", part)
    cli("export", "public.sqlite")
    queries = sorted((resources.DB / "queries").glob("*.sql"))
    assert queries
    with closing(sqlite3.connect("public.sqlite")) as export:
        for path in queries:
            rows = cli.rows("query", "\n" + path.read_text())
            assert len(pd.read_sql(path.read_text(), export)) == len(rows), path.name
            # The demo sets have no categories, so test_overall.py checks that query's answer.
            assert rows or path.stem == "hardest_categories", path.name
        assert export.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_an_export_replaces_only_an_export(bench):
    bench("export", "public.sqlite")
    bench("export", "public.sqlite")
    assert "not an earlier export" in bench.error("export", bench.home / "results.sqlite")


def test_a_backup_restores_the_benchmark_elsewhere(bench):
    bench("submit", "center", *PROCESS)
    before = bench.rows("leaderboard")
    with closing(sqlite3.connect(bench.home / "results.sqlite")) as db:
        db.execute("VACUUM INTO 'copy.sqlite'")
    shutil.copytree(bench.home, "restored", ignore=shutil.ignore_patterns("results.sqlite*"))
    shutil.rmtree(bench.home)
    Path("copy.sqlite").rename("restored/results.sqlite")
    bench.home = Path("restored")
    assert "stored result" in bench("submit", "center", *PROCESS).err
    assert bench.rows("leaderboard") == before
    assert bench.sql("PRAGMA journal_mode") == [("wal",)]
