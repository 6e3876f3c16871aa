"""The site in a real browser, and what neither it nor the export may give away."""

import csv
import io
import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path
from urllib.parse import quote, unquote, urlparse

import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select

from tests.conftest import missing
from tests.helpers import PROCESS, Cli, add_own_set, write_maps, write_model, write_study

pytestmark = pytest.mark.slow

HOSTILE = "=<img src=x onerror=document.title=1>|[a](javascript:b) \\input{c} 5% $d_e$"
PAPER = f'https://example.org/"onerror="{"long" * 30}'
PLANTED_LOG, PLANTED_FIXATION, PLANTED_LANDMARK = "what-the-model-saw", "41.7319", "63.8257"


@pytest.fixture(scope="module")
def published(tmp_path_factory):
    root = tmp_path_factory.mktemp("site")
    cli = Cli(root / "workspace")
    described = ("--citation", HOSTILE, "--task", HOSTILE, "--show-pictures")
    add_own_set(cli, root, "scenes", "natural", *described, seed=1)
    images, table = write_study(root / "charts", seed=2)
    table.write_text(table.read_text() + f"i2-0,p0,{PLANTED_FIXATION},20\n")
    (root / "bars.csv").write_text(
        "image,bar,base_x,base_y,tip_x,tip_y,ruler_x,ruler_y\n"
        f"i2-0,a,{PLANTED_LANDMARK},60,{PLANTED_LANDMARK},20,5,20\n"
    )
    files = ("--from", images, "--fixations", table, "--landmarks", root / "bars.csv")
    cli("dataset", "add", "charts", *files, "--domain", "visualization", "--ppd", 8)
    manifest = f"title = '{HOSTILE}'\ncitation = 'javascript:alert(1)'\npaper_url = '{PAPER}'"
    for name in ("theirs", "secret-model"):
        model = write_model(name, "return image[..., 0]", manifest, f"print('{PLANTED_LOG}')", root)
        cli("register", model, "--team", HOSTILE)
    cli("publish", "theirs")
    cli("nightly", *PROCESS, *(f"--model={name}" for name in ("center", "theirs", "secret-model")))
    maps = write_maps(cli, root / "maps", lambda red: np.log((256 - red) / (256 - red).sum()))
    cli("submit", "poor", "--maps", maps, "--output", "log-density")
    cli("site")
    cli("export", root / "public.sqlite")
    return cli


@pytest.fixture(scope="module")
def browser():
    if not (driver := shutil.which("chromedriver")):
        missing("Chromium and chromedriver are not installed")
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1280,900"):
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium


def visible_table(browser):
    """The first table on the page, other than the overall one."""
    tables = browser.find_elements(By.CSS_SELECTOR, "table:not(#overall table)")
    return next(table for table in tables if table.is_displayed())


def models_in(table):
    links = table.find_elements(By.CSS_SELECTOR, "tr:not([hidden]) > td > a")
    return [Path(link.get_dom_attribute("href")).stem for link in links]


def models_after_clicking(browser, heading):
    table = visible_table(browser)
    table.find_element(By.XPATH, f".//th[starts-with(normalize-space(), '{heading}')]").click()
    return models_in(table)


@pytest.mark.parametrize("width", [1280, 375])
def test_every_page_is_whole_local_and_fits(published, browser, width):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    pages = sorted((published.home / "site").rglob("*.html"))
    assert len(pages) == 5 + 1 + 2 + 6  # Sections, a pair of sets, the sets, and the rows
    for page in pages:
        browser.get(page.as_uri())
        targets = browser.execute_script(
            "return [...document.querySelectorAll('[href], [src]')].map(e => e.href || e.src)"
        )
        for target in map(urlparse, set(targets) - {"data:,", quote(PAPER, safe=":/=")}):
            assert target.scheme == "file"
            assert Path(unquote(target.path)).is_file(), (page, target)
        assert browser.execute_script("return document.documentElement.scrollWidth") <= width, page
        assert browser.get_log("browser") == []
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_tables_sort_best_first_and_missing_last(published, browser):
    browser.get((published.home / "site/index.html").as_uri())
    for heading, metric in (("KL", "kl"), ("CC", "cc")):
        rows = published.rows("leaderboard", "--dataset", "charts", "--sort", metric)
        expected = list(dict.fromkeys(row["model"] for row in rows))
        assert models_after_clicking(browser, heading) == expected
    assert models_after_clicking(browser, "CC") == expected[::-1]
    for _ in range(2):
        assert set(models_after_clicking(browser, "IG")[-2:]) == {"center", "theirs"}


def test_the_protocol_switch_holds_across_pages_under_a_subfolder(published, browser, server):
    folder, address = server
    shutil.copytree(published.home / "site", folder / "project")
    browser.get(f"{address}/project/")
    assert "AUC-Judd" in visible_table(browser).text
    browser.find_element(By.CSS_SELECTOR, "[value=tuebingen]").find_element(By.XPATH, "..").click()
    assert "AUC-Judd" not in visible_table(browser).text
    visible_table(browser).find_element(By.CSS_SELECTOR, "[href$='theirs.html']").click()
    assert "AUC-Judd" not in visible_table(browser).text
    assert "not isolated" in visible_table(browser).text


