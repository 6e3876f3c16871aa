"""Generated charts with much text, and simulated fixations that mostly read it.

No open data set that we may train on has text in its charts. Studies of published charts agree
that viewers read first, titles most of all. The weights here are our guess at that, not a fit.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

SIZES = ((1000, 650), (1000, 800), (1000, 500), (900, 900), (760, 1000), (580, 1000))
FONTS = ("DejaVu Sans", "DejaVu Sans", "DejaVu Serif", "STIXGeneral", "DejaVu Sans Mono")
PALETTES = ("tab10", "Set2", "Dark2", "Paired", "viridis", "Blues_r", "Greys_r", "RdYlBu", "tab20c")
ROLE_WEIGHTS = {"title": 3.2, "paragraph": 1.5, "label": 1.0, "tick": 0.45, "source": 0.4}
TEXT_SHARE, MARKS_SHARE = 0.68, 0.26
FIXATIONS = 1500
SCATTER_PX = 14


def simulated_chart(seed: int) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """An image, and rows of x and y."""
    random = np.random.default_rng(seed)
    width, height = SIZES[random.integers(len(SIZES))]
    dark = random.random() < 0.15
    tint = np.ones(3) if random.random() < 0.6 else random.uniform(0.8, 1, 3)
    ground, ink = (tuple(tint * random.uniform(0, 0.2)), "0.92") if dark else (tuple(tint), "0.1")
    style: Any = {
        **dict.fromkeys(["figure.facecolor", "axes.facecolor"], ground),
        **dict.fromkeys(["text.color", "axes.labelcolor", "xtick.color", "ytick.color"], ink),
        **dict.fromkeys(["axes.spines.top", "axes.spines.right"], random.random() < 0.4),
        "axes.edgecolor": "0.5",
        "axes.grid": random.random() < 0.5,
        "axes.axisbelow": True,
        "font.family": FONTS[random.integers(len(FONTS))],
        "font.size": random.uniform(7, 15),
    }
    with rc_context(style):
        figure = Figure((width / 100, height / 100), dpi=100)
        _compose(figure, random, style["font.size"])
        canvas: Any = FigureCanvasAgg(figure)
        texts = _texts_drawn(figure, canvas)
    image = np.array(canvas.buffer_rgba())[..., :3].copy()
    return image, _fixations(image, texts, random)


def _words(random: Generator, most: int, least: int = 1) -> str:
    consonants, vowels = list("bcddfghllmnnprrssttvwy"), list("aaeeeiioou")
    words = []
    for length in random.integers(2, 10, random.integers(least, max(most, least) + 1)):
        letters = [
            random.choice(vowels if random.random() < 0.42 else consonants) for _ in range(length)
        ]
        words.append(str(random.integers(10, 2030)) if random.random() < 0.07 else "".join(letters))
    return " ".join(words).capitalize()


def _compose(figure: Figure, random: Generator, size: float) -> None:
    width, height = figure.bbox.size
    left, top, bottom = random.uniform(0.015, 0.08), random.uniform(0.95, 0.99), 0.1
    x, align = (0.5, "center") if random.random() < 0.3 else (left, "left")

    def line(x: float, y: float, role: str, points: float, span: float, **style: Any) -> float:
        most = int(span * width / points / 5.6)
        words = _words(random, most, most - 1 if role == "paragraph" else 2)
        words = words.upper() if role == "title" and random.random() < 0.2 else words
        figure.text(x, y, words, size=points, va="top", gid=role, **style)
        return float(y - 1.75 * points / height)

    colour = {"color": random.uniform(0.1, 0.8, 3)} if random.random() < 0.25 else {}
    if random.random() < 0.85:
        bold = "bold" if random.random() < 0.7 else "normal"
        top = line(
            x, top, "title", size * random.uniform(1.2, 2.4), 0.75, ha=align, weight=bold, **colour
        )
    for _ in range(random.choice([0, 1, 1, 2, 4])):
        top = line(x, top, "paragraph", size, random.uniform(0.4, 0.85), ha=align)
    for _ in range(random.choice([0, 1, 1, 2])):
        line(left, bottom - 0.07, "source", size * 0.8, 0.7)
        bottom += 0.03
    span = [left + 0.09, 0.96]
    if random.random() < 0.25:  # A column of text beside the charts
        side, y = int(random.integers(2)), top - random.uniform(0.02, 0.3)
        span[side] += 0.28 - 0.56 * side
        for _ in range(random.integers(3, 12)):
            y = line((left, 0.72)[side], y, "paragraph", size, 0.26)
    rows, columns = ((1, 1), (1, 1), (1, 1), (1, 2), (2, 1), (2, 2))[random.integers(6)]
    layout = {"left": span[0], "right": span[1], "top": top - 0.07, "bottom": bottom}
    grid = figure.add_gridspec(rows, columns, wspace=0.4, hspace=0.5, **layout)
    for cell in range(rows * columns):
        _panel(figure.add_subplot(grid[cell]), random, titled=rows * columns > 1)


def _panel(axes: Any, random: Generator, titled: bool) -> None:
    count = int(random.integers(3, 13))
    colours = colormaps[PALETTES[random.integers(len(PALETTES))]](random.uniform(0, 0.8, count))
    names = [_words(random, 2)[:14] for _ in range(count)]
    draw = PLOTS[random.integers(len(PLOTS))]
    draw(axes, random, names, colours)
    if titled and random.random() < 0.8:
        axes.set_title(
            _words(random, 4), weight="bold", gid="paragraph", loc=random.choice(["left", "center"])
        )
    if axes.axison and draw is not _pie and random.random() < 0.5:
        axes.set(xlabel=_words(random, 3), ylabel=_words(random, 3))
    if axes.get_legend_handles_labels()[0] and random.random() < 0.75:
        axes.legend(loc=int(random.integers(1, 10)), frameon=random.random() < 0.5)
    for _ in range(random.choice([0, 0, 1, 3])):
        note = "\n".join(_words(random, 3) for _ in range(random.integers(1, 4)))
        axes.text(*random.uniform(0.05, 0.75, 2), note, transform=axes.transAxes)


def _bars(axes: Any, random: Generator, names: list[str], colours: Any) -> None:
    values, below = random.uniform(5, 100, (random.choice([1, 1, 2, 3]), len(names))), 0
    sideways = random.random() < 0.5
    names = (
        names if sideways else [name[: 40 // len(names)] + " " * i for i, name in enumerate(names)]
    )
    for series, colour, name in zip(values, colours, names, strict=False):
        label = name if len(values) > 1 else None
        bars = (axes.barh if sideways else axes.bar)(
            names, series, 0.7, below, color=colour, label=label
        )
        below = below + series
    if random.random() < 0.5:
        axes.bar_label(bars, fmt="%.1f", padding=3)


def _lines(axes: Any, random: Generator, names: list[str], colours: Any) -> None:
    x = np.linspace(1950, 2020, random.choice([8, 20, 120]))
    y = random.normal(size=(min(len(names), int(random.integers(1, 6))), len(x))).cumsum(axis=1)
    if random.random() < 0.25:
        axes.stackplot(x, np.abs(y) + 1, colors=colours, labels=names[: len(y)])
        return
    direct = random.random() < 0.4
    for series, name, colour in zip(y, names, colours, strict=False):
        axes.plot(
            x, series, color=colour, linewidth=random.uniform(1, 3), label=None if direct else name
        )
        if direct:
            axes.text(
                x[(at := random.integers(len(x)))], series[at], name, color=colour, va="bottom"
            )


def _scatter(axes: Any, random: Generator, names: list[str], colours: Any) -> None:
    for name, colour in zip(names[:3], colours, strict=False):
        x, y = random.normal(random.normal(size=(2, 1)), 1, (2, random.choice([6, 30, 150])))
        axes.scatter(x, y, random.uniform(8, 3000 / len(x), len(x)), [colour], label=name)
        for point in zip(x[:3], y[:3], strict=True):
            axes.text(*point, _words(random, 1))


def _pie(axes: Any, random: Generator, names: list[str], colours: Any) -> None:
    wedge = {"width": random.choice([1, 0.5])}
    values = random.uniform(1, 8, len(names))
    axes.pie(values, labels=names, colors=colours, autopct="%.0f%%", wedgeprops=wedge)


def _regions(axes: Any, random: Generator, names: list[str], colours: Any) -> None:
    """Like a map."""
    field = gaussian_filter(random.normal(size=(90, 120)), random.uniform(3, 9))
    axes.contourf(field, np.quantile(field, [0.45, 0.6, 0.8, 0.9, 1]), colors=colours)
    for name in names:
        axes.text(*random.uniform(5, (105, 85)), name)
    axes.set_axis_off()


def _table(axes: Any, random: Generator, names: list[str], colours: Any) -> None:
    columns = int(random.integers(2, 6))
    for row, name in enumerate(["", *names]):
        y = 1 - (row + 0.5) / (len(names) + 1)
        axes.text(-0.08, y, name)
        if row % 2:
            axes.axhspan(y - 0.02, y + 0.05, color=colours[0], alpha=0.2)
        for x in np.linspace(0.35, 0.9, columns):
            cell = f"{random.uniform(0, 99):.1f}" if row else _words(random, 1)[:7]
            axes.text(x, y, cell, gid="tick" if row else "paragraph")
    axes.set(xlim=(0, 1), ylim=(0, 1))
    axes.set_axis_off()


PLOTS: tuple[Callable[[Any, Generator, list[str], Any], None], ...]
PLOTS = (_bars, _bars, _bars, _lines, _lines, _scatter, _pie, _regions, _table)


def _texts_drawn(figure: Figure, canvas: Any) -> list[tuple[NDArray[np.float64], float]]:
    """Each one's left, top, right and bottom, and how much it is read."""
    canvas.draw()
    width, height = figure.bbox.size
    unseen: set[Text] = set()
    for axes in figure.axes:
        for axis in (axes.xaxis, axes.yaxis):
            low, high = sorted(axis.get_view_interval())
            unseen |= set(axis.findobj(Text))
            shown = [
                tick.label1 for tick in axis.get_major_ticks() if low <= tick.get_loc() <= high
            ]
            unseen -= {axis.label, *shown} if axes.axison else set()
    found = []
    for text in dict.fromkeys(figure.findobj(Text)):
        if text in unseen or not (text.get_visible() and (words := text.get_text().strip())):
            continue
        left, low, right, high = text.get_window_extent().extents
        box = np.array([left, height - high, right, height - low])
        is_number = not any(map(str.isalpha, words))
        weight = ROLE_WEIGHTS[text.get_gid() or ("tick" if is_number else "label")]
        early = np.exp(-0.9 * box[1] / height - 0.4 * box[0] / width)  # Reading starts top left.
        found.append((box, weight * len(words) ** 0.7 * early))
    return found


