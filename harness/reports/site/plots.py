"""The site's two plots of the models: accuracy against time, and charts against scenes."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from harness.core.choices import Domain
from harness.reports.drawing import COLOURS, new_figure, plain
from harness.store.overall import ALL_DOMAINS, OverallBoard
from harness.store.site_results import Cost

SIZE_INCHES = (5.4, 4)
MOST_LABELS = 12
MAX_LABEL_LENGTH = 24
DEVICE_STYLES = {"cpu": ("CPU", "o", COLOURS[0]), "cuda": ("GPU", "^", COLOURS[1])}
# A label is tried at these offsets from its point, in typographic points, until it covers no other.
LABEL_PLACES = ((6, 3, "left"), (-6, 3, "right"), (6, -9, "left"), (-6, -9, "right"))


class _Point(NamedTuple):
    model: str
    x: float
    y: float


def cost_figure(board: OverallBoard, costs: Sequence[Cost]) -> Figure | None:
    """Return each ranked model's overall share against its time, or None if none has both."""
    shares = _ranked_shares(board, ALL_DOMAINS)
    costs = [cost for cost in costs if cost.model in shares]
    if not costs:
        return None
    figure, axes = _new_plot("seconds an image, with the start-up", "overall share")
    axes.set_xscale("log")
    points = []
    for device, (label, marker, colour) in DEVICE_STYLES.items():
        own = [
            _Point(cost.model, cost.seconds_per_image, shares[cost.model])
            for cost in costs
            if cost.device == device
        ]
        if own:
            _, x, y = zip(*own, strict=True)
            axes.scatter(x, y, color=colour, marker=marker, label=label)
            points += own
    axes.xaxis.set_major_formatter("{x:g}")
    # Without its frame, the legend's marker would look like one more model.
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=2, handletextpad=0)
    _label_best(figure, axes, points)
    return figure


def domains_figure(board: OverallBoard) -> Figure | None:
    """Return each ranked model's share on charts against that on scenes, or None without both."""
    scenes, charts = (_ranked_shares(board, domain) for domain in Domain)
    points = [
        _Point(model, share, charts[model]) for model, share in scenes.items() if model in charts
    ]
    if not points:
        return None
    figure, axes = _new_plot("share on scenes", "share on charts")
    _, x, y = zip(*points, strict=True)
    axes.scatter(x, y, color=COLOURS[0])
    axes.axline((0, 0), slope=1, color="#999999", linewidth=0.8, linestyle="--", zorder=0)
    _label_best(figure, axes, points)
    return figure


def _ranked_shares(board: OverallBoard, domain: str) -> dict[str, float]:
    shares = (by_domain.get(domain) for by_domain in board.models)
    return {one.model: one.share for one in shares if one and one.rank and one.share is not None}


def _new_plot(x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = new_figure(*SIZE_INCHES)
    figure.set_dpi(160)
    axes = figure.subplots()
    axes.set(xlabel=x_label, ylabel=y_label, axisbelow=True, xmargin=0.15, ymargin=0.1)
    axes.grid(color="#e8e8e8")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _label_best(figure: Figure, axes: Axes, points: Sequence[_Point]) -> None:
    """Name the highest points, wherever there is room for a name."""
    figure.draw_without_rendering()
    taken: list[Bbox] = []
    for model, x, y in sorted(points, key=lambda point: -point.y)[:MOST_LABELS]:
        for across, up, side in LABEL_PLACES:
            text = plain(model[:MAX_LABEL_LENGTH])
            label = axes.annotate(
                text, (x, y), (across, up), textcoords="offset points", ha=side, fontsize=9
            )
            label.set_in_layout(False)
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and box.x1 < figure.bbox.x1:
                taken.append(box)
                break
            label.remove()
