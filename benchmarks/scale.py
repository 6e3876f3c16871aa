"""Benchmarks at scale: 7,000 images, a million fixations, and the results of 200 models."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.inputs import Files, Inputs, write_table
from benchmarks.measuring import Measurement, command_cost, seconds
from harness.core.choices import Domain, Origin, Output, PartName, ProtocolName, Reference
from harness.core.fixations import Fixations
from harness.core.records import DatasetInfo, ModelVersion, PartContent
from harness.scoring.protocols import choose_metrics, recorded_metrics
from harness.scoring.references import score_reference
from harness.scoring.truth import Part
from harness.stats.summary import Summary
from harness.store import entries, evaluations
from harness.store.datasets import add_version, current_parts
from harness.store.evaluations import WHOLE_PART, Evaluation, MetricScores
from harness.store.history import ListedImage, Listing, add_listing
from harness.store.writing import Store, open_store
from harness.support.progress import track

MODELS, SETS, IMAGES = 200, 10, 2000


def many_images(inputs: Inputs) -> Iterator[Measurement]:
    """Measure how the time and memory of scoring grow from 700 images to 7,000."""
    few, many = (
        inputs.catalog_set("osie").resized(count, inputs.scratch / str(count))
        for count in (700, 7000)
    )
    small, large = (command_cost(*files.score_command()) for files in (few, many))
    detail = f"{large.wall_s:.0f} s in all"
    ratio = large.cpu_s / small.cpu_s / 10
    yield Measurement("CPU time an image at 7,000 against 700", ratio, "x", None, 1.5, detail)
    yield Measurement("memory at 7,000", large.peak_mb, " MB", None, 1000)

    def centre_prior(files: Files) -> None:
        metrics = choose_metrics(ProtocolName.TUEBINGEN, Output.MAP, ["nss", "sauc"])
        list(score_reference(Reference.CENTRE_PRIOR, Part(files.images, files.ppd), metrics))

    times = [seconds(partial(centre_prior, files), repeats=1) for files in (few, many)]
    yield Measurement(
        "the same ratio for the centre prior", times[1] / times[0] / 10, "x", None, 1.5
    )


def many_fixations(inputs: Inputs) -> Iterator[Measurement]:
    """Measure the import of a million fixations."""
    random, files = np.random.default_rng(0), Files(inputs.scratch, [], 35)
    files.stimuli.mkdir()
    Image.new("RGB", (320, 240)).save(blank := inputs.scratch / "blank.png")
    observers = {"observer": np.repeat(np.arange(10), 10).astype(str)}
    for name in map(str, range(10_000)):
        (files.stimuli / f"{name}.png").hardlink_to(blank)
        x, y = random.uniform(0, (319, 239), (100, 2)).round(2).T
        files.images.append(Fixations(name, (240, 320), x, y, details=observers))
    write_table(files.images, files.table)
    source = ("--from", files.stimuli, "--fixations", files.table, "--domain", "natural")
    cost = command_cost(
        "dataset", "add", "big", *source, "--ppd", 9, "--home", inputs.scratch / "w"
    )
    yield Measurement("a million fixations on 10,000 small images", cost.wall_s, " s", None, 60)
    yield Measurement("its memory", cost.peak_mb, " MB", None, 1000)


def many_results(inputs: Inputs) -> Iterator[Measurement]:
    """Measure the commands that read results, on a large database of simulated scores."""
    home = inputs.scratch / "workspace"
    with open_store(home) as store:
        _fill_with_simulated_scores(store, MODELS, SETS, IMAGES)
    size = f"{store.database.path.stat().st_size / 2**30:.1f} GB of simulated scores"
    pair = ("--dataset", "set-0", "--dataset", "set-1")
    for work, command, target in (
        ("one leaderboard", ("leaderboard", *pair[:2]), 1),
        ("all ten leaderboards", ("leaderboard",), None),
        ("the deltas of one pair", ("leaderboard", "deltas", *pair), 1),
        ("the overall ranking", ("leaderboard", "overall"), None),
        ("compare", ("compare", "model-1", "model-2", *pair[:2]), None),
        ("withdraw a model, and store all deltas again", ("withdraw", "model-0"), None),
        ("the export", ("export", inputs.scratch / "export.sqlite"), None),
        ("the site", ("site",), 60),
    ):
        cost = command_cost(*command, "--home", home, repeats=3 if target == 1 else 1)
        detail = size if work == "one leaderboard" else ""
        yield Measurement(work, cost.wall_s, " s", None, target, detail)


def many_sets(inputs: Inputs) -> Iterator[Measurement]:
    """Measure how the site's time grows from 10 data sets to 30, which have 9 times the pairs."""
    cpu_s = {}
    for sets in (10, 30):
        home = inputs.scratch / str(sets)
        with open_store(home) as store:
            _fill_with_simulated_scores(store, models=10, sets=sets, images=50)
        cpu_s[sets] = command_cost("site", "--home", home).cpu_s
    detail = f"{cpu_s[30]:.1f} s against {cpu_s[10]:.1f}, with 10 models"
    ratio = cpu_s[30] / cpu_s[10] / 3
    yield Measurement("the site's CPU time a set at 30 against 10", ratio, "x", None, 1.2, detail)


def _fill_with_simulated_scores(store: Store, models: int, sets: int, images: int) -> None:
    """Add held-out sets of the two domains in turn, and every model's scores on each."""
    random, names = np.random.default_rng(0), [f"{number:04}" for number in range(images)]
    with store.database.write() as db:
        for number in range(sets):
            info = DatasetInfo(f"set-{number}", "", list(Domain)[number % 2], 35, 35)
            rows = [ListedImage(n, f"{number}-{n}", f"{number}+{n}", 1, 0, "", "") for n in names]
            listing = Listing(info.name, PartName.HELD_OUT, rows)
            listed = add_listing(store.workspace, listing)
            content = PartContent(listing.part, "", str(number), None, images, 0, 0, 0, listed)
            add_version(db, info, [content], options={})
        parts = current_parts(db)
    for number in track(range(models), "Filling the database", models):
        model = ModelVersion(f"model-{number}", str(number), Origin.PRECOMPUTED, "")
        with store.database.write() as db:
            for part in parts:
                scores = {
                    key: _simulated_scores(random, images) for key in recorded_metrics(Output.MAP)
                }
                key = evaluations.evaluation_key(model, part, None)
                evaluation = evaluations.add_evaluation(db, key, None, Evaluation(names, scores))
                entries.enter(db, model, part, evaluation)


def _simulated_scores(random: np.random.Generator, images: int) -> MetricScores:
    values = random.normal(random.random(), 0.2, images)
    mean = float(values.mean())
    sem = 0.2 / math.sqrt(images)
    summary = Summary(mean, sem, mean - sem, mean + sem, images)
    return MetricScores(values, by_picture=values, summaries={WHOLE_PART: summary})
