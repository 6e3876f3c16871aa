"""This module draws random charts with questions, and knows where on them the answers lie.

The charts vary as published ones do: in their type, in the side that has the scale, and in how
series and values are labelled. They have no fixations, so nothing is fitted to them.
"""

from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter
from numpy.random import Generator
from numpy.typing import NDArray

from harness.core.arrays import Floats
from training.chart_pages import DPI, FONTS

CHART_TYPES = ("bars", "grouped bars", "stacked bars", "lines")
NAMES = (
    *("Argentina", "Austria", "Britain", "Canada", "Chile", "Denmark", "France", "Greece", "India"),
    *("Italy", "Japan", "Kenya", "New Zealand", "Norway", "Peru", "Portugal", "South Africa"),
    *("South Korea", "Spain", "United States"),
)
SERIES = (("Coal", "Gas", "Wind"), ("Men", "Women", "Children"), ("1990", "2000", "2010"))
SIZES_PX = ((1000, 650), (1000, 800), (900, 900), (760, 1000))
PALETTES = ("tab10", "Set2", "Dark2", "Paired", "tab20c")
BACKGROUNDS = ("white", "white", "#cddee7", "#f4efe2", "#20262c")


class Asked(NamedTuple):
    """This record holds a question, and the tips of the marks that answer it."""

    kind: str
    text: str
    tips: Floats
    """Each row is a tip's x and y, in pixels from the top left."""


class QuestionChart(NamedTuple):
    """This record holds a chart as an RGB image, with a question of each kind."""

    chart_type: str
    image: NDArray[np.uint8]
    questions: list[Asked]


class _Data(NamedTuple):
    names: list[str]
    series: list[str]
    values: Floats
    """It has a row for each series, and a column for each name."""


def question_chart(seed: int) -> QuestionChart:
    """Return a chart. A seed always gives the same one, and the types take turns."""
    random = np.random.default_rng(seed)
    chart_type = CHART_TYPES[seed % len(CHART_TYPES)]
    data = _random_data(random, chart_type)
    width, height = random.choice(SIZES_PX)
    palette = colormaps[random.choice(PALETTES)](range(3))
    with rc_context(_random_style(random)):
        figure = Figure((width / DPI, height / DPI), dpi=DPI, layout="constrained")
        figure.suptitle("Who uses the most", x=0.03, ha="left", size="x-large", weight="bold")
        figure.supxlabel("Source: simulated data", x=0.03, ha="left", size="small")
        axes = figure.add_subplot()
        axes.set_title("Yearly consumption, tonnes", loc="left", pad=14)
        if chart_type == "lines":
            tips = _draw_lines(axes, random, data, palette)
        else:
            tips = _draw_bars(axes, random, data, palette, chart_type == "stacked bars")
        if len(data.series) > 1 and not (chart_type == "lines" and axes.texts):
            place, columns = (("outside upper right", 3), ("outside right", 1))[random.integers(2)]
            figure.legend(loc=place, ncols=columns, frameon=False)  # type: ignore[call-overload]
        canvas: Any = FigureCanvasAgg(figure)
        canvas.draw()
    tips_px = axes.transData.transform(tips.reshape(-1, 2)).reshape(tips.shape)
    tips_px[..., 1] = height - tips_px[..., 1]
    image = np.array(canvas.buffer_rgba())[..., :3].copy()
    return QuestionChart(chart_type, image, _questions(random, data, tips_px))


def _random_data(random: Generator, chart_type: str) -> _Data:
    series_count = 1 if chart_type == "bars" else random.integers(2, 4)
    if chart_type == "lines":
        names = [str(year) for year in range(random.choice([1975, 1990, 2000]), 2013)]
        series = random.choice(NAMES, series_count, replace=False).tolist()
        steps = random.normal(0, 0.12, (series_count, len(names)))
        values = random.uniform(2, 8, (series_count, 1)) * np.exp(steps.cumsum(axis=1))
    else:
        names = random.choice(NAMES, random.integers(5, 13), replace=False).tolist()
        series = random.choice(SERIES)[:series_count].tolist()
        lowest = -4 if chart_type != "stacked bars" and random.random() < 0.2 else 1
        values = random.uniform(lowest, 10, (series_count, len(names)))
    return _Data(names, series, values * random.choice([0.5, 3, 10, 700]))


