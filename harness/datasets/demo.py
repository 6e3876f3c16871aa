"""This module generates two small data sets with simulated viewers, for a run with no download.

Their scores show that the harness works. They say nothing about where real people look.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from harness.core.bars import Bar, Point
from harness.core.choices import Domain, Kind
from harness.core.records import DatasetInfo
from harness.datasets.importing import import_data
from harness.datasets.splitting import Split
from harness.readers.fixation_data import Viewing, from_viewings
from harness.store.writing import Store

WIDTH, HEIGHT = 640, 480
CENTRE = (WIDTH / 2, HEIGHT / 2)
PPD = 20.0
OPEN_IMAGES = 4
HELD_OUT_IMAGES = 10
OBSERVERS = 12
FIXATIONS_PER_OBSERVER = 16
QUESTIONS_PER_CHART = 2
CROPS = ("Barley", "Beans", "Cotton", "Flax", "Maize", "Millet", "Oats", "Peas", "Rice", "Wheat")


class _Target(NamedTuple):
    """A place that simulated viewers look at."""

    position: Point
    spread_px: float
    """The standard deviation of the fixations around it."""
    weight: float
    """How often it is fixated, relative to the image's other targets."""


@dataclass(frozen=True)
class _Stimulus:
    """A generated image, with the places that viewers look at and any bars that they read."""

    image: Image.Image
    targets: Mapping[str, Sequence[_Target]]
    """The places for each question. Under free viewing, the only question is empty."""
    bars: Sequence[Bar] = ()


def add_demo_sets(store: Store) -> None:
    """Add `demo-charts` and `demo-scenes`, which are the same in every workspace."""
    charts = _describe("demo-charts", Domain.VISUALIZATION, task="reading the asked bar")
    _add_demo_set(store, replace(charts, by_question=True), "chart", draw=_draw_chart, seed=0)
    scenes = _describe("demo-scenes", Domain.NATURAL, task="free viewing")
    _add_demo_set(store, scenes, "scene", draw=_draw_scene, seed=1)


def reader_spread_px(bar: Bar) -> float:
    """Return the standard deviation of simulated fixations around the landmarks of this bar.

    It grows with the distance from the bar to the ruler.
    """
    return PPD * (0.3 + 0.7 * bar.ruler_distance_px / WIDTH)


def _describe(name: str, domain: Domain, task: str) -> DatasetInfo:
    return DatasetInfo(
        name=name,
        title=name,
        domain=domain,
        ppd=PPD,
        sigma_px=PPD,
        kind=Kind.SIMULATED,
        task=task,
        licence="MIT",
        show_pictures=True,
    )


def _add_demo_set(
    store: Store,
    info: DatasetInfo,
    prefix: str,
    draw: Callable[[np.random.Generator, str], _Stimulus],
    seed: int,
) -> None:
    random = np.random.default_rng(seed)
    files: dict[str, Path] = {}
    viewings: list[Viewing] = []
    bars: list[Bar] = []
    for number in range(1, OPEN_IMAGES + HELD_OUT_IMAGES + 1):
        name = f"{prefix}-{number:02}"
        stimulus = draw(random, name)
        files[name] = store.scratch / f"{name}.png"
        stimulus.image.save(files[name], compress_level=1)
        for question, targets in stimulus.targets.items():
            viewings += _simulate_viewers(random, name, question, targets)
        bars += stimulus.bars
    split = Split(share=HELD_OUT_IMAGES / len(files), fixed_held_out=list(files)[OPEN_IMAGES:])
    import_data(store, info, from_viewings(files, viewings), split, bars, options={})


