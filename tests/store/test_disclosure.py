"""No sum or difference of published means gives the scores of fewer than five held-out images."""

import json
import shutil
import sqlite3
from contextlib import closing
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from harness.stats.disclosure import discloses_few_images
from tests.helpers import add_study, copy_study, first, write_maps, write_study

pytestmark = pytest.mark.slow


def group(*numbers):
    """Return a group of images whose pictures are known by these numbers."""
    return frozenset((str(number), "") for number in numbers)


@given(st.lists(st.sets(st.integers(0, 11), min_size=1), max_size=5))
def test_the_search_agrees_with_trying_every_few_images(groups):
    memberships = [[image in members for image in range(12)] for members in groups]
    covers = np.array(memberships, float).reshape(-1, 12)
    rank = np.linalg.matrix_rank
    # Leaving out four images lowers the rank exactly if some combination covers only those.
    expected = bool(groups) and any(
        rank(np.delete(covers, few, axis=1)) < rank(covers) for few in combinations(range(12), 4)
    )
    assert discloses_few_images([group(*members) for members in groups]) == expected


def test_changed_fixations_count_once_for_their_picture():
    def corrected(count):
        return group(*range(count, 20)) | {(str(number), "new") for number in range(count)}

    assert discloses_few_images([group(*range(20)), corrected(4)])
    assert not discloses_few_images([group(*range(20)), corrected(5)])


def add_and_submit(cli, name, folder, *options):
    assert add_study(cli, name, folder, *options).code == 0
    maps = write_maps(cli, Path(f"maps-{len(list(Path().glob('maps-*')))}"), lambda red: red)
    cli("submit", "theirs", "--maps", maps, "--dataset", name)


def published(cli, query):
    """Return the query's rows from the export, and check that the site's copy has the same."""
    cli("site")
    cli("export", "public.sqlite")
    answers = []
    for path in ("public.sqlite", cli.home / "site/data/results.sqlite"):
        with closing(sqlite3.connect(path)) as db:
            answers.append(db.execute(query).fetchall())
    assert answers[0] == answers[1]
    return answers[0]


def sizes(cli):
    """Return the number of images of each data set on which the model's mean is published."""
    return dict(published(cli, "SELECT dataset, images FROM leaderboard WHERE model = 'theirs'"))


def is_on_the_site(cli, number):
    digits = repr(number)[:10]
    return any(digits in path.read_text(errors="replace") for path in cli.home.glob("site/**/*.*"))


def add_column(table, heading, value_of_image):
    """Add a column to a table of fixations. `value_of_image` takes the number of an image."""
    header, *lines = table.read_text().splitlines()
    rows = [f"{line},{value_of_image(int(line.partition(',')[0][3:]))}" for line in lines]
    table.write_text("\n".join([f"{header},{heading}", *rows]))


@pytest.mark.parametrize(
    ("counts", "shown"),
    [((6, 6, 1), "a"), ((6, 5, 3, 2), "ab"), ((5, 6), "ab"), ((9, 4), ""), ((5, 7, 2, 2), "b")],
)
def test_categories_leave_no_small_remainder(cli, counts, shown):
    _, table = write_study(Path(), images=sum(counts), observers=2)
    add_column(table, "category", np.repeat(list("abcd")[: len(counts)], counts).__getitem__)
    add_and_submit(cli, "lab", ".")
    query = "SELECT DISTINCT category FROM category_scores ORDER BY category"
    assert "".join(name for (name,) in published(cli, query)) == shown


def test_a_tiny_part_is_shown_to_its_owner_only(cli):
    write_study(Path("tiny"), images=4)
    write_study(Path("charts"), seed=1, images=5)
    add_and_submit(cli, "tiny", "tiny")
    add_and_submit(cli, "charts", "charts", "--domain", "visualization")
    assert sizes(cli) == {"charts": 5}
    assert published(cli, "SELECT * FROM deltas") == [] != cli.sql("SELECT * FROM deltas")
    assert "tiny:held-out: Its results are withheld" in cli("site").err
    assert "results are withheld" in (cli.home / "site/index.html").read_text()
    means = dict(cli.sql("SELECT dataset, mean FROM leaderboard WHERE metric = 'cc' AND rank"))
    assert is_on_the_site(cli, means["charts"])
    assert not is_on_the_site(cli, means["tiny"])


@pytest.mark.parametrize("later", ["a new version", "another set", "after removal"])
def test_a_part_that_differs_little_from_a_published_one_is_withheld(cli, later):
    write_study(Path("all"), images=13, observers=2)
    add_and_submit(cli, "lab", copy_study("all", "8", first(8)))
    assert sizes(cli) == {"lab": 8}
    name = "other" if later == "another set" else "lab"
    if later == "after removal":
        cli("dataset", "remove", "lab", "--yes")
    add_and_submit(cli, name, copy_study("all", "9", first(9)))
    assert name not in sizes(cli)
    add_and_submit(cli, name, "all")
    assert sizes(cli)[name] == 13


