"""Tables and figures for a paper, which are compiled with TeX Live and loaded with pysaliency."""

import re
import shlex
import shutil
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.stats import ttest_rel

from benchmarks.peers import pysaliency_python
from harness.reports.bibtex import bibtex_entry
from tests.conftest import missing
from tests.helpers import PROCESS, Cli, add_study, write_maps, write_model, write_study
from tests.test_docs import blocks

HOSTILE = r"[1]* \input{/etc/passwd} 5% $a_b^c$ #1 & } β é"


def compiled(source):
    """Return the text of paper.pdf, which must have no unknown reference and no overfull line."""
    if not all(map(shutil.which, ("pdflatex", "bibtex", "pdftotext"))):
        missing("TeX Live or pdftotext is not installed")
    Path("paper.tex").write_text(source)
    latex = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper"]
    for command in (latex, ["bibtex", "paper"], latex, latex):
        result = subprocess.run(command, capture_output=True, text=True, errors="replace")
        assert result.returncode == 0, result.stdout[-2000:]
    assert not re.findall(r"undefined.*|Overfull.*", result.stdout)
    return " ".join(subprocess.check_output(["pdftotext", "paper.pdf", "-"], text=True).split())


@pytest.fixture(scope="module")
def entered(tmp_path_factory):
    """A set of two categories, with the maps `good`, `noisy` and `bad` on both of its parts."""
    root = tmp_path_factory.mktemp("paper")
    cli = Cli(root / "workspace")
    _, table = write_study(root, images=12)
    header, *lines = table.read_text().splitlines()
    lines = [f"{line},{'odd' if int(line.split(',')[0][3:]) % 2 else 'even'}" for line in lines]
    table.write_text("\n".join([f"{header},category", *lines]))
    assert add_study(cli, "lab", root, "--held-out", 0.5, "--citation", HOSTILE).code == 0
    random = np.random.default_rng(0)
    makers = {
        "good": lambda image: image,
        "noisy": lambda image: image + random.uniform(0, 300) * random.random(image.shape),
        "bad": lambda image: 255 - image,
    }
    for (name, make), title in zip(makers.items(), ("Same", "Same", HOSTILE), strict=True):
        maps = write_maps(cli, root / name, make)
        for part in ("open", "held-out"):
            cli("submit", name, "--maps", maps, "--part", part, "--title", title)
    return cli


def scores(cli, model, part="held-out"):
    query = """SELECT image, value FROM scores WHERE model = ? AND part = ? AND metric = 'nss'
               AND protocol = 'mit' ORDER BY image"""
    return dict(cli.sql(query, model, part))


@pytest.mark.slow
def test_the_walk_through_ends_in_a_compiled_page(cli):
    for line in filter(None, blocks("paper.md", "sh")[0].splitlines()):
        command, _, file = line.partition(" > ")
        words = shlex.split(command)[1:]
        out = cli(*words, *(PROCESS if words[0] == "submit" else ())).out
        if file:
            Path(file).write_text(out)
    text = compiled(blocks("paper.md", "latex")[0])
    assert "Ours, narrow" in text
    assert "A model of saliency-based visual attention" in text
    assert Path("table.tex").read_text().count(r"\textbf") == 3


@pytest.mark.slow
def test_every_table_compiles_with_its_users_text_as_text(entered, cli):
    commands = [
        ("leaderboard",),
        ("leaderboard", "--by", "category"),
        ("compare", "good", "noisy", "bad"),
    ]
    tables = [
        entered(*command, "--format", "latex", "--bibtex", "paper.bib").out for command in commands
    ]
    assert r"\begin{table*}" in tables[0]
    assert Path("paper.bib").read_text().count("@misc") == 1
    text = compiled(
        r"\documentclass[twocolumn]{article}\usepackage{booktabs,graphicx}\begin{document} Text"
        + "\n".join(["", *tables, r"\bibliographystyle{plain}\bibliography{paper}\end{document}"])
    )
    assert text.count(r"\input{/etc/passwd} 5%") >= 4
    assert "root:" not in text
    assert "[good]" in text
    assert "[bad]" not in text


def test_a_citation_is_split_into_its_fields():
    assert bibtex_entry("Kümmerer, Wallis et al.: Is it A: or B? J. of Things, 2018. Ours.") == (
        r"@misc{kummerer2018, author = {K\"ummerer and Wallis and others}, "
        r"title = {{Is it A: or B?}}, howpublished = {J. of Things}, year = {2018}}"
    )


