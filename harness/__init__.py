"""This package is a benchmark for models that predict where people look.

The names in `__all__` are its Python API, which docs/python.md describes.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from harness.support.errors import HarnessError
from harness.support.version import __version__ as __version__

if TYPE_CHECKING:
    from harness.api import Scorer, analyse_points, score_map, score_maps
    from harness.chart_api import Look, look, predict
    from harness.core.bars import Bar
    from harness.scoring.scores import Scores
    from harness.stats.summary import Summary
    from harness.triangles.analysis import BarAnalysis
    from harness.triangles.design import expected_errors, shortest_bar
    from harness.triangles.maps import map_errors
    from harness.triangles.matplotlib_bars import bars_from_matplotlib
    from harness.triangles.rice import edge_errors

__all__ = [
    "Bar",
    "BarAnalysis",
    "HarnessError",
    "Look",
    "Scorer",
    "Scores",
    "Summary",
    "analyse_points",
    "bars_from_matplotlib",
    "edge_errors",
    "expected_errors",
    "look",
    "map_errors",
    "predict",
    "score_map",
    "score_maps",
    "shortest_bar",
]

# A name is imported on first use, so that `import harness` and `harness --help` are quick.
_NAMES_BY_MODULE = {
    "api": ("Scorer", "analyse_points", "score_map", "score_maps"),
    "chart_api": ("Look", "look", "predict"),
    "scoring.scores": ("Scores",),
    "stats.summary": ("Summary",),
    "triangles.analysis": ("BarAnalysis",),
    "core.bars": ("Bar",),
    "triangles.design": ("expected_errors", "shortest_bar"),
    "triangles.maps": ("map_errors",),
    "triangles.matplotlib_bars": ("bars_from_matplotlib",),
    "triangles.rice": ("edge_errors",),
}

# A type checker that saw `__getattr__` would accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"harness.{module}"), name)
        raise AttributeError(f"module 'harness' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
