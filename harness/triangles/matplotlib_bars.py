"""This module finds the landmarks of the bars in a matplotlib chart.

matplotlib's display coordinates are pixels from the bottom left of the figure, at the figure's own
dpi. `value_axis` is the index of the coordinate along which the bars grow: 0 for x and 1 for y.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from harness.core.arrays import Floats
from harness.core.bars import Bar, with_distinct_names
from harness.support.errors import HarnessError

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.container import BarContainer
    from matplotlib.figure import Figure


class _DrawnBar(NamedTuple):
    """This is a visible bar, with its base, tip and ruler point in display coordinates."""

    index_in_series: int
    landmarks: list[list[float]]
    value: float
    category: float
    """The data coordinate of its centre, along the axis of categories."""


def bars_from_matplotlib(
    axes: "Axes | Figure", image: str = "chart", dpi: float | None = None
) -> list[Bar]:
    """Find the landmarks of every visible bar of a matplotlib chart.

    The bars may be vertical, horizontal, stacked or negative. Their landmarks are pixels of the
    image that `savefig(dpi=dpi)` writes without `bbox_inches="tight"`, which would crop it.

    Args:
        axes: The axes on which `bar` or `barh` drew, or a whole figure.
        image: The name of the image, which each bar gets as its `image`.
        dpi: The resolution at which the figure will be saved. The default is the figure's own.

    Returns:
        The bars. Those of axes are named SERIES/INDEX: "0/2" is the third bar of the first call of
        `bar` or `barh`. Those of a figure are named by their labels, as in "north, 2024". They
        have `units_per_px` only if their scale is linear.

    Raises:
        HarnessError: The axes have no bars.
    """
    from matplotlib.figure import Figure

    figure = axes.get_figure(root=True)
    assert figure is not None
    # The layout and the axes' limits are not final until the figure has been drawn.
    figure.draw_without_rendering()
    zoom = (dpi or figure.dpi) / figure.dpi
    if isinstance(axes, Figure):
        panels, bars = axes.axes, labelled_bars(axes, image, zoom)
    else:
        panels, bars = [axes], [bar for bar, _ in _bars_on(axes, image, zoom)]
    if not any(map(_bar_series, panels)):
        raise HarnessError("These axes have no bars. Draw some with `bar` or `barh` first.")
    return bars


def labelled_bars(figure: "Figure", image: str, zoom: float = 1) -> list[Bar]:
    """Return the bars of a figure that has been drawn, each named by what the chart calls it."""
    panels = [axes for axes in figure.axes if axes.name == "rectilinear" and _bar_series(axes)]
    bars = []
    for axes in panels:
        panel_title = axes.get_title() or axes.get_title("left") if len(panels) > 1 else ""
        for bar, label in _bars_on(axes, image, zoom):
            bars.append(replace(bar, name=f"{panel_title}: {label}" if panel_title else label))
    return with_distinct_names(bars)


def _bar_series(axes: "Axes") -> list["BarContainer"]:
    from matplotlib.container import BarContainer

    return [series for series in axes.containers if isinstance(series, BarContainer)]


def _bars_on(axes: "Axes", image: str, zoom: float) -> Iterator[tuple[Bar, str]]:
    """Yield each visible bar under the name SERIES/INDEX, with its label."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    height = float(figure.bbox.height)
    for series_index, series in enumerate(_bar_series(axes)):
        value_axis = 0 if series.orientation == "horizontal" else 1
        units_per_px = _units_per_px(axes, value_axis, zoom)
        category_of = _category_labels(axes, 1 - value_axis)
        # matplotlib begins a label with an underscore if the user gave none.
        series_label = "" if (series.get_label() or "_").startswith("_") else series.get_label()
        for drawn in _visible_bars(axes, series, value_axis):
            base, tip, ruler = ((x * zoom, (height - y) * zoom) for x, y in drawn.landmarks)
            bar = Bar(
                image=image,
                name=f"{series_index}/{drawn.index_in_series}",
                base=base,
                tip=tip,
                ruler=ruler,
                units_per_px=units_per_px,
                value=drawn.value,
            )
            labels = dict.fromkeys(filter(None, [category_of(drawn.category), series_label]))
            yield bar, ", ".join(labels) or bar.name


def _category_labels(axes: "Axes", category_axis: int) -> Callable[[float], str]:
    """Return the function that gives the label of a bar at a place on the axis of categories."""
    from matplotlib.ticker import ScalarFormatter

    axis = (axes.xaxis, axes.yaxis)[category_axis]
    formatter = axis.get_major_formatter()
    places = np.asarray(axis.get_majorticklocs())
    if not len(places):
        return lambda place: ""
    if isinstance(formatter, ScalarFormatter):
        return lambda place: f"{place:g}"
    labels = formatter.format_ticks(places.tolist())
    return lambda place: labels[np.abs(places - place).argmin()]


def _visible_bars(axes: "Axes", series: "BarContainer", value_axis: int) -> Iterator[_DrawnBar]:
    category_axis = 1 - value_axis
    low, high = _value_limits(axes, value_axis)
    rulers = _ruler_positions(axes, value_axis)
    for index, patch in enumerate(series.patches):
        corner = np.array(patch.get_xy())
        size = np.array([patch.get_width(), patch.get_height()])
        start, value = corner[value_axis], size[value_axis]
        centre = corner + size / 2
        ends = np.array([centre, centre])
        # A truncated or logarithmic axis cuts the bar off where the reader sees it begin.
        ends[:, value_axis] = np.clip([start, start + value], low, high)
        base, tip = axes.transData.transform(ends)

        position = tip[category_axis]
        is_in_view = axes.bbox.min[category_axis] <= position <= axes.bbox.max[category_axis]
        has_length = abs(tip[value_axis] - base[value_axis]) > 0
        if patch.get_visible() and is_in_view and has_length:
            ruler = tip.copy()
            ruler[category_axis] = rulers[np.abs(rulers - position).argmin()]
            landmarks = np.array([base, tip, ruler]).tolist()
            yield _DrawnBar(
                index_in_series=index,
                landmarks=landmarks,
                value=float(value),
                category=float(centre[category_axis]),
            )


def _value_limits(axes: "Axes", value_axis: int) -> list[float]:
    """Return the lowest and the highest value that the scale shows."""
    axis = (axes.xaxis, axes.yaxis)[value_axis]
    return sorted(axis.get_view_interval())


def _units_per_px(axes: "Axes", value_axis: int, zoom: float) -> float | None:
    """Return the data's units per pixel of the saved image, or None for a non-linear scale."""
    axis = (axes.xaxis, axes.yaxis)[value_axis]
    if axis.get_scale() != "linear":
        return None
    low, high = _value_limits(axes, value_axis)
    return float((high - low) / axes.bbox.size[value_axis]) / zoom


def _ruler_positions(axes: "Axes", value_axis: int) -> Floats:
    """Return the display coordinate of each side of the axes on which the scale is labelled.

    A scale without labels is taken to be on the usual side, which is the bottom or the left.
    """
    if value_axis == 0:
        ticks = axes.xaxis.get_tick_params()
        usual_label, opposite_label = "labelbottom", "labeltop"
    else:
        ticks = axes.yaxis.get_tick_params()
        usual_label, opposite_label = "labelleft", "labelright"
    usual_side, opposite_side = axes.bbox.get_points()[:, 1 - value_axis]
    if not ticks.get(opposite_label):
        return np.array([usual_side])
    if not ticks.get(usual_label):
        return np.array([opposite_side])
    return np.array([usual_side, opposite_side])
