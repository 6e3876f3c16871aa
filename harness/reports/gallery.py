"""The figure that sets images beside people's fixations and models' maps."""

import textwrap
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from harness.core.images import read_rgb
from harness.pipeline.gallery import Example
from harness.reports.drawing import new_figure, plain, show_image

PANEL_INCHES = 1.7
DPI = 200
# A very tall or wide image is drawn smaller, so that it does not take the page.
LEAST_HEIGHT_SHARE, MOST_HEIGHT_SHARE = 0.4, 1.3
LINE_CHARACTERS = 24
LINE_INCHES = 0.13


def gallery_figure(examples: Sequence[Example], models: Sequence[str]) -> Figure:
    """Return a figure with a row for each example, and a column for each model's title."""
    titles = ["Image", "People", *models]
    shapes = (example.fixations.shape for example in examples)
    heights = [
        min(max(rows / columns, LEAST_HEIGHT_SHARE), MOST_HEIGHT_SHARE) for rows, columns in shapes
    ]
    labels = [_label(example) for example in examples]
    text_inches = sum(LINE_INCHES * (label.count("\n") + 1) for label in labels) + 0.3
    figure = new_figure(PANEL_INCHES * len(titles), PANEL_INCHES * sum(heights) + text_inches)
    figure.set_dpi(DPI)
    grid = figure.subplots(len(examples), len(titles), squeeze=False, height_ratios=heights)
    for example, label, panels in zip(examples, labels, grid, strict=True):
        show_image(panels[0], read_rgb(example.path))
        _write_below(panels[0], label)
        for axes, values in zip(panels[1:], [example.density, *example.maps], strict=True):
            axes.imshow(values, cmap="inferno")
            axes.set(xticks=[], yticks=[], frame_on=False)
        _write_below(panels[1], f"{len(example.fixations):,} fixations")
        for axes, caption in zip(panels[2:], example.captions, strict=False):
            _write_below(axes, caption)
    for axes, title in zip(grid[0], titles, strict=True):
        axes.set_title(plain(_wrapped(title, max_lines=2)), fontsize=9)
    return figure


def _label(example: Example) -> str:
    """Return the image's name, or an item's question."""
    question = example.fixations.question
    return _wrapped(question.text if question else example.fixations.image, max_lines=4)


def _wrapped(text: str, max_lines: int) -> str:
    return textwrap.fill(text, LINE_CHARACTERS, max_lines=max_lines, placeholder="…")


def _write_below(axes: Axes, text: str) -> None:
    axes.set_xlabel(plain(text), fontsize=8, labelpad=2)
