"""Fit the readout of `edn` on OSIE's open part: `python -m training.fit_edn EXPORT`.

The fit is a ridge regression from the features to a power of the fixation density. The features
are blurred as the model's output will be. They are also centred within each image, because each map
is rescaled and so loses any offset. The power and the ridge penalty are chosen on a fifth of the
images, and the final fit uses all of them.
"""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from edn import BLUR_SIGMA_PX, FeatureExtractor, scores_to_maps
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from harness import score_maps
from harness.core.arrays import Floats
from harness.scoring.filters import resize
from harness.support import resources
from harness.support.parallel import map_in_threads
from harness.support.progress import track
from training.exported import Example, open_examples

POWERS = (0.25, 0.5, 1.0)
PENALTIES = (1e-5, 1e-4, 1e-3, 1e-2, 1e-1)
READOUT_FILE = resources.SUBMISSIONS / "edn" / "readout.txt"


class ImageFeatures(NamedTuple):
    """This record pairs an example with its features, as (row, column, feature)."""

    example: Example
    features: NDArray[np.float32]


def normal_equations(features: NDArray[np.float32], example: Example) -> Floats:
    """Return one image's term of the normal equations: X'X, and then a column X'y for each power.

    X has a row of features for each cell of the grid, and y has a power of each cell's density.
    """
    sigma_cells = BLUR_SIGMA_PX * len(features) / example.fixations.shape[0]
    blurred = gaussian_filter(features, (sigma_cells, sigma_cells, 0))
    density = resize(example.density(), features.shape[:2], linear=True)
    targets = np.dstack([density**power / (density**power).std() for power in POWERS])
    columns = np.dstack([blurred, targets]).reshape(density.size, -1).astype(np.float64)
    columns -= columns.mean(axis=0)
    return columns[:, : features.shape[2]].T @ columns


def solve_ridge(equations: Floats, power: float, penalty: float) -> Floats:
    """Return the weights that solve a sum of `normal_equations` for one of `POWERS`.

    Each feature's penalty is `penalty` times its sum of squares, so its scale does not matter.
    """
    feature_count = len(equations)
    gram = equations[:, :feature_count]
    right_side = equations[:, feature_count + POWERS.index(power)]
    penalised = gram + penalty * np.diag(gram.diagonal())
    return np.asarray(np.linalg.solve(penalised, right_side), float)


def mean_scores(weights: Floats, images: Sequence[ImageFeatures]) -> dict[str, float]:
    """Return the mean NSS and AUC-Judd of the maps that a readout gives for some images."""
    maps, points = [], []
    for example, features in images:
        scores = torch.from_numpy(features @ weights.astype(np.float32))
        maps.append(scores_to_maps(scores[None], *example.fixations.shape)[0])
        points.append(example.points())
    sigma_px = images[0].example.part.info.sigma_px
    return score_maps(maps, points, sigma_px=sigma_px, metrics=["nss", "auc_judd"]).means()


def main(export: Path) -> None:
    """Fit the readout on the export in a folder, and write it to `READOUT_FILE`."""
    examples = open_examples(export)
    extract_features = FeatureExtractor("cpu")

    def process(example: Example) -> tuple[ImageFeatures, Floats]:
        features = extract_features(example.image()).numpy()
        return ImageFeatures(example, features), normal_equations(features, example)

    all_equations = np.zeros(())
    training_equations = np.zeros(())
    validation_images = []
    for image, equations in track(map_in_threads(process, examples), "Features", len(examples)):
        all_equations = all_equations + equations
        if image.example.is_validation:
            validation_images.append(image)
        else:
            training_equations = training_equations + equations

    nss = {}
    for power, penalty in product(POWERS, PENALTIES):
        means = mean_scores(solve_ridge(training_equations, power, penalty), validation_images)
        rounded = {metric: round(mean, 4) for metric, mean in means.items()}
        print(f"power {power}, penalty {penalty}: {rounded}")
        nss[power, penalty] = means["nss"]

    power, penalty = max(nss, key=lambda setting: nss[setting])
    header = f"One weight for each of eDN's features. Density power {power}, penalty {penalty}."
    np.savetxt(READOUT_FILE, solve_ridge(all_equations, power, penalty), "%.8e", header=header)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