def _draw_chart(random: np.random.Generator, name: str) -> _Stimulus:
    """Draw a bar chart, and ask for the values of some bars. Nothing marks those bars."""
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    draw = ImageDraw.Draw(image)
    left, bottom = 70, 420
    px_per_unit = 3.4
    draw.text((left, 16), f"Simulated yield, plot {name[-2:]}", "black", font_size=20)
    for value in range(0, 101, 20):
        y = bottom - value * px_per_unit
        draw.line((left, y, WIDTH - 20, y), "#dddddd")
        draw.text((left - 8, y), str(value), "black", anchor="rm", font_size=14)

    count = int(random.integers(5, 8))
    values = random.integers(40, 96, count)
    crops = random.choice(CROPS, count, replace=False).tolist()
    centres = left + (np.arange(count) + 0.7) * (WIDTH - 30 - left) / count
    bars = []
    for crop, x, value in zip(crops, centres.tolist(), values.tolist(), strict=True):
        top = bottom - value * px_per_unit
        draw.rectangle((x - 22, top, x + 22, bottom), "#5b8bbd")
        draw.text((x, bottom + 24), crop, "black", anchor="ms", font_size=16)
        bar = Bar(
            image=name,
            name=crop,
            base=(x, bottom),
            tip=(x, top),
            ruler=(left, top),
            units_per_px=1 / px_per_unit,
            value=float(value),
            question=f"What is the yield of {crop.lower()}?",
        )
        bars.append(bar)
    draw.line((left, 70, left, bottom, WIDTH - 20, bottom), "black", width=2)

    # The first bar's tip is too near the ruler for the clusters at the two to be told apart.
    asked = [bars[index] for index in 1 + random.permutation(count - 1)[:QUESTIONS_PER_CHART]]
    return _Stimulus(image, {bar.question: _reading_targets(bar) for bar in asked}, asked)


def _reading_targets(bar: Bar) -> list[_Target]:
    """Return where viewers look to read a bar, which is mostly at its landmarks."""
    spread_px = reader_spread_px(bar)
    return [
        _Target(bar.base, spread_px, weight=2),
        _Target(bar.tip, spread_px, weight=4),
        _Target(bar.ruler, spread_px, weight=3),
        _Target(CENTRE, spread_px=160, weight=1),
    ]


def _draw_scene(random: np.random.Generator, name: str) -> _Stimulus:
    """Draw coloured shapes on a landscape. Viewers look most at those that contrast with it."""
    horizon = int(random.integers(150, 300))
    sky, ground = (150, 185, 220), (105, 130, 80)
    is_sky = np.arange(HEIGHT)[:, None, None] < horizon
    background = np.where(is_sky, sky, ground)
    noise = Image.fromarray(random.normal(0, 14, (12, 16)).astype(np.float32))
    shade = np.asarray(noise.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))
    pixels = (background + shade[..., None]).clip(0, 255)
    image = Image.fromarray(pixels.astype(np.uint8))

    draw = ImageDraw.Draw(image)
    targets = [_Target(CENTRE, spread_px=90, weight=1.2)]
    for _ in range(random.integers(3, 6)):
        x, y = random.uniform((70, 70), (WIDTH - 70, HEIGHT - 70))
        radius = random.uniform(18, 48)
        sides = int(random.integers(3, 12))
        colour = random.integers(0, 256, 3)
        rotation = random.uniform(0, 90)
        draw.regular_polygon((x, y, radius), sides, rotation, fill=tuple(colour.tolist()))
        contrast = np.abs(colour - background[int(y), 0]).mean() / 80
        targets.append(_Target((x, y), spread_px=8 + radius / 3, weight=contrast))
    return _Stimulus(image.filter(ImageFilter.GaussianBlur(1.2)), {"": targets})


def _simulate_viewers(
    random: np.random.Generator, image: str, question: str, targets: Sequence[_Target]
) -> Iterator[Viewing]:
    """Yield each observer's fixations, drawn from a mixture of one Gaussian for each target."""
    positions = np.array([target.position for target in targets])
    spreads_px = np.array([target.spread_px for target in targets])
    weights = np.array([target.weight for target in targets])
    for observer in range(1, OBSERVERS + 1):
        chosen = random.choice(len(targets), FIXATIONS_PER_OBSERVER, p=weights / weights.sum())
        x, y = random.normal(positions[chosen], spreads_px[chosen, None]).T
        yield Viewing(image, f"simulated-{observer:02}", x, y, question=question)
