"""Ranks, comparisons and deltas, held to scipy on the `scores` view."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from harness.stats.deltas import domain_deltas
from harness.stats.significance import holm
from harness.stats.summary import Summary, summarise
from tests.helpers import PROCESS, Cli, add_own_set, write_maps


def noisy(red, seed, amount):
    return red + np.random.default_rng([seed, int(red.sum())]).random(red.shape) * amount


MODELS = {
    "sharp": lambda red: red**2,
    "twin": lambda red: noisy(red**2, 1, 1),
    "noisy": lambda red: noisy(red, 2, 300),
    "upside-down": lambda red: red[::-1],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    root = tmp_path_factory.mktemp("results")
    cli = Cli(root / "workspace")
    add_own_set(cli, root, "scenes", "natural", "--task", "looking", seed=1, images=24)
    add_own_set(cli, root, "charts", "visualization", "--viewing-s", 7, seed=2, ppd=5, images=16)
    for name, make in MODELS.items():
        cli("submit", name, "--maps", write_maps(cli, root / name, make))
    return cli


@pytest.fixture
def changing(cli, results):
    shutil.copytree(results.home, cli.home)
    return cli


def per_image(cli, model, dataset, metric, protocol="mit"):
    query = """SELECT value FROM scores WHERE model = ? AND dataset = ? AND metric = ?
               AND protocol = ? AND part = 'held-out' ORDER BY image"""
    return np.array(cli.sql(query, model, dataset, metric, protocol)).ravel()


def order(rows, dataset="scenes"):
    return list({r["model"]: r["rank"] for r in rows if r["dataset"] == dataset}.items())


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_rows_summarise_the_scores_view(results, protocol):
    rows = results.rows("leaderboard", "--protocol", protocol)
    assert {row["model"] for row in rows} == {*MODELS, "chance", "centre-prior", "humans"}
    assert f"{protocol} protocol" in results("leaderboard", "--protocol", protocol).out
    for row in rows:
        values = per_image(results, row["model"], row["dataset"], row["metric"], protocol)
        assert float(row["mean"]) == pytest.approx(values.mean())
        assert float(row["sem"]) == pytest.approx(stats.sem(values), abs=1e-12)


def test_intervals_are_seeded_and_cover_the_mean():
    random = np.random.default_rng(0)
    summaries = [summarise(random.normal(size=60)) for _ in range(300)]
    assert np.mean([s.ci_low < 0 < s.ci_high for s in summaries]) == pytest.approx(0.95, abs=0.03)
    assert summarise([1, 2, 4, np.nan]) == summarise([1, 2, 4])


def test_ranks_follow_the_metric_and_show_ties(changing):
    changing("submit", "copy", "--maps", write_maps(changing, Path("copy"), MODELS["noisy"]))
    rows = changing.rows("leaderboard", "--dataset", "scenes", "--sort", "kl")
    kl = [float(row["mean"]) for row in rows if row["metric"] == "kl"]
    assert kl == sorted(kl)
    ranked = [row for row in rows if row["metric"] == "kl" and row["rank"]]
    assert {row["tied_with_above"] for row in ranked} == {"0", "1"}
    view = "SELECT model, rank FROM leaderboard WHERE dataset = 'scenes' AND metric = 'kl' AND rank"
    assert {(row["model"], int(row["rank"])) for row in ranked} == set(changing.sql(view))
    assert dict(order(rows))["copy"] == dict(order(rows))["noisy"]


def test_a_missing_score_never_sorts_first(changing):
    maps = write_maps(changing, Path("maps"), lambda red: np.log((256 - red) / (256 - red).sum()))
    changing("submit", "poor", "--maps", maps, "--output", "log-density")
    models = [one for one in order(changing.rows("leaderboard", "--sort", "ig")) if one[1] != ""]
    assert models == [("poor", "1")]
    assert {name for name, _ in order(changing.rows("leaderboard", "--sort", "ig"))[-4:]} == {
        *MODELS
    }


def test_marks_show_in_every_table(changing):
    maps = write_maps(changing, Path("maps"), lambda red: red**3)
    changing("submit", "cheat", "--maps", maps, "--trained-on", "scenes")
    changing("submit", "center", *PROCESS)
    assert order(changing.rows("leaderboard"))[-1] == ("cheat", "")
    assert dict(order(changing.rows("leaderboard"), "charts"))["cheat"] != ""
    for command in (["leaderboard"], ["leaderboard", "deltas"], ["compare", "cheat", "center"]):
        for style in ("table", "csv", "json", "markdown", "latex"):
            out = changing(*command, "--format", style).out
            for mark in ("not isolated", "precomputed", "trained on this part"):
                assert mark in out, (command, style)


def test_compare_is_a_paired_test(results):
    rows = results.rows("compare", "sharp", "upside-down", "--dataset", "scenes")
    assert len(rows) == 8
    for row in rows:
        pair = [per_image(results, m, "scenes", row["metric"]) for m in ("sharp", "upside-down")]
        assert float(row["p"]) == pytest.approx(stats.ttest_rel(*pair).pvalue)
        assert float(row["difference"]) == pytest.approx(pair[0].mean() - pair[1].mean())
    assert {row["better"] for row in rows if row["metric"] in ("nss", "kl")} == {"sharp"}
    assert "These have: centre-prior" in results.error("compare", "sharp", "nobody")


@pytest.mark.parametrize("protocol", ["mit", "tuebingen"])
def test_deltas_agree_with_scipy(results, protocol):
    query = f"SELECT * FROM deltas WHERE protocol = '{protocol}' AND origin != 'reference'"
    rows = json.loads(results("query", query, "--format", "json").out)
    assert len(rows) == len(MODELS) * {"mit": 8, "tuebingen": 6}[protocol]

    def scores(model, metric):
        cell_deg = (32 / 8, 32 / 5) if metric == "emd" else (1, 1)
        sets = zip(("scenes", "charts"), cell_deg, strict=True)
        return [per_image(results, model, name, metric, protocol) * unit for name, unit in sets]

    for row in rows:
        natural, visual = scores(row["model"], row["metric"])
        gain = (visual.mean() - natural.mean()) * (-1 if row["metric"] in ("kl", "emd") else 1)
        assert row["natural_mean"] == pytest.approx(natural.mean())
        assert row["visualization_sem"] == pytest.approx(stats.sem(visual))
        assert row["p"] == pytest.approx(stats.ttest_ind(natural, visual, equal_var=False).pvalue)
        assert row["glass_delta"] == pytest.approx(gain / natural.std(ddof=1))
        assert row["glass_low"] < row["glass_delta"] < row["glass_high"]
        if row["percent"] is not None:
            assert row["percent"] == pytest.approx(100 * gain / abs(natural.mean()))
        if row["natural_share"] is not None:
            prior, humans = (scores(m, row["metric"])[0].mean() for m in ("centre-prior", "humans"))
            assert row["natural_share"] == pytest.approx(
                (natural.mean() - prior) / (humans - prior)
            )
    assert any(row["percent"] and row["natural_share"] for row in rows)
    rows.sort(key=lambda row: row["p"])
    steps = [row["p"] * (len(rows) - place) for place, row in enumerate(rows)]
    assert [r["p_holm"] for r in rows] == pytest.approx(np.maximum.accumulate(steps).clip(max=1))


def test_the_order_of_models_is_compared_by_kendalls_tau(results):
    rows = [r for r in results.rows("leaderboard", "deltas") if r["model"] in MODELS]
    for metric in {row["metric"] for row in rows}:
        own = [row for row in rows if row["metric"] == metric]
        means = ([float(r[f"{side}_mean"]) for r in own] for side in ("natural", "visualization"))
        assert float(own[0]["kendall_tau"]) == pytest.approx(stats.kendalltau(*means).statistic)
    table = " ".join(results("leaderboard", "deltas").out.split())
    assert "looking" in table
    assert "7 s each" in table


def test_what_would_mislead_is_withheld():
    def scores(model, prior, humans):
        means = {"m": model, "centre-prior": prior, "humans": humans}
        return {(name, "nss"): Summary(mean, 0.05, 0, 0, 50) for name, mean in means.items()}

    delta = domain_deltas(scores(0.02, 1, 1.05), scores(2, 1, 3), {"nss": True})[0]
    assert np.isnan([delta.percent, delta.natural_share, delta.share_delta]).all()
    assert delta.visualization_share == 0.5
    assert holm([0.01, np.nan, 0.04, 0.03]) == pytest.approx(
        [0.03, np.nan, 0.06, 0.06], nan_ok=True
    )


def test_kinds_of_data_are_never_compared(changing):
    add_own_set(changing, Path(), "mouse", "natural", "--kind", "mouse", seed=3)
    changing("submit", "center", *PROCESS)
    assert changing.sql("SELECT DISTINCT natural_dataset FROM deltas") == [("scenes",)]
    assert "mouse (mouse, not gaze)" in changing("leaderboard").out
