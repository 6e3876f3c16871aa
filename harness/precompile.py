"""Compiles the numerical loops ahead of their first use: `python -m harness.precompile`.

numba compiles a loop for the types that it is called with, and keeps the result on disk. So this
does each kind of work once, on a tiny made-up data set.
"""

import imagecodecs
import numpy as np

from harness.api import Scorer, analyse_points, score_maps
from harness.core.bars import Bar
from harness.core.choices import Output, ProtocolName, Reference
from harness.core.fixations import Fixations
from harness.readers.maps.grey_png import decode_grey_png
from harness.scoring.negatives import SampledPool
from harness.scoring.protocols import all_metrics
from harness.scoring.references import score_reference
from harness.scoring.truth import Part
from harness.triangles.maps import map_errors

SHAPE = (240, 320)
PPD = 10
BAR = Bar("chart", "bar", base=(200, 200), tip=(200, 50), ruler=(50, 50))


def precompile() -> None:
    """Score each type of map and the reference rows, analyse a bar, and decode a PNG."""
    random = np.random.default_rng(0)
    points = random.normal(np.repeat(BAR.landmarks, 20, axis=0), PPD / 2, (2, 60, 2))
    observers = (np.arange(60) % 4).astype(str)
    maps = random.uniform(1, 255, (2, *SHAPE))
    log_densities = np.log(maps / maps.sum(axis=(1, 2), keepdims=True))

    for output, values, dtypes in (
        (Output.MAP, maps, ("uint8", "float32", "float64")),
        (Output.LOG_DENSITY, log_densities, ("float32", "float64")),
    ):
        for dtype in dtypes:
            for protocol in ProtocolName:
                typed = values.astype(dtype)
                score_maps(typed, points, sigma_px=PPD, protocol=protocol, output=output)

    small = log_densities[:, ::2, ::2]
    small = small - np.log(np.exp(small).sum(axis=(1, 2), keepdims=True))
    for dtype in ("float32", "float64"):
        scorer = Scorer(list(points), [SHAPE] * 2, sigma_px=PPD)
        scorer.score(small.astype(dtype), output=Output.LOG_DENSITY)

    images = [
        Fixations(str(number), SHAPE, x.copy(), y.copy(), {"observer": observers})
        for number, (x, y) in enumerate(points.transpose(0, 2, 1))
    ]
    for row in Reference:
        list(score_reference(row, Part(images, PPD), all_metrics(Output.LOG_DENSITY)))
    SampledPool(images).negatives(images[0])

    _ = analyse_points(BAR, points[0], SHAPE, PPD, observers).errors_over_pairs
    map_errors(maps[0], BAR, PPD)
    decode_grey_png(bytes(imagecodecs.png_encode(maps[0].astype(np.uint8))))


if __name__ == "__main__":
    precompile()
