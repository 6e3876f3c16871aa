"""A saliency model that predicts that people look at the middle, whatever the image shows.

To make your own model from this one, load your weights in `__init__` and compute your map in
`predict`. List any packages other than numpy and Pillow in requirements.txt.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray


class Model:
    """The harness creates this class once for each run, and calls `predict` for each image."""

    def __init__(self, device: str, assets: Path, ppd: float, sigma: float = 0.25) -> None:
        """Set the model up. This one has nothing to load.

        Args:
            device: Where to compute, "cpu" or "cuda". It is "cuda" only if submission.toml lists
                that under `devices`.
            assets: The folder with the files, such as weights, that submission.toml lists under
                `[[assets]]`.
            ppd: How many pixels of the images spanned one degree of visual angle for the viewers.
            sigma: The Gaussian's standard deviation, as a fraction of the image's width and height.
                A parameter of your own, like this one, can be changed with `--set sigma=0.2`.
        """
        self.sigma = sigma

    def predict(self, image: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return the saliency map of one image.

        Args:
            image: RGB values from 0 to 255, in an array of shape (height, width, 3).

        Returns:
            An array of shape (height, width) that is higher where people are more likely to look.
        """
        height, width, _ = image.shape
        # Each pixel's offset from the centre runs from -0.5 at one edge to 0.5 at the other.
        y = (np.arange(height) + 0.5) / height - 0.5
        x = (np.arange(width) + 0.5) / width - 0.5
        squared_distance = y[:, np.newaxis] ** 2 + x**2
        saliency = np.exp(-squared_distance / (2 * self.sigma**2))
        return np.asarray(saliency, dtype=np.float32)
