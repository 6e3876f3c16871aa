"""The earth mover's distance between a map and the fixation density, on a coarse grid."""

import math
from typing import TYPE_CHECKING

from harness.core.choices import ProtocolName
from harness.core.fixations import Shape
from harness.scoring.filters import resize
from harness.scoring.registry import Basis, Family, register_metric

if TYPE_CHECKING:
    from harness.scoring.comparison import Comparison

CELL_PX = 32
# The exact solver's time and memory limit the grid. An 8K image has 32,400 cells.
MAX_CELLS = 33_000


@register_metric(
    "emd",
    "EMD",
    protocols=[ProtocolName.MIT],
    basis=Basis.DENSITY,
    family=Family.DISTRIBUTION,
    higher_is_better=False,
    unit_px=CELL_PX,
)
def emd(comparison: "Comparison") -> float:
    """Return the least cost of moving the map's mass onto the density's, in units of 32 pixels."""
    from harness.scoring.kernels.sums import as_distribution, stretched
    from harness.scoring.kernels.transport import earth_movers_distance

    saliency = comparison.saliency
    image_shape = comparison.truth.image.shape
    cell_px = CELL_PX
    while math.prod(_grid(image_shape, cell_px)) > MAX_CELLS:
        cell_px *= 2
    grid = _grid(image_shape, cell_px)

    coarse_map = resize(stretched(saliency.values, saliency.low, saliency.scale), grid)
    coarse_density = resize(comparison.truth.density, grid)
    # A bicubic resize overshoots, so these also cut off what is negative.
    source = as_distribution(coarse_map, *saliency.as_distribution())
    target = as_distribution(coarse_density, slope=1.0, offset=0.0)
    cost = earth_movers_distance(source, target)
    return cost * (cell_px / CELL_PX)


def _grid(image_shape: Shape, cell_px: int) -> Shape:
    height, width = image_shape
    return math.ceil(height / cell_px), math.ceil(width / cell_px)
