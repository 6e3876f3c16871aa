"""The figure of `harness look`: charts side by side, under their predicted attention."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from harness.pipeline.looking import Attention
from harness.reports.drawing import COLOURS, new_figure, plain, show_image

PANEL_INCHES = 5.5
REGION_INCHES = 0.3
MOST_REGIONS_DRAWN = 12
MOST_OPAQUE = 0.7
NOTE_CHARACTERS_PER_INCH = 16


def look_figure(charts: Sequence[Attention], note: str) -> Figure:
    """Return a column for each chart, with its picture above the shares of its regions."""
    tallest = max(rows / columns for rows, columns in (one.chart.shape for one in charts))
    regions = min(max(len(one.chart.regions) for one in charts), MOST_REGIONS_DRAWN)
    heights = [PANEL_INCHES * min(max(tallest, 0.3), 1.5), REGION_INCHES * regions]
    width = PANEL_INCHES * len(charts)
    figure = new_figure(width, sum(heights) + 1.3)
    panels = figure.subfigures(
        2, squeeze=False, height_ratios=[heights[0] + 0.3, heights[1] + 1]
    ).flat
    pictures, shares = (panel.subplots(1, len(charts), squeeze=False)[0] for panel in panels)
    # All charts share one scale, in multiples of even attention, so that they can be compared.
    peak = max(np.quantile(one.density * one.density.size, 0.995) for one in charts)
    largest_share = max(
        max(share.share, share.area, share.measured or 0) for one in charts for share in one.shares
    )
    for attention, picture_axes, share_axes in zip(charts, pictures, shares, strict=True):
        _draw_picture(picture_axes, attention, peak)
        _draw_shares(share_axes, attention, largest_share)
    wrapped = textwrap.fill(note, int(NOTE_CHARACTERS_PER_INCH * width))
    panels[1].supxlabel(plain(wrapped), fontsize=8, color="#555555")
    return figure


def _draw_picture(axes: Axes, attention: Attention, peak: float) -> None:
    height, width = attention.chart.shape
    show_image(axes, attention.chart.image.copy())
    step = max(max(height, width) // 700, 1)
    level = np.clip(attention.density[::step, ::step] * height * width / peak, 0, 1)
    colours = colormaps["YlOrRd"](level)
    colours[..., 3] = MOST_OPAQUE * np.sqrt(level)
    axes.imshow(colours, extent=(0, width, height, 0))
    axes.set_title(plain(attention.chart.name))


def _draw_shares(axes: Axes, attention: Attention, largest_share: float) -> None:
    shares = attention.shares
    if len(shares) > MOST_REGIONS_DRAWN:
        shares = sorted(shares, key=lambda share: -share.share)[:MOST_REGIONS_DRAWN]
    series = [("attention", "share", COLOURS[5]), ("area", "area", COLOURS[8])]
    if attention.fixations is not None:
        series.insert(1, ("measured", "measured", COLOURS[0]))
    thickness = 0.8 / len(series)
    for number, (label, field, colour) in enumerate(series):
        places = np.arange(len(shares)) + (number + 0.5) * thickness - 0.4
        axes.barh(
            places,
            [getattr(share, field) for share in shares],
            thickness,
            color=colour,
            label=label,
        )
    names = [plain(textwrap.shorten(share.region, 30, placeholder="…")) for share in shares]
    axes.set_yticks(range(len(shares)), names)
    axes.set(xlim=(0, 1.05 * largest_share), ylim=(len(shares) - 0.5, -0.5))
    axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(
        loc="lower right", bbox_to_anchor=(1, 0.97), ncols=len(series), frameon=False, fontsize=8
    )
