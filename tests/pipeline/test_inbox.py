"""A team's way in: its zip in the inbox, the nightly, and the reply."""

import os
import re
from pathlib import Path

import pytest

from harness.pipeline import inbox
from harness.pipeline.redacting import redacted
from harness.pipeline.replies import answer_entries
from harness.pipeline.scheduling import Outcome
from harness.store.workspace import Workspace
from harness.store.writing import open_store
from tests.helpers import PROCESS, add_own_set, images_in, mean_nss, write_model
from tests.pipeline.zips import PYTHON_MODEL, packed, zip_of

NIGHTLY = ("nightly", "--model", "theirs", *PROCESS)


def folder_of(cli, team="Lab"):
    folder = cli.home / "inbox" / team
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def reply_to(path):
    (reply,) = path.parent.glob(f"*-{path.name}.reply.txt")
    return reply.read_text()


def is_kept(path):
    return any(map(os.path.lexists, path.parent.glob(f"*-{path.name}.kept")))


def take_and_answer(cli):
    """The nightly's work on the inbox, without any run."""
    outcome = Outcome()
    with open_store(cli.home) as store:
        inbox.take_in(store, outcome)
        answer_entries(store, outcome, only=["another"])
    return outcome


@pytest.mark.slow
def test_a_team_goes_from_a_new_model_to_a_published_row(bench, engine):
    upload = folder_of(bench, "Vision lab") / "first.zip"
    bench("new", "my-model")
    bench("pack", "my-model", "--out", upload)
    events = bench.rows("nightly", "--model", "my-model")
    assert {"registered", "reply"} <= {row["event"] for row in events}
    assert bench.ranked() == {}

    bench("publish", "my-model")
    bench("site")
    row = "SELECT DISTINCT team, rank, isolated FROM leaderboard WHERE model = 'my-model'"
    assert bench.sql(row) == [("Vision lab", 1, 1)]
    nss = f"{mean_nss(bench, 'my-model'):.3f}"
    page = (bench.home / "site/datasets/scenes.html").read_text()
    assert "my-model" in page
    assert nss in page
    reply = reply_to(upload)
    assert "Status: scored" in reply
    assert re.search(rf"scenes:held-out: would rank 1 of 1 .*\n(  .*\n)*  NSS +{nss} ±", reply)
    assert "Quota left: 4 of 5" in reply
    assert len(list(upload.parent.iterdir())) == 1
    assert "up to date" in bench("nightly", "--model", "my-model").err


@pytest.mark.slow
def test_a_reply_ranks_among_listed_models_and_withholds_what_the_site_does(bench):
    add_own_set(bench, Path(), "few", "natural", seed=3, images=4)
    bench("submit", write_model("public"), *PROCESS, "--dataset", "scenes")
    bench("register", write_model("secret"), "--team", "Rivals")
    bench("submit", "secret", *PROCESS, "--dataset", "scenes")
    predict = "return 255 - image[..., 0]"
    upload = packed(folder_of(bench) / "a.zip", predict=predict, manifest="trained_on = ['charts']")
    bench(*NIGHTLY)
    reply = reply_to(upload)
    assert "scenes:held-out: would rank 2 of 2" in reply
    assert "charts:held-out: no rank (not isolated, trained on this part)" in reply
    assert re.search(r"few:held-out: withheld.*\n\n", reply)
    assert "secret" not in reply
    assert "Rivals" not in reply


@pytest.mark.slow
def test_a_postponed_entry_is_answered_again_once_it_has_run(bench):
    (bench.home / "benchmark.toml").write_text("daily_quota = 1")
    packed(folder_of(bench) / "first.zip")
    bench(*NIGHTLY)
    bench("publish", "theirs")
    upload = packed(folder_of(bench) / "second.zip", predict="return image[..., 1]")
    bench(*NIGHTLY)
    reply = reply_to(upload)
    assert "Status: postponed" in reply
    assert "Quota left: 0 of 1" in reply
    assert "scenes:open: rank 1 of 1" in reply
    assert "scenes:held-out" not in reply  # That row is still the first version's.
    assert "reply" not in {row["event"] for row in bench.rows(*NIGHTLY)}

    bench.sql("UPDATE quota_uses SET used_at = datetime(used_at, '-25 hours')")
    bench("backup", "copy")
    assert list(Path("copy/private/inbox").iterdir())
    bench(*NIGHTLY)
    assert "scenes:held-out: rank 1 of 1" in reply_to(upload)


