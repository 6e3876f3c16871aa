"""This module finds the bars of a Vega-Lite chart, in the scene that Vega lays out.

The scene has each rectangle's place, but not its data. So each bar's description, which the scene
does keep, is first replaced by an expression that gives its value, its scale and its labels.
"""

import copy
import json
import math
from collections.abc import Iterator
from typing import Any

from harness.core.bars import Bar, Point, with_distinct_names
from harness.readers.charts.svg import converter

# No label has this character, which separates the fields of a description.
SEPARATOR = "\x1f"
Node = dict[str, Any]


def find_bars(vega: Node, image: str) -> list[Bar]:
    """Return the bars of a Vega specification that was compiled from Vega-Lite."""
    vega = copy.deepcopy(vega)
    described = [_describe_bars(*found) for found in _bar_marks(vega, {})]
    if not any(described):
        return []
    with converter() as vl_convert:
        scene = vl_convert.vega_to_scenegraph(vega)
    placed = list(_items(scene["scenegraph"], *scene["origin"]))
    scales = [
        (item["orient"], x + item["x"], y + item["y"]) for item, x, y in placed if _is_scale(item)
    ]
    bars = [
        _bar(item, (x, y), scales, image)
        for item, x, y in placed
        if SEPARATOR in item.get("description", "")
    ]
    return with_distinct_names(bar for bar in bars if bar.length_px > 0)


def _bar_marks(node: Node, outer: Node) -> Iterator[tuple[Node, Node]]:
    """Yield each mark of bars, with the encoding of the groups around it."""
    for mark in node.get("marks", []):
        if "bar" in mark.get("style", []):
            yield mark, outer
        yield from _bar_marks(mark, outer | mark.get("encode", {}).get("update", {}))


def _describe_bars(mark: Node, outer: Node) -> bool:
    """Give a mark's bars the description that `_bar` reads, and return whether it has a scale."""
    encoding = mark["encode"]["update"]
    channels = [
        name for name in "yx" if "scale" in encoding.get(name, {}) and f"{name}2" in encoding
    ]
    if not channels:
        return False
    # A histogram's bars have two ends both ways. The values are where one end is not a bin's.
    channel = min(channels, key=lambda name: str(encoding[name].get("field")).startswith("bin_"))
    scale = json.dumps(encoding[channel]["scale"])
    end = _expression(encoding[channel])
    start = _expression(encoding[f"{channel}2"])
    across = "x" if channel == "y" else "y"
    # A stack with round corners is placed by its group.
    placing = outer | encoding
    places = (placing.get(name) for name in (f"{across}2", across, f"{across}c"))
    category: Node = next((place for place in places if place and _names_field(place)), {})
    offset = category.get("offset")
    references = (category, offset, encoding.get("fill"))
    labels = dict.fromkeys(_expression(one) for one in references if _names_field(one))
    fields = [
        json.dumps(channel),
        f"({end} - {start})",
        f"scale({scale}, {end})",
        *(f"(invert({scale}, {pixel + 1}) - invert({scale}, {pixel}))" for pixel in (0, 100)),
        *(f"(isDate({label}) ? timeFormat({label}, '%Y-%m-%d') : {label})" for label in labels),
    ]
    encoding["description"] = {"signal": f" + {json.dumps(SEPARATOR)} + ".join(fields)}
    return True


def _names_field(reference: Any) -> bool:
    return isinstance(reference, dict) and isinstance(reference.get("field"), str)


def _expression(reference: Any) -> str:
    """Return the expression for the data that a channel shows. It is 0 for the edge of the plot."""
    if _names_field(reference):
        field = reference["field"].replace("\\", "")  # Vega escapes the dots in a field's name.
        return f"datum[{json.dumps(field)}]"
    return json.dumps(reference.get("value", 0) if "scale" in reference else 0)


def _items(mark: Node, x: float, y: float) -> Iterator[tuple[Node, float, float]]:
    """Yield every item below a mark of the scene, with the origin of its coordinates."""
    for item in mark.get("items", []):
        yield item, x, y
        for child in item.get("items", []):
            yield from _items(child, x + item.get("x", 0), y + item.get("y", 0))


def _is_scale(item: Node) -> bool:
    return any(child.get("role") == "axis-label" for child in item.get("items", []))


def _bar(item: Node, origin: Point, scales: list[tuple[str, float, float]], image: str) -> Bar:
    channel, value, end, slope, later_slope, *labels = item["description"].split(SEPARATOR)
    is_vertical = channel == "y"
    along = 1 if is_vertical else 0
    corner = (item.get("x", 0), item.get("y", 0))
    size = (item.get("width", 0), item.get("height", 0))
    edges = (corner[along], corner[along] + size[along])
    tip, base = sorted(edges, key=lambda edge: abs(edge - float(end)))
    middle = origin[1 - along] + corner[1 - along] + size[1 - along] / 2

    sides = ("left", "right") if is_vertical else ("top", "bottom")
    rulers = [place[1 - along] for side, *place in scales if side in sides]
    ruler = min(rulers, key=lambda place: abs(place - middle), default=origin[1 - along])

    def point(across: float, edge: float) -> Point:
        return (across, origin[1] + edge) if is_vertical else (origin[0] + edge, across)

    is_linear = math.isclose(float(slope), float(later_slope), rel_tol=1e-6)
    return Bar(
        image=image,
        name=", ".join(labels) or "bar",
        base=point(middle, base),
        tip=point(middle, tip),
        ruler=point(ruler, tip),
        units_per_px=abs(float(slope)) if is_linear else None,
        value=float(value),
    )
