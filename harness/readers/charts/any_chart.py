"""This module reads a chart from whatever a user gives: a file, an array or a plotted object."""

import json
import os
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from harness.core.choices import Rotation
from harness.core.images import as_rgb, read_rgb
from harness.readers.arrays import as_array
from harness.readers.charts.chart import Chart, thirds
from harness.readers.charts.svg import draw_svg
from harness.readers.charts.vega_lite import chart_from_specification
from harness.support.errors import HarnessError
from harness.support.text import read_text

MAX_CHARTS = 8
MAX_TEXT_BYTES = 200 * 2**20


def read_charts(
    given: Sequence[Any], names: Sequence[str] = (), rotation: Rotation | None = None
) -> list[Chart]:
    """Return the charts under distinct names. A file's name defaults to its own."""
    if not 1 <= len(given) <= MAX_CHARTS:
        raise HarnessError(f"Give 1 to {MAX_CHARTS} charts, which are shown side by side.")
    if not names:
        names = [Path(one).stem if _is_path(one) else "chart" for one in given]
        uses = Counter(names)
        names = [
            f"{name} {place}" if uses[name] > 1 else name for place, name in enumerate(names, 1)
        ]
    return [_read_chart(one, name, rotation) for one, name in zip(given, names, strict=True)]


def read_picture(given: Any, rotation: Rotation | None = None) -> Image.Image:
    """Return an image file, a Pillow image, or an array of 8-bit values as an RGB image."""
    if _is_path(given):
        return read_rgb(Path(given), rotation)
    if not isinstance(given, Image.Image):
        values = as_array(given)
        if values.dtype != np.uint8 or values.shape[2:] not in ((), (3,), (4,)) or values.ndim < 2:
            raise HarnessError(
                "An image is a file, a Pillow image, or a uint8 array of shape (height, width, 3). "
                f"This {type(given).__name__} has {values.dtype} values of shape {values.shape}."
            )
        given = Image.fromarray(values)
    return as_rgb(given)


def _is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike)


def _read_chart(given: Any, name: str, rotation: Rotation | None) -> Chart:
    try:
        chart = _drawn_chart(given, name)
    except (HarnessError, OSError, json.JSONDecodeError) as error:
        what = given if _is_path(given) else name
        raise HarnessError(f"Cannot draw {what}: {str(error).rstrip('.')}.") from error
    return chart or _without_regions(name, read_picture(given, rotation))


def _drawn_chart(given: Any, name: str) -> Chart | None:
    """Return the chart that a description draws, or None if what is given is a picture already."""
    if _is_path(given):
        path = Path(given)
        if path.suffix.lower() not in (".svg", ".json"):
            return None
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise HarnessError(f"it is over {MAX_TEXT_BYTES >> 20} MB")
        if path.suffix.lower() == ".svg":
            return _without_regions(name, as_rgb(draw_svg(read_text(path))))
        return chart_from_specification(json.loads(read_text(path)), name, path.parent)
    if isinstance(given, dict):
        return chart_from_specification(given, name, Path())
    if type(given).__module__.startswith("altair"):
        # Altair refuses to write out over 5,000 rows, which is a limit meant for notebooks.
        with sys.modules["altair"].data_transformers.enable("default", max_rows=None):
            return chart_from_specification(given.to_dict(), name, Path())
    # Figures, axes and seaborn's grids all have this attribute.
    if hasattr(given, "figure"):
        from harness.readers.charts.matplotlib_figure import chart_from_figure

        return chart_from_figure(given.figure.get_figure(root=True), name)
    return None


def _without_regions(name: str, image: Image.Image) -> Chart:
    return Chart(name, image, thirds((image.height, image.width)))
