"""This module draws a matplotlib figure, and finds its regions by drawing each role alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.text import Text
from PIL import Image

from harness.core.images import as_rgb, check_size
from harness.readers.charts.chart import ROLES, Chart, Mask, regions_around
from harness.triangles.matplotlib_bars import labelled_bars


def chart_from_figure(figure: Figure, name: str) -> Chart:
    """Return the figure as `savefig` draws it at its own dpi."""
    width, height = map(int, figure.bbox.size)
    check_size(width * height)
    renderer: Any = RendererAgg(width, height, figure.dpi)  # type: ignore[no-untyped-call]
    figure.draw(renderer)
    image = as_rgb(Image.fromarray(np.array(renderer.buffer_rgba())))
    artists = [(role, artist) for role, artist in _artists(figure) if artist.get_visible()]

    def ink_of(role: str) -> Mask:
        renderer.clear()
        for own_role, artist in artists:
            if own_role == role:
                artist.draw(renderer)
        return np.asarray(np.asarray(renderer.buffer_rgba())[..., 3] > 0)

    ink = {role: ink_of(role) for role in ROLES}
    return Chart(name, image, regions_around(ink), labelled_bars(figure, name))


def _artists(figure: Any) -> Iterator[tuple[str, Artist]]:
    """Yield what a figure or a subfigure shows, with its role. Frames and grids have none."""
    roles = {figure.get_supxlabel(): "axes", figure.get_supylabel(): "axes"}
    roles[figure.get_suptitle()] = "title"
    for text in figure.texts:
        yield roles.get(text.get_text(), "labels"), text
    for legend in figure.legends:
        yield "legend", legend
    for subfigure in figure.subfigs:
        yield from _artists(subfigure)
    for axes in figure.axes:
        if axes.figure is figure and axes.get_visible():
            yield from _artists_on(axes)


def _artists_on(axes: Axes) -> Iterator[tuple[str, Artist]]:
    if axes.get_label() == "<colorbar>":
        yield "legend", axes
        return
    for child in axes.get_children():
        if isinstance(child, Text):
            # The only texts that the user has not placed are the titles.
            yield "labels" if child in axes.texts else "title", child
    if legend := axes.get_legend():
        yield "legend", legend
    for mark in (*axes.patches, *axes.lines, *axes.collections, *axes.images):
        yield "marks", mark
    for axis in (axes.xaxis, axes.yaxis):
        if axes.axison and axis.get_visible():
            low, high = sorted(axis.get_view_interval())
            ticks = [
                tick
                for tick in axis.get_major_ticks(len(axis.get_majorticklocs()))
                if low <= tick.get_loc() <= high
            ]
            for tick in ticks:
                yield from (("axes", tick.label1), ("axes", tick.label2))
            yield "axes", axis.label
    for inset in axes.child_axes:
        if isinstance(inset, Axes):
            yield from _artists_on(inset)
