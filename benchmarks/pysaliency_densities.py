"""This script prints, as JSON, pysaliency's CPU time from log densities to scores, and the scores.

It takes the arguments of pysaliency_peer.py, with one folder. Each metric gets the map that suits
it, as in the harness. pysaliency has no AUC-Borji, so it computes six of our seven metrics.
"""

import json
import runpy
import sys
import time
from pathlib import Path

import numpy as np
import pysaliency
from pysaliency.metrics import MIT_KLDiv
from pysaliency.models import ShuffledBaselineModel

read_data = runpy.run_path(str(Path(__file__).with_name("pysaliency_peer.py")))["read_data"]


def main(image_folder: str, fixation_file: str, sigma_px: str, folder: str) -> None:
    """Time reading, making the maps and the fixation densities, and scoring, and print it all."""
    started = time.process_time()
    stimuli, fixations = read_data(image_folder, fixation_file)
    truth = pysaliency.FixationMap(stimuli, fixations, kernel_size=float(sigma_px))
    model = pysaliency.ModelFromDirectory(stimuli, folder)
    density = pysaliency.DensitySaliencyMapModel(model)
    blurred = pysaliency.BluringSaliencyMapModel(density, float(sigma_px), mode="reflect")
    mean = ShuffledBaselineModel(model, stimuli, compute_size=stimuli.sizes[0], library="numpy")
    ratio = pysaliency.ShuffledAUCSaliencyMapModel(model, mean)
    divergences = [
        MIT_KLDiv(blurred.saliency_map(stimulus), truth.saliency_map(stimulus))
        for stimulus in stimuli
    ]
    means = {
        "auc_judd": density.AUC_Judd(stimuli, fixations),
        "sauc": ratio.sAUC(stimuli, fixations, average="image"),
        "nss": density.NSS(stimuli, fixations, average="image"),
        "sim": blurred.SIM(stimuli, truth),
        "cc": blurred.CC(stimuli, truth),
        "kl": np.mean(divergences),
    }
    seconds = time.process_time() - started
    print(json.dumps({"seconds": seconds, "means": {name: float(means[name]) for name in means}}))


if __name__ == "__main__":
    main(*sys.argv[1:])
