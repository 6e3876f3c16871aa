"""Sets that are scored by question, and models that are told the question."""

import csv
import json
from itertools import cycle
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import ttest_rel

import harness
from harness.stats.summary import scores_by_picture, summarise
from tests.helpers import PROCESS, SHAPE, add_study, images_in, mean_nss, problems, write_model

LEFT, RIGHT = "What is on the left?", '=1+1 "right"; $(id) <b>é</b>'
X_OF = {LEFT: 20, RIGHT: 70}
QUESTIONS = ("--dataset", "asked")
READER = """
import json, os
from pathlib import Path
import numpy as np

class Model:
    def __init__(self, device, assets, ppd):
        pass

    def predict(self, image, question):
        print("asked", json.dumps(question))
        x = np.indices(image.shape[:2])[1]
        return np.exp(-((x - {"": 45, **%r}[question]) ** 2) / 200)
"""


def write_questions(folder, question_of=lambda number, text: text):
    """Eight pictures, on which two groups of viewers answer two questions at two places."""
    random = np.random.default_rng(0)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    rows = [["image", "observer", "x", "y", "question", "condition"]]
    for number in range(8):
        pixels = random.integers(0, 255, (*SHAPE, 3), np.uint8)
        Image.fromarray(pixels).save(folder / "images" / f"c{number}.png")
        for condition, (text, x) in zip("AB", X_OF.items(), strict=True):
            for observer in range(3):
                for point in random.normal((x, 15 + 4 * number), 3, (6, 2)).round(2):
                    question = question_of(number, text)
                    rows.append(
                        [f"c{number}", f"{condition}{observer}", *point, question, condition]
                    )
    with (folder / "fixations.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return rows[1:]


@pytest.fixture
def asked(cli):
    """The set `study`, with six pictures held out, and `asked`, which is that by question."""
    cli.fixations = write_questions(Path("study"))
    assert add_study(cli, "study", "study", "--held-out", 0.75).code == 0
    cli("dataset", "derive", "asked", "--of", "study", "--by-question")
    return cli


def write_reader(source=READER % X_OF):
    folder = write_model("reader", manifest="reads_questions = true")
    (folder / "model.py").write_text(source)
    return folder


def scores_of(cli, model, metric, protocol="mit"):
    query = """SELECT image, value FROM scores WHERE model = ? AND metric = ? AND protocol = ?
               AND dataset = 'asked' AND part = 'held-out' ORDER BY image"""
    return dict(cli.sql(query, model, metric, protocol))


def points_of(cli, keep):
    return np.array([row[2:4] for row in cli.fixations if keep(row[0], row[4])])


def test_one_map_is_scored_against_each_question_and_other_pictures_only(asked):
    listing = "print(sorted(os.listdir(sys.argv[1]))); return image[..., 0]"
    asked("submit", write_model("plain", listing), *PROCESS, *QUESTIONS)
    assert asked.sql("SELECT dataset FROM predictions") == [("study",)]
    assert "questions.json" not in (asked.home / "runs/1/log.txt").read_text()

    held_out = images_in(asked, "study", "held-out")
    nss, sauc = scores_of(asked, "plain", "nss"), scores_of(asked, "plain", "sauc", "tuebingen")
    assert set(nss) == {f"{name}_q{number}" for name in held_out for number in (1, 2)}
    name = min(held_out)
    values = np.array(Image.open(f"study/images/{name}.png"))[..., 0]
    others = points_of(asked, lambda image, _: image in held_out - {name}).astype(int)
    negatives = values[others[:, 1], others[:, 0]]
    for number, question in enumerate(sorted(X_OF), 1):
        points = points_of(asked, lambda *item, own=(name, question): item == own)
        expected = harness.score_map(values, points, sigma_px=8, metrics=["nss"])["nss"]
        assert nss[f"{name}_q{number}"] == pytest.approx(expected)
        positives = values[points[:, 1].astype(int), points[:, 0].astype(int)][:, None]
        auc = (positives > negatives).mean() + (positives == negatives).mean() / 2
        assert sauc[f"{name}_q{number}"] == pytest.approx(auc)


def test_the_centre_prior_and_the_mean_density_leave_out_the_whole_picture():
    from harness.core.choices import Output, ProtocolName, Reference
    from harness.core.fixations import Fixations
    from harness.core.questions import split_by_question
    from harness.scoring.protocols import choose_metrics
    from harness.scoring.references import reference_intensity
    from harness.scoring.scorer import score_part
    from harness.scoring.truth import Part

    random = np.random.default_rng(0)
    details = {"question": np.array(list("aaabbbbb"))}
    pictures = [
        Fixations(name, (30, 40), *random.uniform(0, 30, (2, 8)), details) for name in "pqr"
    ]
    items = split_by_question(pictures)
    whole, split = Part(pictures, 3), Part(items, 3)
    prior = reference_intensity(Reference.CENTRE_PRIOR, whole, pictures[0])
    for item in items[:2]:
        assert np.array_equal(reference_intensity(Reference.CENTRE_PRIOR, split, item), prior)

    densities = {name: random.dirichlet(np.ones(1200)).reshape(30, 40) for name in "pqr"}

    class Maps:
        def read(self, image):
            return np.log(densities[image[0]])

        def label(self, image):
            return image

    metrics = choose_metrics(ProtocolName.TUEBINGEN, Output.LOG_DENSITY, ["sauc", "ig"])

    def scores(part):
        results = score_part(part, Maps(), metrics, Output.LOG_DENSITY)
        return {result.image: np.array(list(result.values.values())) for result in results}

    # Both metrics are means over fixations, so a picture's score is a weighted mean of its items'.
    of_items = scores(split)
    for name, expected in scores(whole).items():
        assert (3 * of_items[f"{name}_q1"] + 5 * of_items[f"{name}_q2"]) / 8 == pytest.approx(
            expected
        )


def test_intervals_and_tests_are_over_pictures(asked):
    for model, channel in (("red", 0), ("green", 1)):
        asked("submit", write_model(model, f"return image[..., {channel}]"), *PROCESS)
    red, green = (
        np.reshape(list(scores_of(asked, model, "nss").values()), (6, 2)).mean(axis=1)
        for model in ("red", "green")
    )
    rows = asked.rows("leaderboard", *QUESTIONS)
    (row,) = (row for row in rows if (row["model"], row["metric"]) == ("red", "nss"))
    assert int(row["images"]) == 6
    assert float(row["mean"]) == pytest.approx(red.mean(), abs=1e-5)
    assert float(row["sem"]) == pytest.approx(red.std(ddof=1) / 6**0.5, abs=1e-5)
    (test,) = (
        row for row in asked.rows("compare", "red", "green", *QUESTIONS) if row["metric"] == "nss"
    )
    assert float(test["p"]) == pytest.approx(ttest_rel(red, green).pvalue, abs=1e-5)
    assert "12 questions on 6 natural images" in asked("leaderboard", *QUESTIONS).out
    deltas = asked.rows("leaderboard", "deltas", "--dataset", "study", *QUESTIONS)
    assert {row["shared_images"] for row in deltas} == {"6"}


def test_unequal_numbers_of_questions_give_the_cluster_robust_error():
    values = np.array([1, 2, 6, 4, np.nan, 0, 5, np.nan])
    summary = summarise(scores_by_picture(values, list("zzzaabbc")))
    # The six scores have a mean of 3, from which the pictures' deviations sum to 0, 1 and -1.
    assert (summary.mean, summary.images) == (3, 3)
    assert summary.sem == pytest.approx((3 / 2 * 2) ** 0.5 / 6)


@pytest.mark.parametrize("runner", ["process", "docker"])
def test_a_model_that_declares_it_gets_each_question_as_text(asked, runner, request):
    if runner == "docker":
        request.getfixturevalue("engine")
    out = asked("submit", write_reader(), "--runner", runner).out
    assert asked.sql("SELECT dataset FROM predictions") == [("study",), ("asked",)]
    for run, expected in ((1, [""] * 6), (2, sorted(X_OF) * 6)):
        lines = (asked.home / f"runs/{run}/log.txt").read_text().splitlines()
        assert [json.loads(line[6:]) for line in lines if line.startswith("asked")] == expected
    assert mean_nss(asked, "reader", "asked") > 1.5 > 0 > mean_nss(asked, "reader", "study")
    assert out.count("told the question") == 1
    told = "SELECT DISTINCT model, dataset FROM leaderboard WHERE told_question"
    assert asked.sql(told) == [("reader", "asked")]
    assert "unchanged" in asked("submit", "reader", "--runner", runner).err
    assert not problems(asked)


def test_a_container_reads_its_questions_from_a_file(asked, engine):
    from harness.models.build.base_image import PYTHON_IMAGE

    folder = Path("boxed")
    folder.mkdir()
    script = """
import json, os
print(sorted(os.listdir("/input")))
for asked in json.load(open("/input/questions.json")):
    assert os.path.isfile("/input/" + asked["image"])
    row = bytes(255 * ((x < 48) == ("left" in asked["question"])) for x in range(96))
    open(f"/output/{asked['map']}.pgm", "wb").write(b"P5 96 64 255 " + row * 64)
"""
    command = json.dumps(["python", "-c", script])
    (folder / "submission.toml").write_text(
        f'name = "boxed"\nreads_questions = true\n[container]\nimage = "{PYTHON_IMAGE}"\n'
        f"command = {command}\n"
    )
    asked("submit", folder, *QUESTIONS)
    assert mean_nss(asked, "boxed", "asked") == pytest.approx(1, abs=1e-3)
    files = [f"{name}.png" for name in sorted(images_in(asked, "study", "held-out"))]
    assert str([*files, "questions.json"]) in (asked.home / "runs/2/log.txt").read_text()


def test_a_model_may_take_all_questions_on_a_picture_at_once(asked):
    source = """
class Model:
    thread_safe = True
    def __init__(self, device, assets, ppd):
        pass
    def predict_questions(self, image, questions):
        return [image[..., 0]]
"""
    message = asked.error("submit", write_reader(source), *PROCESS)
    assert "reader on asked:held-out failed" in message
    assert "There are 1 maps for 2 questions" in message


def test_a_new_wording_runs_only_the_model_that_reads_it(asked):
    asked("register", write_reader(READER % {**X_OF, "Left?": 70}), "--team", "readers")
    asked("publish", "reader")
    nightly = ("nightly", *PROCESS, "--model", "reader", "--model", "center")
    asked(*nightly)
    assert asked.ranked() == {"reader": {"study", "asked"}, "center": {"study", "asked"}}
    assert asked.sql("SELECT count(*) FROM quota_uses") == [(1,)]
    before = mean_nss(asked, "reader", "asked")

    asked("dataset", "add", "study", "--sigma", 5)
    assert mean_nss(asked, "reader", "asked") == before
    write_questions(Path("study"), lambda _, text: text.replace(LEFT, "Left?"))
    assert "reader on asked:held-out" in asked("dataset", "add", "study").err
    assert asked.ranked() == {"reader": {"study"}, "center": {"study", "asked"}}
    asked(*nightly)
    assert (
        asked.sql("SELECT model, dataset FROM predictions WHERE id > 6")
        == [("reader", "asked")] * 2
    )
    assert mean_nss(asked, "reader", "asked") < before - 0.5
    assert "up to date" in asked(*nightly).err


def test_moving_fixations_to_another_question_changes_the_scores(asked):
    asked("submit", write_reader(), *PROCESS)
    write_questions(Path("study"), lambda _, text: RIGHT if text == LEFT else LEFT)
    asked("dataset", "add", "study")
    assert len(asked.sql("SELECT id FROM predictions")) == 2
    assert mean_nss(asked, "reader", "asked") < 0


def test_exported_questions_name_the_maps_to_hand_in(asked):
    asked("dataset", "export", "asked")
    assert not Path("asked/held-out/fixations.csv").exists()
    Path("maps").mkdir()
    for record in json.loads(Path("asked/held-out/questions.json").read_text()):
        assert Path("asked/held-out/stimuli", record["image"]).exists()
        is_near = abs(np.indices(SHAPE)[1] - X_OF[record["question"]]) < 12
        np.save(f"maps/{record['map']}.npy", is_near)
    asked("submit", "mine", "--maps", "maps", "--reads-questions")
    assert asked.ranked() == {"mine": {"asked"}}
    assert mean_nss(asked, "mine", "asked") > 1.7
    only_parent = ("--reads-questions", "--dataset", "study")
    assert "--by-question" in asked.error("submit", "mine", "--maps", "maps", *only_parent)


def test_predict_asks_one_question(asked):
    options = (*PROCESS, "--images", "study/images", "--question", LEFT, "--out")
    asked("predict", write_reader(), *options, "maps")
    assert np.load("maps/c0.npy")[0].argmax() == X_OF[LEFT]
    assert "does not read questions" in asked.error("predict", "center", *options, "other")


def test_fixations_without_a_question_are_refused_and_can_be_left_out(cli):
    write_questions(Path("study"), lambda _, text: text if text == LEFT else "")
    add_study(cli, "study", "study")
    derive = ("dataset", "derive", "asked", "--of", "study", "--by-question")
    assert "not recorded for 144 of 288 fixations" in cli.error(*derive)
    assert "8 questions on 8 pictures" in cli(*derive, "--condition", "A").err


def test_a_bar_goes_to_the_question_that_asks_for_it(cli):
    write_questions(Path("study"))
    header = "image,bar,base_x,base_y,tip_x,tip_y,ruler_x,ruler_y,question\n"
    Path("bars.csv").write_text(header + "c0,a,20,60,20,15,2,15,What?\n")
    refused = add_study(cli, "study", "study", "--landmarks", "bars.csv")
    assert "no one was asked 'What?'. The questions on c0 are '=1+1" in refused.err
    Path("bars.csv").write_text(header + f"c0,a,20,60,20,15,2,15,{LEFT}\nc1,b,70,60,70,19,2,19,\n")
    add_study(cli, "study", "study", "--landmarks", "bars.csv")

    def bars(*options):
        rows = cli.rows("dataset", "derive", "asked", "--of", "study", "--by-question", *options)
        return rows[0]["bars"]

    assert (
        "Left out 1 bars" in cli("dataset", "derive", "all", "--of", "study", "--by-question").err
    )
    assert (bars(), bars("--condition", "A"), bars("--condition", "B")) == ("1", "2", "1")


def test_a_question_is_the_same_however_a_program_saved_it(cli):
    plain = "What's the café's yield?"
    spellings = cycle(
        [plain, "What\u2019s the cafe\u0301\u2019s yield?", "what's\xa0the\ncafé's  yield?"]
    )
    write_questions(Path("study"), lambda _, text: next(spellings) if text == LEFT else text)
    header = "image,bar,base_x,base_y,tip_x,tip_y,ruler_x,ruler_y,question\n"
    Path("bars.csv").write_text(header + f"c0,a,20,60,20,15,2,15,{plain.upper()}\n", "utf-8")
    add_study(cli, "study", "study", "--landmarks", "bars.csv")
    result = cli("dataset", "derive", "asked", "--of", "study", "--by-question")
    assert "16 questions on 8 pictures" in result.err
    assert cli.sql("SELECT fixations, bars FROM parts") == [(288, 1)] * 2
    files = ("--stimuli", "study/images", "--fixations", "study/fixations.csv", "--ppd", 8)
    (row,) = cli.rows("triangles", *files, "--landmarks", "bars.csv", "--resamples", 0)[:1]
    assert int(row["fixations"]) == 18


def test_a_gallery_refuses_more_questions_than_it_has_rows(asked):
    thirteen_pictures = ["--image", min(images_in(asked, "study", "held-out"))] * 13
    message = asked.error("gallery", *QUESTIONS, "--part", "held-out", *thirteen_pictures)
    assert "26 questions" in message