def _random_style(random: Generator) -> Any:
    """Return matplotlib settings for the colours, the frame and the font."""
    background = random.choice(BACKGROUNDS)
    text_colour = "0.92" if background == BACKGROUNDS[-1] else "0.1"
    has_frame = random.random() < 0.3
    return {
        "figure.facecolor": background,
        "axes.facecolor": background,
        "axes.axisbelow": random.random() < 0.7,
        "grid.color": "white" if background == "#cddee7" else "0.7",
        "grid.linewidth": random.uniform(0.6, 2),
        "grid.linestyle": random.choice(["-", "-", ":"]),
        "font.family": random.choice(FONTS),
        "font.size": random.uniform(10, 16),
        **{f"{part}.color": text_colour for part in ("text", "xtick", "ytick")},
        **{f"axes.spines.{side}": has_frame for side in ("top", "right", "left")},
    }


def _style_scale(axis: Any, random: Generator, far_side: str) -> None:
    axis.grid(random.random() < 0.8)
    axis.set_major_formatter(StrMethodFormatter(random.choice(["{x:,g}", "{x:g}", "${x:,g}"])))
    if random.random() < 0.5:
        axis.set_ticks_position(far_side)


def _draw_bars(axes: Any, random: Generator, data: _Data, palette: Any, stacked: bool) -> Floats:
    """Draw upright or level bars, and return their tips as (series, name, coordinate)."""
    is_level = random.random() < 0.5
    has_numbers = not stacked and data.values.size < 16 and random.random() < 0.3
    slots = np.arange(len(data.names))
    thickness = random.uniform(0.5, 0.85) / (1 if stacked else len(data.series))
    ends = data.values.cumsum(axis=0) if stacked else data.values
    tips = []
    for index, (values, end) in enumerate(zip(data.values, ends, strict=True)):
        places = slots + (0 if stacked else (index - (len(data.series) - 1) / 2) * thickness)
        draw = axes.barh if is_level else axes.bar
        style = {"color": palette[index], "label": data.series[index]}
        bars = draw(places, values, thickness, end - values, **style)
        if has_numbers:
            axes.bar_label(bars, fmt="%.1f", padding=3, size="small")
        tips.append(np.column_stack([end, places] if is_level else [places, end]))
    if is_level:
        axes.set_yticks(slots, data.names)
        _style_scale(axes.xaxis, random, far_side="top")
    else:
        angle = 0 if len(slots) < 7 else random.choice([45, 90])
        names = [name.replace(" ", " " if angle else "\n") for name in data.names]
        axes.set_xticks(slots, names, rotation=angle, ha="right" if angle == 45 else "center")
        _style_scale(axes.yaxis, random, far_side="right")
    return np.array(tips)


def _draw_lines(axes: Any, random: Generator, data: _Data, palette: Any) -> Floats:
    """Draw lines over the years, and return their points as (series, year, coordinate)."""
    years = np.array(data.names, dtype=int)
    has_names_on_lines = random.random() < 0.5
    for name, values, colour in zip(data.series, data.values, palette, strict=False):
        axes.plot(years, values, color=colour, linewidth=random.uniform(1.5, 4), label=name)
        if has_names_on_lines:
            index = random.integers(len(years) - 2)
            place = years[index], values[index : index + 3].max()
            axes.annotate(name, place, (0, 6), textcoords="offset points", color=colour)
    ticks = years[years % (2 if len(years) < 20 else 5) == 0]
    full = [str(year) for year in ticks]
    shortened = [year if year in (full[0], "2000") else year[2:] for year in full]
    axes.set_xticks(ticks, random.choice([full, shortened, [f"'{year[2:]}" for year in full]]))
    _style_scale(axes.yaxis, random, far_side="right")
    return np.stack(np.broadcast_arrays(years, data.values), axis=2)


def _questions(random: Generator, data: _Data, tips_px: Floats) -> list[Asked]:
    """Ask for one value of a random series, for its two highest, and for one of its extremes."""
    series = random.integers(len(data.series))
    values, tips = data.values[series], tips_px[series]
    subject = "the consumption"
    if len(data.series) > 1:
        name = data.series[series]
        subject += f" for {name if name in NAMES else name.lower()}"
    things = "years" if data.names[0].isdigit() else "countries"
    chosen = random.integers(len(values))
    limit = round(float(np.sort(values)[-3:-1].mean()), 2)
    word, extreme = (("highest", values.argmax()), ("lowest", values.argmin()))[random.integers(2)]
    return [
        Asked("value", f"What was {subject} in {data.names[chosen]}?", tips[[chosen]]),
        Asked("filter", f"In which {things} was {subject} above {limit}?", tips[values > limit]),
        Asked("extremum", f"In which {things} was {subject} the {word}?", tips[[extreme]]),
    ]