@pytest.mark.slow
def test_a_failure_shows_the_log_of_an_open_part_only(bench, tmp_path):
    fail = """
        names = sorted(os.listdir(sys.argv[1]))
        if len(names) > {}:
            raise ValueError(f"I saw {{names}} in {{sys.argv[1]}}")
        return image[..., 0]
    """
    everywhere = packed(folder_of(bench) / "a.zip", predict=fail.format(0))
    held_out = packed(folder_of(bench) / "b.zip", "spy", predict=fail.format(2))
    assert "Failed: theirs" in bench.error(*NIGHTLY, "--model", "spy")
    assert "I saw" in reply_to(everywhere)
    assert "Status: failed" in reply_to(held_out)
    assert "I saw" not in reply_to(held_out)
    secrets = images_in(bench, "scenes", "held-out") | images_in(bench, "charts", "held-out")
    secrets |= {str(tmp_path), os.environ["HARNESS_CACHE"]}
    for upload in (everywhere, held_out):
        assert not [secret for secret in secrets if secret in reply_to(upload)]
        assert is_kept(upload)


def test_bad_entries_are_kept_and_stop_nothing(bench, tmp_path):
    folder = folder_of(bench)
    elsewhere = packed(tmp_path / "elsewhere.zip", "stolen")
    (folder / "link.zip").symlink_to(elsewhere)
    (folder / "hard.zip").hardlink_to(elsewhere)
    os.mkfifo(folder / "pipe.zip")
    (folder / "folder.zip").mkdir()
    zip_of(PYTHON_MODEL | {"model/submission.toml": "name = 1"}, folder / "manifest.zip")
    packed(folder / "good.zip")
    outcome = take_and_answer(bench)
    assert not outcome.failures
    assert bench.sql("SELECT model, team FROM listings") == [("theirs", "Lab")]
    for name in ("link.zip", "hard.zip", "pipe.zip", "folder.zip"):
        assert "Upload the zip itself" in reply_to(folder / name)
        assert is_kept(folder / name)
    assert "\nmodel/submission.toml: name:" in reply_to(folder / "manifest.zip")
    assert take_and_answer(bench).is_empty


def test_an_upload_that_is_under_way_is_left_alone(bench, monkeypatch):
    upload = packed(folder_of(bench) / "a.zip")
    for name in (".a.zip", "a.zip.part"):
        upload.with_name(name).write_bytes(upload.read_bytes())
    upload.write_bytes(upload.read_bytes()[:-30])
    before = set(upload.parent.iterdir())
    assert [event for event, _, _ in take_and_answer(bench).inbox] == ["incomplete"]
    assert set(upload.parent.iterdir()) == before
    monkeypatch.setattr(inbox, "UPLOAD_PAUSE_S", 0)
    take_and_answer(bench)
    assert "cut short" in reply_to(upload)
    assert not bench.sql("SELECT * FROM listings")


def test_a_team_is_its_folder_and_learns_nothing_of_another(bench):
    (bench.home / "benchmark.toml").write_text("models_per_team = 1")
    first = packed(folder_of(bench, "First lab") / "1.zip")
    packed(first.with_name("2.zip"), predict="return image[..., 1]")
    extra = packed(first.with_name("3.zip"), "extra")
    rival = packed(folder_of(bench, "Second lab") / "a.zip")
    take_and_answer(bench)
    assert bench.sql("SELECT model, team FROM listings") == [("theirs", "First lab")]
    assert "Status: replaced" in reply_to(first)
    assert "may have 1 models" in reply_to(extra)
    assert "is taken" in reply_to(rival)
    assert "First lab" not in reply_to(rival)


def test_a_folder_that_others_could_fill_is_passed_over(bench, tmp_path):
    packed(folder_of(bench, "open") / "a.zip").parent.chmod(0o777)
    packed(tmp_path / "elsewhere/b.zip", "linked")
    (bench.home / "inbox/linked").symlink_to(tmp_path / "elsewhere")
    packed(folder_of(bench, "shared") / "c.zip", "good").parent.chmod(0o2770)
    failures = dict(take_and_answer(bench).failures)
    assert "could pose as a team" in failures["inbox/open"]
    assert "is a link" in failures["inbox/linked"]
    assert bench.sql("SELECT model FROM listings") == [("good",)]
    assert folder_of(bench, "shared").stat().st_mode & 0o7777 == 0o2770


def test_a_reply_is_not_written_through_a_link(bench, tmp_path):
    folder = folder_of(bench)
    packed(folder / "1.zip")
    take_and_answer(bench)
    (kept,) = folder.iterdir()
    (tmp_path / "precious").write_text("mine")
    kept.with_suffix(".reply.txt").symlink_to(tmp_path / "precious")
    packed(folder / "2.zip", predict="return image[..., 1]")
    take_and_answer(bench)
    assert (tmp_path / "precious").read_text() == "mine"
    assert "Status: replaced" in reply_to(folder / "1.zip")


def test_paths_and_passwords_are_taken_out():
    message = "See '/srv/my bench/runs/7/log.txt', /model/model.py and http://me:secret@index/a."
    expected = "See '…/log.txt', /model/model.py and http://index/a."
    assert redacted(message, Workspace(Path("/srv/my bench"))) == expected
