"""A job describes one run of a model to a runner: its folders, its device and its limits."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from harness.core.choices import Device
from harness.models.manifest import Resources
from harness.support.errors import HarnessError
from harness.support.parallel import available_cores

MAX_LOG_BYTES = 8 * 2**20


class RunError(HarnessError):
    """The model did not finish. Its log may say why."""


@dataclass(frozen=True)
class Job:
    """One run of a model on one folder of images. All its paths are on the host."""

    title: str
    """The label of the progress bar."""
    images: Path
    output: Path
    """The empty folder into which the model writes its maps."""
    assets: Path
    log: Path
    device: Device
    ppd: float
    """The pixels per degree of visual angle at which the images were shown."""
    image_count: int
    pixel_count: int
    """The number of pixels in all the images together."""
    resources: Resources
    parameters: Mapping[str, object] = field(default_factory=dict)

    @property
    def time_limit_s(self) -> float:
        """Return how long the model may take to start up and predict all the images."""
        return self.resources.start_up_seconds + self.resources.seconds_per_image * self.image_count

    def environment(self, assets: str) -> dict[str, str]:
        """Return the environment variables that every model is given.

        `assets` is the path at which the model sees its assets folder.
        """
        cores = str(available_cores())
        return {
            "SALIENCY_DEVICE": self.device,
            "SALIENCY_PPD": str(self.ppd),
            "SALIENCY_ASSETS": assets,
            "SALIENCY_PARAMETERS": json.dumps(self.parameters),
            "SALIENCY_CORES": cores,
            # Dask sets these to 1 in its workers, which would leave a model with one core.
            "OMP_NUM_THREADS": cores,
            "MKL_NUM_THREADS": cores,
            "OPENBLAS_NUM_THREADS": cores,
        }
