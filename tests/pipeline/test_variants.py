"""Variants of a model: `--name` and `--set`."""

from pathlib import Path

import pytest

from tests.helpers import PROCESS, mean_nss, write_model

SCENES = ("--dataset", "scenes", *PROCESS)


def test_a_second_checkpoint_and_other_parameters_stand_beside_the_first(bench):
    bench("submit", write_model("mine"), *SCENES)
    bench("submit", write_model("mine", "return 255 - image[..., 0]"), *SCENES, "--name", "second")
    assert mean_nss(bench, "second") == pytest.approx(-mean_nss(bench, "mine"))

    bench("submit", "center", *SCENES)
    out = bench("submit", "center", *SCENES, "--set", "sigma=0.1").out
    assert "Centre Gaussian, sigma=0.1 [center-sigma-0.1]" in out
    assert set(bench.ranked()) == {"mine", "second", "center", "center-sigma-0.1"}
    assert mean_nss(bench, "center") != mean_nss(bench, "center-sigma-0.1")
    assert "unchanged" in bench("submit", "center", *SCENES, "--set", "sigma = 0.10").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--set", "sigma"], "takes KEY=VALUE"),
        (["--set", "ppd=3"], "'ppd' cannot name a parameter"),
        (["--set", "flag=False"], "is not TOML"),
        (["--set", "sigma=.5"], "is not TOML"),
        (["--set", "sizes=[1,"], "is not TOML"),
        (["--set", "day=2020-01-01"], "parameters.day"),
        (["--set", "sigma=1", "--name", "center"], "belongs to a built-in row"),
        (["--name", "humans"], "belongs to a built-in row"),
        (["--name", "../up"], "lower-case letters"),
        (["--set", "sigmas=1"], "unexpected keyword argument 'sigmas'"),
    ],
)
def test_a_mistaken_variant_is_refused(bench, options, message):
    assert message in bench.error("submit", "center", *SCENES, *options)
    assert not bench.ranked()


def test_a_teams_variants_are_its_own_and_use_its_quota(bench):
    Path(bench.home, "benchmark.toml").write_text("daily_quota = 2")
    bench("register", write_model("theirs"), "--team", "red")
    bench("register", write_model("rival"), "--team", "blue")
    for name in ("one", "two"):
        bench("submit", "theirs", *SCENES, "--name", name)
    assert "red has used its quota" in bench.error("submit", "theirs", *SCENES, "--name", "three")
    assert not bench.ranked()
    bench("publish", "one")
    assert bench.sql("SELECT DISTINCT team FROM leaderboard WHERE model = 'one'") == [("red",)]

    for model, name in (("rival", "one"), ("center", "one"), ("theirs", "rival")):
        assert "belongs to the team" in bench.error("submit", model, *SCENES, "--name", name)
    assert "has registered" in bench.error(
        "submit", "theirs", *SCENES, "--name", "theirs", "--set", "a=1"
    )
    assert "Submit theirs with --name one" in bench.error("submit", "one")
    assert "neither built in nor registered" in bench.error("nightly", "--model", "one")
