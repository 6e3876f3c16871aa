"""This module draws the figures of `harness triangles --figures`."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon
from PIL.Image import Image

from harness.core.bars import LANDMARKS
from harness.core.images import read_rgb
from harness.readers.fixation_data import FixationData
from harness.reports.drawing import (
    COLOURS,
    draw_landmarks,
    new_figure,
    plain,
    save_figure,
    show_image,
)
from harness.triangles.analysis import BarAnalysis
from harness.triangles.patterns import RING_EDGES_DEG
from harness.triangles.rice import bias
from harness.triangles.shape import bookstein

TRIANGLES_ON_CHART = 30
TRIANGLES_IN_SHAPE_PANEL = 600
BIAS_CURVE_SIGMAS_PX = (5, 10, 20, 40, 80)
MAX_FILE_STEM_LENGTH = 100


def save_bar_figures(analyses: Sequence[BarAnalysis], data: FixationData, folder: Path) -> None:
    """Write one PNG for each bar into `folder`, and `bias.png` for all of them together."""
    for number, analysis in enumerate(analyses, 1):
        bar = analysis.bar
        stem = re.sub(r"[^\w-]+", "_", f"{number}-{bar.image}-{bar.name}")[:MAX_FILE_STEM_LENGTH]
        image = read_rgb(data.files[bar.image], data.rotation)
        save_figure(bar_figure(analysis, image), folder / f"{stem}.png")
    save_figure(bias_figure(analyses), folder / "bias.png")


def bar_figure(analysis: BarAnalysis, image: Image) -> Figure:
    """Return a figure of a bar's clusters on its chart, its intensities and its triangle shapes."""
    figure = new_figure(11, 6.2)
    panels = figure.subplot_mosaic([["chart", "rings"], ["chart", "shape"]], width_ratios=[2.4, 1])
    _draw_chart(panels["chart"], analysis, image)
    _draw_intensity_by_distance(panels["rings"], analysis)
    _draw_shapes(panels["shape"], analysis)
    if analysis.why_no_cluster:
        figure.supxlabel("\n".join(analysis.why_no_cluster.values()), fontsize="small")
    return figure


def bias_figure(analyses: Sequence[BarAnalysis]) -> Figure:
    """Return a plot of the bias against a bar's length, like Figure 10 of the paper.

    It has a curve for each of several typical spreads, and a dot for each analysed bar.
    """
    figure = new_figure(6.5, 4.2)
    axes = figure.subplots()
    bar_lengths = [analysis.bar.length_px for analysis in analyses]
    bar_biases = [analysis.errors.bias_px for analysis in analyses]
    lengths = np.linspace(0, 1.1 * max(bar_lengths), 200)
    for colour, sigma in zip(COLOURS, BIAS_CURVE_SIGMAS_PX, strict=False):
        biases = [bias(length, sigma) for length in lengths]
        axes.plot(lengths, biases, color=colour, label=f"{sigma} px")
    axes.scatter(bar_lengths, bar_biases, s=22, c="black", zorder=3, label="these bars")
    axes.set(xlabel="bar length h (px)", ylabel="bias E[D] - h (px)")
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.legend(title="the edge's sigma", frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def _draw_chart(axes: Axes, analysis: BarAnalysis, image: Image) -> None:
    """Draw the chart with all fixations, some sampled triangles and the three clusters."""
    bar, fixations = analysis.bar, analysis.fixations
    show_image(axes, image)
    axes.scatter(fixations.x, fixations.y, s=5, c="#999999", alpha=0.5, linewidths=0)
    for corners in analysis.triangles[:TRIANGLES_ON_CHART]:
        axes.add_patch(Polygon(corners, fill=False, edgecolor="#333333", alpha=0.25, linewidth=0.6))
    for index, name in enumerate(LANDMARKS):
        spread, colour = analysis.spreads_px[index], COLOURS[index]
        label = f"{name}: no cluster" if np.isnan(spread) else f"{name}: sigma {spread:.0f} px"
        x, y = analysis.clusters[index].T
        axes.scatter(x, y, s=9, c=colour, linewidths=0, label=label)
        if not np.isnan(spread):
            centre = tuple(bar.landmarks[index])
            axes.add_patch(Circle(centre, radius=2 * spread, fill=False, color=colour))
    draw_landmarks(axes, bar)
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False, markerscale=2)
    axes.set_title(plain(f"{bar.image}, bar {bar.name} (circles at two sigma)"))


def _draw_intensity_by_distance(axes: Axes, analysis: BarAnalysis) -> None:
    intensities = np.nan_to_num(analysis.intensity_by_distance)
    axes.stairs(intensities, RING_EDGES_DEG, fill=True, color=COLOURS[1])
    axes.set(xlabel="degrees from the tip", ylabel="fixations per square degree")


def _draw_shapes(axes: Axes, analysis: BarAnalysis) -> None:
    """Draw the true triangle in Bookstein coordinates, and the ruler points of sampled ones."""
    true_u = analysis.triangle_shape.bookstein_u_true
    true_v = analysis.triangle_shape.bookstein_v_true
    # A triangle whose base and tip coincide has no finite coordinates, so it is not drawn.
    with np.errstate(divide="ignore", invalid="ignore"):
        sampled = bookstein(analysis.triangles[:TRIANGLES_IN_SHAPE_PANEL])
    axes.scatter(sampled.real, sampled.imag, s=3, c=COLOURS[2], alpha=0.5, linewidths=0)
    axes.plot([-0.5, 0.5, true_u, -0.5], [0, 0, true_v, 0], color="black", linewidth=1)
    axes.set(xlabel="Bookstein u", ylabel="Bookstein v", aspect="equal")
    half_range = 1.6 * max(np.hypot(true_u, true_v), 1)
    axes.set_xlim(-half_range, half_range)
    axes.set_ylim(true_v / 2 - half_range, true_v / 2 + half_range)