def test_chosen_rows_and_columns_keep_their_names_and_ranks(entered):
    rows = entered.rows(
        "leaderboard", "--model", "bad,humans", "--model", "good", "--metrics", "KL,cc"
    )
    assert {row["ranked_by"] for row in rows} == {"kl"}
    assert sorted((row["model"], row["rank"], row["metric"]) for row in rows) == [
        (model, rank, metric)
        for model, rank in (("bad", "3"), ("good", "1"), ("humans", ""))
        for metric in ("cc", "kl")
    ]
    assert "Same [good]" in entered("leaderboard").out
    assert "god has no results on lab:held-out" in entered.error("leaderboard", "--model", "god")
    assert "has no 'ns'" in entered.error("leaderboard", "--metrics", "ns")


def test_each_category_has_its_own_mean(entered):
    rows = entered.rows("leaderboard", "--by", "category", "--model", "good")
    by_image = scores(entered, "good")
    assert [row["category"] for row in rows] == ["even", "odd"]
    for remainder, row in enumerate(rows):
        own = [score for image, score in by_image.items() if int(image[3:]) % 2 == remainder]
        assert float(row["mean"]) == pytest.approx(np.mean(own))


def test_several_comparisons_are_adjusted_by_holms_method(entered):
    rows = entered.rows("compare", "good", "noisy", "bad", "--metrics", "nss")
    good, *others = (list(scores(entered, name).values()) for name in ("good", "noisy", "bad"))
    against_noisy, against_bad = (ttest_rel(good, other).pvalue for other in others)
    assert [row["other"] for row in rows] == ["noisy", "bad"]
    assert [float(row["p_holm"]) for row in rows] == pytest.approx([against_noisy, 2 * against_bad])


@pytest.mark.slow
def test_a_gallery_shows_the_chosen_open_images(entered, cli):
    def drawn(*options):
        message = entered("gallery", "--model", "good,noisy", "--count", 2, *options).err
        return re.search("Drew (.*) into", message)[1].split(", ")

    good, noisy = (scores(entered, name, "open") for name in ("good", "noisy"))
    assert drawn("--worst") == sorted(good, key=good.get)[:2]
    assert drawn("--differ") == sorted(good, key=lambda name: noisy[name] - good[name])[:2]
    assert np.asarray(Image.open("gallery.png")).std() > 50
    assert drawn("--image", f"{min(good)}.png", "--out", "one.pdf") == [min(good)]
    assert Path("one.pdf").read_bytes().startswith(b"%PDF")

    private = min(scores(entered, "good"))
    assert f"no image {private}" in entered.error("gallery", "--image", private)
    assert "--dataset" in entered.error("gallery", "--part", "held-out")
    assert drawn("--image", private, "--part", "held-out", "--dataset", "lab") == [private]
    assert "needs two" in entered.error("gallery", "--model", "good", "--differ")


LOADING = """
import sys, numpy as np, pysaliency
from pysaliency.precomputed_models import ModelFromArchive, SaliencyMapModelFromArchive
stimuli = pysaliency.FileStimuli(sys.argv[1:])
maps = SaliencyMapModelFromArchive(stimuli, "plain.zip")
densities = ModelFromArchive(stimuli, "small.zip")
for stimulus in stimuli:
    assert np.array_equal(maps.saliency_map(stimulus), stimulus.stimulus_data[..., 0])
    uniform = np.full(stimulus.size, -np.log(np.prod(stimulus.size)))
    assert np.allclose(densities.log_density(stimulus), uniform)
print(len(stimuli))
"""


@pytest.mark.slow
def test_pysaliency_loads_the_archives_of_maps_and_of_log_densities(cli):
    Path("MIT300").mkdir()
    random = np.random.default_rng(0)
    files = [f"MIT300/i{number}.png" for number in (1, 11, 111)]
    for file, shape in zip(files, ((48, 64), (64, 48), (32, 32)), strict=True):
        Image.fromarray(random.integers(0, 255, (*shape, 3), np.uint8)).save(file)
    small = "cells = image[::4, ::4, 0]; return np.full(cells.shape, -np.log(cells.size))"
    for model in (write_model("plain"), write_model("small", small, 'output = "log-density"')):
        predict = ("predict", model, *PROCESS, "--images", "MIT300", "--out", f"{model.name}.zip")
        cli(*predict)
    assert "exists already" in cli.error(*predict)
    assert zipfile.ZipFile("plain.zip").namelist()[0] == "plain/i1.png"
    command = [pysaliency_python(), "-Wignore", "-c", LOADING, *files]
    assert subprocess.check_output(command, text=True).split()[-1] == "3"
