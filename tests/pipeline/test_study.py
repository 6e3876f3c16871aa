"""`harness study`: its pairs of sets, their viewing times, and the paper's findings."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from harness.stats.deltas import domain_deltas
from harness.stats.findings import PAPER_MODELS, check_findings
from harness.stats.significance import overlap_of
from harness.stats.summary import Summary
from tests.helpers import PROCESS, add_own_set, mean_nss, write_maps, write_model, write_study


def add_timed_charts(cli, name, seed):
    """Charts without a fixed viewing time. Each viewer's first six fixations, within 3 s, are on
    the bright spot, and the last two anywhere."""
    images, table = write_study(Path(name), seed)
    header, *lines = table.read_text().splitlines()
    timed = [f"{line},{500 * (row % 8)}" for row, line in enumerate(lines)]
    table.write_text("\n".join([f"{header},onset_ms", *timed]))
    files = ("--from", images, "--fixations", table, "--held-out", 0.75)
    cli("dataset", "add", name, *files, "--domain", "visualization", "--ppd", 8)


def pairs_of(rows):
    return {(row["natural_dataset"], row["visualization_dataset"]) for row in rows}


@pytest.mark.slow
def test_the_study_takes_every_fitting_set_and_matches_the_times(bench):
    add_timed_charts(bench, "timed", seed=3)
    add_own_set(bench, Path(), "mouse", "natural", "--kind", "mouse", seed=4)
    bench("dataset", "add", "scenes", "--viewing-s", 3, "--show-pictures")
    bench("dataset", "derive", "timed-3s", "--of", "timed", "--first-seconds", 1)
    bench("submit", "unasked", "--maps", write_maps(bench, Path("maps"), lambda image: image))
    study = ("study", "--models", f"center,{write_model('mine')}", *PROCESS)

    result = bench(*study)
    assert "mouse is left out" in result.err
    assert "charts cannot be cut to 3 s" in result.err
    assert "timed gives no examples" in result.err
    assert "Mean scores on every set" in result.out
    assert "unasked" not in result.out
    # The examples have four columns, and a row for each of the two open scenes but for no chart.
    width, height = Image.open("study/examples.png").size
    assert 2 < height / (width / 4 * 64 / 96) < 3
    assert np.asarray(Image.open("study/deltas.png")).std() > 10

    rows = bench.rows(*study)
    assert pairs_of(rows) == {("scenes", "charts"), ("scenes", "timed-3s-2")}
    assert {row["model"] for row in rows} == {"center", "mine", "centre-prior", "humans"}
    tested = [row for row in rows if row["p_holm"] and row["visualization_dataset"] == "charts"]
    smallest = min(tested, key=lambda row: float(row["p"]))
    assert float(smallest["p_holm"]) == pytest.approx(min(1, 2 * 8 * float(smallest["p"])))
    assert mean_nss(bench, "mine", "timed-3s-2") > mean_nss(bench, "mine", "timed") + 0.5
    times = "SELECT name, viewing_s FROM current_datasets WHERE parent = 'timed' ORDER BY name"
    assert bench.sql(times) == [("timed-3s", 1), ("timed-3s-2", 3)]

    rows = bench.rows(*study, "--no-match-time", "--visualization", "timed")
    assert pairs_of(rows) == {("scenes", "timed")}


def test_the_interval_of_a_percentage_covers_the_truth_95_times_in_100():
    random = np.random.default_rng(0)

    def summary(scores):
        return Summary(scores.mean(), scores.std(ddof=1) / len(scores) ** 0.5, 0, 0, len(scores))

    for correlation in (0, 0.9):
        covered = 0
        for _ in range(1000):
            first, second = random.multivariate_normal(
                [2, 3], [[1, correlation], [correlation, 1]], 100
            ).T
            key = ("m", "kl")
            overlaps = {key: overlap_of(first, second)} if correlation else {}
            sets = ({key: summary(first)}, {key: summary(second)})
            (delta,) = domain_deltas(*sets, {"kl": False}, overlaps)
            covered += delta.percent_low < -50 < delta.percent_high
        assert 930 < covered < 970


def test_the_papers_findings_are_checked_one_statement_at_a_time():
    # For Itti, BMS and eDN, these are the means on scenes and then on visualizations.
    losing = ((1, 2, 3), (0.9, 0.5, 0.6))
    means = dict.fromkeys(("nss", "auc_judd", "auc_borji"), losing) | {
        "emd": ((3, 2, 1), (3.1, 4, 5)),
        "sauc": ((1, 1, 1), (0, 0, 1)),
        "sim": ((1, 1, 1), (0, 0, 1)),
        "cc": ((1, 1, 1), (1, 0, 0)),
        "kl": ((2, 2, 2), (1, 2, 1.5)),
    }

    def verdicts(means, models=PAPER_MODELS):
        sets = [
            {
                (model, metric): Summary(mean, 0.01, 0, 0, 50)
                for metric, both in means.items()
                for model, mean in zip(models, both[side], strict=True)
            }
            for side in (0, 1)
        ]
        directions = {metric: metric not in ("kl", "emd") for metric in means}
        return check_findings(domain_deltas(*sets, directions))

    def failing(means):
        return {v.finding: v.true_statements for v in verdicts(means) if v[1] < v.statements}

    assert len(verdicts(means)) == 12
    assert not failing(means)
    assert failing(means | {"emd": ((3, 2, 1), (9, 2, 5))}) == {
        "All three are worse on visualizations in EMD": 2,
        "On those four metrics, Itti loses least": 3,
        "On those four, Itti is the best on visualizations": 3,
    }
    assert not verdicts(means, ("itti", "bms", "edn"))
