"""This module times our exact earth mover's distance against the dense solver of POT."""

import os
import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.inputs import Inputs
from benchmarks.measuring import Measurement, seconds
from harness.core.arrays import Floats
from harness.readers.maps.sources import maps_in_folder
from harness.scoring.filters import resize
from harness.scoring.kernels.transport import earth_movers_distance
from harness.scoring.truth import GroundTruth, Part
from harness.support.errors import HarnessError
from harness.support.progress import track

IMAGES_PER_SET = 6


def against_pot(inputs: Inputs) -> Iterator[Measurement]:
    """Yield our speed-up over POT on two sizes of grid, and raise if the distances differ."""
    os.environ["POT_BACKEND_DISABLE_PYTORCH"] = "1"
    import ot

    pairs = list(_map_and_density_pairs(inputs))
    for grid, target in (((34, 60), 30), ((19, 25), 4)):
        grid_name = f"{grid[0]}x{grid[1]}"
        cells = np.indices(grid).reshape(2, -1).T
        costs = cdist(cells, cells)
        our_s = pot_s = largest_difference = 0.0
        for pair in track(pairs, f"EMD on {grid_name}", len(pairs)):
            first, second = (resize(values, grid).clip(0) for values in pair)
            first, second = first / first.sum(), second / second.sum()
            started = time.process_time()
            exact, log = ot.emd2(first.ravel(), second.ravel(), costs, numItermax=10**9, log=True)
            pot_s += time.process_time() - started
            if log["warning"]:
                raise HarnessError(f"POT did not find the exact distance: {log['warning']}")
            our_s += seconds(partial(earth_movers_distance, first, second), repeats=2)
            difference = abs(earth_movers_distance(first, second) - exact)
            if difference > 1e-9:
                raise HarnessError(f"Our distance differs from POT's by {difference}.")
            largest_difference = max(largest_difference, difference)
        our_ms, pot_ms = 1000 * our_s / len(pairs), 1000 * pot_s / len(pairs)
        detail = f"{our_ms:.1f} ms a pair against {pot_ms:.0f}; equal to {largest_difference:.0e}"
        work = f"{grid_name} grid, {len(pairs)} pairs"
        yield Measurement(work, pot_s / our_s, "x", at_least=target, detail=detail)


def _map_and_density_pairs(inputs: Inputs) -> Iterator[tuple[Floats, Floats]]:
    """Pair real fixation densities with a smooth, a peaked, a central and a blocky map each."""
    for name in ("osie", "stockchart"):
        files = inputs.catalog_set(name).resized(IMAGES_PER_SET, inputs.scratch / name)
        part = Part(files.images, files.ppd)
        names = [image.image for image in files.images]
        models = [maps_in_folder(files.maps(model), names) for model in ("bms", "itti", "center")]
        for image in part.images:
            density = GroundTruth(part, image).density.astype(float)
            smooth, peaked, central = (maps.read(image.image).astype(float) for maps in models)
            blocky = peaked // 64
            for saliency in (smooth, peaked, central, blocky):
                yield saliency, density
