"""This module times the triangle errors of one bar, from a map and from many fixations."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.ndimage import gaussian_filter

from benchmarks.inputs import Inputs
from benchmarks.measuring import Measurement, seconds
from harness import Bar, analyse_points, map_errors
from harness.core.arrays import Floats
from harness.readers.maps.decoding import read_map
from harness.reports.bars import bars_report
from harness.scoring.filters import resize

SHAPE = (1000, 1000)
PPD = 32
TARGET_S = 0.15
BAR = Bar("chart", "a", (700, 850), (700, 300), (150, 300))


def fitting(inputs: Inputs) -> Iterator[Measurement]:
    """Yield the CPU time of fitting a bar to three kinds of map and to four sets of fixations."""
    random = np.random.default_rng(0)
    peaks = np.zeros(SHAPE)
    columns, rows = BAR.landmarks.astype(int).T
    peaks[rows, columns] = 1
    bms_files = sorted(inputs.catalog_set("stockchart").maps().iterdir())[:20]
    maps_by_kind = {
        "three clusters": [gaussian_filter(peaks, 30) + 1e-6],
        "20 maps of bms": [resize(read_map(path).astype(float), SHAPE) for path in bms_files],
        "noise": [random.random(SHAPE)],
    }
    for kind, maps in maps_by_kind.items():
        times_ms = [1000 * seconds(partial(map_errors, saliency, BAR, PPD)) for saliency in maps]
        mean_ms = float(np.mean(times_ms))
        detail = f"the slowest {max(times_ms):.1f} ms" if len(maps) > 1 else ""
        yield Measurement(f"a 1000x1000 map: {kind}", mean_ms, " ms", at_most=20, detail=detail)

    def analysis_s(points: Floats) -> float:
        observers = random.integers(40, size=len(points))
        return seconds(lambda: bars_report([analyse_points(BAR, points, SHAPE, PPD, observers)]))

    for cluster_size, target_s in ((100, TARGET_S), (1000, TARGET_S), (10_000, None)):
        points = random.normal(np.repeat(BAR.landmarks, cluster_size, axis=0), 25)
        work = f"{cluster_size:,} fixations a cluster, all statistics and intervals"
        yield Measurement(work, analysis_s(points), " s", at_most=target_s)

    # On real charts, most fixations go elsewhere, and some of the clusters are wide and weak.
    clusters = [
        random.normal(landmark, spread, (count, 2))
        for landmark, spread, count in zip(BAR.landmarks, (60, 30, 45), (50, 150, 40), strict=True)
    ]
    points = np.vstack([*clusters, random.uniform(0, SHAPE[::-1], (1000, 2))]).clip(0, 999)
    work = "weak clusters among 1,000 stray fixations, the same"
    yield Measurement(work, analysis_s(points), " s", at_most=TARGET_S)
