"""This module draws a Vega-Lite specification, and finds its regions in Vega's SVG."""

from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np

from harness.core.images import as_rgb
from harness.readers.charts.chart import ROLES, Chart, Mask, regions_around
from harness.readers.charts.svg import converter, draw_svg
from harness.readers.charts.vega_bars import find_bars
from harness.support.errors import HarnessError
from harness.support.text import read_text

# These CSS selectors find each role by the classes that Vega gives its elements. Later ones win.
SELECTORS = {
    "marks": ".role-mark *",
    "labels": ".role-mark.mark-text *",
    "axes": ".role-axis-label *, .role-axis-title *",
    "legend": ".role-legend text, .role-legend-symbol *, .role-legend-gradient *",
    "title": ".role-title text",
}
COLOUR_STEP = 40


def chart_from_specification(specification: Any, name: str, folder: Path) -> Chart:
    """Return the chart. The files of data that it names are looked for in `folder`."""
    if not isinstance(specification, dict):
        raise HarnessError("it is not a Vega-Lite specification")
    with converter() as vl_convert:
        vega = vl_convert.vegalite_to_vega(_with_data(specification, folder))
        svg = vl_convert.vega_to_svg(vega)
    image = as_rgb(draw_svg(svg))
    return Chart(name, image, regions_around(_ink(svg)), find_bars(vega, name))


def _with_data(node: Any, folder: Path) -> Any:
    """Return a specification with the content of each local file of data in place of its path."""
    if isinstance(node, list):
        return [_with_data(item, folder) for item in node]
    if not isinstance(node, dict):
        return node
    filled = {
        key: value if key in ("values", "datasets") else _with_data(value, folder)
        for key, value in node.items()
    }
    data = filled.get("data")
    if isinstance(data, dict) and "url" in data and not urlsplit(str(data["url"])).netloc:
        path = folder / str(data.pop("url"))
        if not path.is_file():
            raise HarnessError(f"its data, {path}, is not a file")
        data["values"] = read_text(path)
        data["format"] = {"type": path.suffix.lower().lstrip("."), **data.get("format", {})}
    return filled


def _ink(svg: str) -> dict[str, Mask]:
    """Return the pixels that each role draws, from a copy in which each has a grey of its own."""
    rules = [
        "* { visibility: hidden; shape-rendering: crispEdges; text-rendering: optimizeSpeed }",
        "clipPath, clipPath * { visibility: visible }",
    ]
    greys = {role: COLOUR_STEP * (number + 1) for number, role in enumerate(ROLES)}
    for role, selector in SELECTORS.items():
        grey = f"#{greys[role]:02x}{greys[role]:02x}{greys[role]:02x}"
        rules.append(f"{selector} {{ visibility: visible; opacity: 1; fill-opacity: 1 }}")
        for paint in ("fill", "stroke"):
            painted = ", ".join(f"{one}[{paint}]" for one in selector.split(", "))
            rules.append(f"{painted} {{ {paint}: {grey} }}")
    styled = svg.replace(">", f"><style>{' '.join(rules)}</style>", 1)
    pixels = np.asarray(draw_svg(styled).convert("RGBA"))
    return {
        role: (pixels[..., 0] == grey) & (pixels[..., 3] == 255) for role, grey in greys.items()
    }
