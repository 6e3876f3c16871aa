"""This module draws SVG with vl-convert, which also runs Vega-Lite."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from PIL import Image

from harness.core.images import check_size
from harness.support.errors import HarnessError

MAX_REASON_LENGTH = 300


@contextmanager
def converter() -> Iterator[Any]:
    """Yield the module `vl_convert`, and turn its errors into messages that call the chart "it"."""
    try:
        import vl_convert
    except ImportError:
        fix = "pip install 'saliency-harness[charts]'"
        raise HarnessError(f"SVG and Vega-Lite need vl-convert. Run: {fix}") from None
    try:
        yield vl_convert
    except (ValueError, RuntimeError) as error:
        without_trace = re.split(r"\n +at |Stack backtrace", str(error))[0]
        reason = " ".join(without_trace.split())
        raise HarnessError(reason[:MAX_REASON_LENGTH].rstrip(".")) from None


def draw_svg(svg: str) -> Image.Image:
    """Return the drawing at its own size, with its transparency."""
    root = re.search(r"<svg\b[^>]*", svg)
    sides = re.findall(r"""\s(?:width|height)\s*=\s*["'](\d+)""", root[0] if root else "")
    # The size is checked before any memory is taken for it.
    if len(sides) == 2:
        check_size(int(sides[0]) * int(sides[1]))
    with converter() as vl_convert:
        return Image.open(io.BytesIO(vl_convert.svg_to_png(svg)))
