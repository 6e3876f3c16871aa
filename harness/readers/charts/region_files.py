"""This module reads the regions of charts from a table of rectangles."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from harness.core.fixations import Shape
from harness.core.spelling import spelling_key
from harness.readers.charts.chart import Chart, Mask
from harness.readers.delimited import read_columns
from harness.readers.names import ImageNames
from harness.readers.numbers import MAX_COORDINATE, read_numbers
from harness.support.errors import HarnessError, some_of

BOX = ("left", "top", "width", "height")
MAX_REGIONS = 200


def with_regions_from(path: Path, charts: Sequence[Chart]) -> list[Chart]:
    """Return the charts with the regions that a file gives them, in place of their own.

    A row applies to the chart that its `image` names, or to all if that is empty. Rows with the
    same `region` make one region together.
    """
    columns = read_columns(path, ["region", *BOX], ["image"])
    if not columns.lines:
        raise HarnessError(f"{path} has no regions. Add a row for each below the header.")
    boxes = np.column_stack(read_numbers(columns, BOX, below=MAX_COORDINATE))
    names = _in_first_spelling(columns.cells["region"])
    images = columns.cells["image"]
    if len(set(names)) > MAX_REGIONS:
        raise HarnessError(
            f"{path} has {len(set(names)):,} regions, and the limit is {MAX_REGIONS}."
        )
    chart_of = ImageNames(chart.name for chart in charts).match(filter(None, images))
    if all(images) and not chart_of:
        raise HarnessError(f"{path} has regions only for {some_of(sorted(set(images)))}.")

    def regions_of(chart: Chart) -> dict[str, Mask]:
        regions: dict[str, Mask] = {}
        for row, (name, image, box) in enumerate(zip(names, images, boxes, strict=True)):
            if not name or np.isnan(box).any():
                raise columns.error(row, f"a region needs its name, and its {', '.join(BOX)}.")
            if image and chart_of.get(image) != chart.name:
                continue
            mask = _box_mask(box.tolist(), chart.shape)
            if box[2:].max() <= 1 or not mask.any():
                size = f"{chart.image.width}x{chart.image.height}"
                raise columns.error(
                    row,
                    f"{name} covers nothing of the {size} {chart.name}. "
                    "Give it in pixels from the top left.",
                )
            regions[name] = regions.get(name, False) | mask
        return regions

    return [replace(chart, regions=regions_of(chart) or chart.regions) for chart in charts]


def _in_first_spelling(names: Sequence[str]) -> list[str]:
    """Return the names, each spelt as it was when it first appeared."""
    first: dict[str, str] = {}
    return [first.setdefault(spelling_key(name), name) for name in names]


def _box_mask(box: Sequence[float], shape: Shape) -> Mask:
    """Return the pixels whose centres lie in a rectangle."""
    left, top, width, height = box
    y, x = (np.arange(side) + 0.5 for side in shape)
    mask: Mask = ((y >= top) & (y < top + height))[:, None] & (x >= left) & (x < left + width)
    return mask