def test_a_models_history_leaves_out_a_version_that_differs_little(cli):
    write_study(Path("all"), images=9, observers=2)
    add_and_submit(cli, "lab", copy_study("all", "8", first(8)))
    add_and_submit(cli, "lab", "all")
    assert sizes(cli) == {"lab": 9}
    page = (cli.home / "site/models/theirs.html").read_text()
    assert "lab v2" in page
    assert "lab v1" not in page


def test_opening_most_of_a_published_part_is_refused(cli):
    write_study(Path(), images=10, observers=2)
    add_and_submit(cli, "lab", ".")
    cli("site")
    assert "would give away" in cli.error("dataset", "add", "lab", "--held-out", 0.3)
    cli("dataset", "add", "lab", "--held-out", 0.5)


def test_the_human_row_is_withheld_where_few_images_have_several_observers(cli):
    _, table = write_study(Path("lab"), images=8, observers=2)
    lines = table.read_text().splitlines()
    table.write_text("\n".join(line for line in lines if ",p1," not in line or line < "i0-3"))
    write_study(Path("charts"), seed=1)
    add_and_submit(cli, "lab", "lab")
    add_and_submit(cli, "charts", "charts", "--domain", "visualization")
    humans = "SELECT DISTINCT dataset FROM leaderboard WHERE model = 'humans'"
    assert published(cli, humans) == [("charts",)]
    shares = "SELECT count(natural_share) > 0, count(visualization_share) > 0 FROM deltas"
    assert (cli.sql(shares), published(cli, shares)) == ([(1, 1)], [(0, 1)])


def test_a_small_parts_interval_says_no_more_than_its_standard_error(cli):
    write_study(Path(), images=6)
    add_and_submit(cli, "lab", ".")
    query = "SELECT mean, sem, ci_low, ci_high FROM leaderboard WHERE model = 'theirs'"
    for mean, sem, *interval in published(cli, query):
        assert interval == pytest.approx(stats.t.interval(0.95, 5, mean, sem))


def test_triangle_errors_of_a_few_bars_are_withheld(cli):
    cli("submit", "center", "--runner", "process", "--dataset", "demo-charts")
    query = "SELECT gap_px FROM triangle_errors WHERE dataset = '{}' AND model = 'center'"
    assert (None,) not in published(cli, query.format("demo-charts"))
    cli("dataset", "export", "demo-charts", "demo")
    # The four open charts, with their bars, go into a held-out part of another workspace.
    (landmarks,) = (
        path for path in cli.home.glob("private/*.json") if "chart-01" in path.read_text()
    )
    one_for_each_chart = {bar["image"]: bar for bar in json.loads(landmarks.read_text())}
    bars = [
        [image, "a", *bar["base"], *bar["tip"], *bar["ruler"]]
        for image, bar in one_for_each_chart.items()
    ]
    header = "image,bar,base_x,base_y,tip_x,tip_y,ruler_x,ruler_y"
    Path("bars.csv").write_text("\n".join([header, *(",".join(map(str, bar)) for bar in bars)]))
    images, table = write_study(Path("mixed"), images=4)
    shutil.copytree("demo/open/stimuli", images, dirs_exist_ok=True)
    _, *exported = Path("demo/open/fixations.csv").read_text().splitlines()
    table.write_text(table.read_text() + "\n".join(",".join(r.split(",")[:4]) for r in exported))
    other = type(cli)(Path("other"))
    add_and_submit(other, "mixed", "mixed", "--ppd", 20, "--landmarks", "bars.csv")
    query = "SELECT DISTINCT gap_px IS NULL FROM triangle_errors"
    assert (other.sql(query), published(other, query)) == ([(0,)], [(1,)])
    other("site")
    page = (other.home / "site/triangles.html").read_text()
    assert "too few bars with clusters for any result to be shown: mixed" in page


def test_the_site_shows_pictures_only_where_the_set_allows_it(cli):
    write_study(Path(), images=10)
    add_and_submit(cli, "lab", ".", "--held-out", 0.5, "--licence", "MIT")
    cli("submit", "theirs", "--maps", "maps-0", "--part", "open")
    for option, pictures in (("--published", 0), ("--show-pictures", 6), ("--no-show-pictures", 0)):
        cli("dataset", "add", "lab", option)
        cli("site")
        assert len(list(cli.home.glob("site/**/*.jpg"))) == pictures
