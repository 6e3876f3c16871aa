"""The ranking across data sets, and the export's tables that go with it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from tests.helpers import PROCESS, SHAPE, Cli, add_own_set, add_study, write_maps, write_study

QUERIES = Path(__file__).parents[2] / "db" / "queries"


@pytest.fixture(scope="module")
def ranked(tmp_path_factory):
    """Three sets and a derived one, two models on all of them, and two that lack one."""
    root = tmp_path_factory.mktemp("overall")
    cli = Cli(root / "workspace")
    _, table = write_study(root / "scenes", seed=1)
    header, *lines = table.read_text().splitlines()
    table.write_text("\n".join([f"{header},category", *(f"{line},park" for line in lines)]))
    add_study(cli, "scenes", root / "scenes", "--held-out", 0.75, "--columns", "index=@row")
    add_own_set(cli, root, "more-scenes", "natural", seed=3)
    add_own_set(cli, root, "charts", "visualization", seed=2)
    cli("dataset", "derive", "late", "--of", "scenes", "--skip-first", 4)
    cli("submit", "center", *PROCESS)
    maps = write_maps(cli, root / "maps", lambda image: image)
    cli("submit", "good", "--maps", maps)
    cli("submit", "choosy", "--maps", maps, "--dataset", "scenes", "--dataset", "charts")
    cli("submit", "trained", "--maps", maps, "--trained-on", "charts")
    cli("export", root / "public.sqlite")
    return cli


def exported(cli, query):
    with closing(sqlite3.connect(cli.home.parent / "public.sqlite")) as db:
        return db.execute(query).fetchall()


@pytest.mark.parametrize("metric", ["nss", "kl"])
def test_the_share_is_the_mean_over_the_sets_that_are_not_derived(ranked, metric):
    def share(dataset):
        query = """SELECT model, mean, sem FROM leaderboard
                   WHERE dataset = ? AND metric = ? AND protocol = 'mit'"""
        rows = {model: figures for model, *figures in ranked.sql(query, dataset, metric)}
        random = np.random.default_rng(0)
        model, prior, humans = (
            np.append(rows[name][0], random.normal(*rows[name], 50_000))
            for name in ("good", "centre-prior", "humans")
        )
        return (model - prior) / (humans - prior)

    rows = ranked.rows("leaderboard", "overall", "--sort", metric, "--model", "good")
    sets = {
        "all": ["scenes", "more-scenes", "charts"],
        "natural": ["scenes", "more-scenes"],
        "visualization": ["charts"],
    }
    assert {row["domain"] for row in rows} == set(sets)
    for row in rows:
        shares = [share(name) for name in sets[row["domain"]]]
        assert int(row["datasets"]) == len(shares)
        assert float(row["share"]) == pytest.approx(np.mean([one[0] for one in shares]))
        # The interval is a first-order one, so it agrees only roughly with that of the draws.
        spreads = [np.ptp(np.percentile(one, [16, 84])) / 2 for one in shares]
        margin = 1.96 * np.hypot.reduce(spreads) / len(shares)
        assert float(row["ci_high"]) - float(row["share"]) == pytest.approx(margin, rel=0.15)


def test_a_model_is_ranked_only_where_it_has_every_set(ranked):
    rows = ranked.rows("leaderboard", "overall")
    ranks = {(row["model"], row["domain"]): row["rank"] for row in rows if row["rank"]}
    assert ranks == {
        ("good", "all"): "1", ("center", "all"): "2",
        ("good", "natural"): "1", ("trained", "natural"): "1", ("center", "natural"): "3",
        ("good", "visualization"): "1", ("choosy", "visualization"): "1",
        ("center", "visualization"): "3",
    }  # fmt: skip
    shares = {row["model"]: row["share"] for row in rows if row["domain"] == "all"}
    assert [shares[name] for name in ("humans", "centre-prior", "choosy")] == ["1.0", "0.0", ""]
    assert "lacks 1 of the sets" in ranked("leaderboard", "overall").out


def test_the_export_describes_open_images_and_runs(ranked):
    images = exported(
        ranked,
        "SELECT part, category, height, width, fixations, observers FROM images "
        "WHERE dataset = 'scenes'",
    )
    assert images == [("open", "park", *SHAPE, 32, 4)] * 2
    runs = exported(
        ranked, "SELECT device, seconds / seconds_per_image FROM runs WHERE model = 'center'"
    )
    assert runs == [("cpu", pytest.approx(6))] * 4


def test_the_example_queries_answer_on_the_export(ranked):
    def answer(name):
        return exported(ranked, (QUERIES / f"{name}.sql").read_text())

    assert [row[:2] for row in answer("best_for_its_cost")] == [("center", "cpu")]
    assert [row[3] for row in answer("records_over_time") if row[0] == "more-scenes"] == [
        "center",
        "good",
    ]
    assert ("scenes", "held-out", "park") in [row[:3] for row in answer("hardest_categories")]