def test_filters_choose_the_rows_and_the_sets(published, browser):
    browser.get((published.home / "site/index.html").as_uri())
    overall = browser.find_element(By.CSS_SELECTOR, "#overall table")
    references = {"humans", "centre-prior", "chance"}

    def shown():
        assert set(models_in(overall)) == set(models_in(visible_table(browser))) >= references
        return set(models_in(overall)) - references

    assert shown() == {"theirs", "center", "poor"}
    assert overall.find_element(By.LINK_TEXT, "paper").get_dom_attribute("href") == PAPER
    team = Select(browser.find_element(By.NAME, "team"))
    team.select_by_index(1)
    assert shown() == {"theirs"}
    team.select_by_index(0)
    browser.find_element(By.NAME, "text").send_keys("GAUSS")
    assert shown() == {"center"}
    browser.find_element(By.NAME, "isolated").click()
    assert shown() == set()
    Select(browser.find_element(By.NAME, "domain")).select_by_value("natural")
    sections = browser.find_elements(By.CSS_SELECTOR, "[data-domain] h2 a")
    assert [link.text for link in sections if link.is_displayed()] == ["scenes"]
    assert overall.find_element(By.CSS_SELECTOR, "[aria-sort]").text.startswith("scenes")


def test_a_phone_keeps_the_name_and_the_ranking_metric_in_view(published, browser):
    metrics = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get((published.home / "site/index.html").as_uri())
    table = visible_table(browser)
    _, name, metric, *_ = table.find_elements(By.TAG_NAME, "th")
    assert metric.text.startswith("NSS")
    for scrolled in (0, 2000):
        browser.execute_script(f"arguments[0].parentElement.scrollLeft = {scrolled}", table)
        left, right = (
            browser.execute_script("return arguments[0].getBoundingClientRect()", cell)
            for cell in (name, metric)
        )
        assert 0 <= left["left"] < left["right"] <= right["left"] + 1 < right["right"] <= 390
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_long_table_is_folded_and_a_derived_set_stands_under_its_parent(
    cli, browser, monkeypatch
):
    monkeypatch.setattr("harness.reports.site.pages.ROWS_SHOWN", 2)
    cli("submit", "center", *PROCESS, "--dataset", "demo-charts")
    for name in "ab":
        cli("submit", name, "--maps", cli.home / "runs/1/maps", "--dataset", "demo-charts")
    cli("dataset", "derive", "early", "--of", "demo-charts", "--skip-first", 12)
    cli("site")
    browser.get((cli.home / "site/index.html").as_uri())
    table = visible_table(browser)
    assert len(models_in(table)) == 3 + 2
    table.find_element(By.XPATH, "../following-sibling::button").click()
    assert len(models_in(table)) == 3 + 3
    (derived,) = table.find_elements(By.XPATH, "ancestor::section/details")
    assert derived.text == "Without the first 12 fixations early"
    derived.find_element(By.TAG_NAME, "a").click()
    assert "What is the yield of" in browser.find_element(By.TAG_NAME, "ul").text


def test_a_teams_text_stays_text_in_pages(published, browser):
    for page in ("models/theirs", "datasets/scenes"):
        browser.get((published.home / f"site/{page}.html").as_uri())
        assert browser.find_element(By.TAG_NAME, "main").text.count(HOSTILE) >= 2
        assert browser.find_elements(By.CSS_SELECTOR, "[onerror], [href^=javascript]") == []


def test_a_models_page_links_to_its_paper(published, browser):
    browser.get((published.home / "site/models/theirs.html").as_uri())
    (link,) = browser.find_elements(By.CSS_SELECTOR, "dd a")
    assert link.text == link.get_dom_attribute("href") == PAPER


def test_a_teams_text_stays_text_in_every_format(published):
    def shown(style, value="team"):
        query = f"SELECT DISTINCT {value} AS text FROM leaderboard WHERE model = 'theirs'"
        return published("query", query, "--format", style).out

    assert list(csv.reader(io.StringIO(shown("csv"))))[1] == [f"'{HOSTILE}"]
    assert r"=\<img src=x onerror=document.title=1\>\|\[a\](javascript\:b)" in shown("markdown")
    assert r"\textbackslash{}input\textbraceleft{}c\textbraceright{} 5\% \$d\_e\$" in shown("latex")
    assert HOSTILE in shown("table")
    for style in ("table", "csv", "json", "markdown", "latex"):
        assert "\x1b" not in shown(style, "char(27) || ']0;title'")


def test_nothing_held_out_or_unlisted_is_published(published):
    files = [published.home.parent / "public.sqlite", *(published.home / "site").rglob("*.*")]
    everything = b"".join(path.read_bytes() for path in files)
    images = published.sql("SELECT DISTINCT image FROM scores WHERE part = 'held-out'")
    scores = "SELECT value FROM scores WHERE part = ? AND model = 'theirs' AND metric = 'cc'"

    def appears(number):
        return struct.pack(">d", number) in everything or repr(number)[:12].encode() in everything

    assert all(appears(value) for (value,) in published.sql(scores, "open"))
    assert len(images) == 14
    assert not any(appears(value) for (value,) in published.sql(scores, "held-out"))
    assert not any(appears(float(number)) for number in (PLANTED_FIXATION, PLANTED_LANDMARK))
    for text in (PLANTED_LOG, "secret-model", *(name for (name,) in images)):
        assert text.encode() not in everything, text
    assert {path.name[:6] for path in (published.home / "site/examples").iterdir()} == {"scenes"}
    with closing(sqlite3.connect(files[0])) as export:
        for view in ("leaderboard", "overall", "runs", "deltas", "triangle_errors"):
            rows = export.execute(f"SELECT * FROM {view}").fetchall()
            assert rows == published.sql(f"SELECT * FROM {view}") != []


def test_a_failed_build_leaves_the_last_site(cli, published):
    shutil.copytree(published.home, cli.home)
    (cli.home / "site/models/gone.html").touch()
    cli("site")
    assert not (cli.home / "site/models/gone.html").exists()
    before = sorted(cli.home.glob("site/**/*"))
    shutil.rmtree(cli.home / "stimuli")
    cli.error("site")
    assert sorted(cli.home.glob("site/**/*")) == before
    assert "no part of the site" in cli.error("site", "--out", ".")