def _fixations(
    image: NDArray[np.uint8], texts: list[tuple[NDArray[np.float64], float]], random: Generator
) -> NDArray[np.float64]:
    size = np.array(image.shape[1::-1])
    boxes, weights = np.array([box for box, _ in texts]), np.array([weight for _, weight in texts])
    chosen = random.choice(boxes, int(TEXT_SHARE * FIXATIONS), p=weights / weights.sum())
    reading = chosen[:, :2] + random.beta(1.3, 1.6, (len(chosen), 2)) * (
        chosen[:, 2:] - chosen[:, :2]
    )

    small = image[::4, ::4].astype(float)
    ink = np.abs(small - np.median(small, axis=(0, 1))).mean(axis=2)
    rows, columns = np.ogrid[-1 : 1 : ink.shape[0] * 1j, -1 : 1 : ink.shape[1] * 1j]
    marks = (np.hypot(*np.gradient(gaussian_filter(ink, 1))) + ink / 20) * np.exp(
        -(rows**2) - columns**2
    )
    cells = random.choice(marks.size, int(MARKS_SHARE * FIXATIONS), p=marks.ravel() / marks.sum())
    looking = 4.0 * np.column_stack(np.unravel_index(cells, marks.shape)[::-1])

    wandering = random.normal(size / 2, size / 6, (FIXATIONS - len(reading) - len(looking), 2))
    points = np.concatenate([reading, looking, wandering])
    points += SCATTER_PX * random.standard_t(6, points.shape)
    return np.asarray(points[((points >= 0) & (points < size)).all(axis=1)])
