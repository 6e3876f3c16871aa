"""This module runs Fovea's whole network, from images to fixation densities."""

from pathlib import Path

import numpy as np
import torch
from dinov2 import Dinov2
from fovea_inputs import readout_inputs
from fovea_readout import ENSEMBLE_SIZE, Ensemble, Readout, log_density
from numpy.typing import NDArray
from safetensors.torch import load_file


class Fovea:
    """This model passes a frozen DINOv2's features to an ensemble of trained readouts."""

    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        """Load the backbone and the readouts onto `device`. A GPU runs the backbone in float16."""
        on_gpu = device != "cpu"
        self.device = device
        self.batch_size = 32 if on_gpu else 1
        # On the CPU, spreading the images over the cores scales better than spreading each layer.
        self.thread_safe = not on_gpu
        torch.set_num_threads(1)
        precision = torch.float16 if on_gpu else torch.float32
        self.backbone = Dinov2(assets / "model.safetensors", device, precision)
        self.readout = Ensemble(Readout(Dinov2.channels) for _ in range(ENSEMBLE_SIZE))
        self.readout.to(device).eval()
        self.readout.load_state_dict(load_file(assets / "fovea_readout.safetensors"))

    @torch.inference_mode()
    def predict_batch(self, images: list[NDArray[np.uint8]]) -> torch.Tensor:
        """Return the log densities of RGB images of one size, as (image, row, column)."""
        height, width, _ = images[0].shape
        batch = torch.stack([torch.from_numpy(image).to(self.device) for image in images])
        features, details = readout_inputs(batch, self.backbone)
        return log_density(self.readout(features, details), height, width).cpu()
