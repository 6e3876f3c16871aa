"""This module runs Fovea's whole network, from images to fixation densities."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from dinov2 import Dinov2
from fovea_inputs import patch_grid, readout_inputs
from fovea_readout import ENSEMBLE_SIZE, Ensemble, Readout, log_density
from numpy.typing import NDArray
from safetensors.torch import load_file
from torch import Tensor
from transfers import predict_in_groups

GPU_BATCH_SIZE = 32
MAP_CELLS = 24_000  # A map of this many float32 values takes just under 0.1 MB.


class Fovea:
    """This model passes a frozen DINOv2's features to an ensemble of trained readouts."""

    mixed_sizes = True

    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        """Load the backbone and the readouts onto `device`. A GPU runs the backbone in float16."""
        on_gpu = device != "cpu"
        self.device = device
        self.batch_size = GPU_BATCH_SIZE if on_gpu else 1
        # On the CPU, spreading the images over the cores scales better than spreading each layer.
        self.thread_safe = not on_gpu
        torch.set_num_threads(1)
        # cuDNN's attention compiles a kernel for each new shape, which mixed sizes cannot afford.
        torch.backends.cuda.enable_cudnn_sdp(False)
        precision = torch.float16 if on_gpu else torch.float32
        self.backbone = Dinov2(assets / "model.safetensors", device, precision)
        self.readout = Ensemble(Readout(Dinov2.channels) for _ in range(ENSEMBLE_SIZE))
        self.readout.to(device).eval()
        self.readout.load_state_dict(load_file(assets / "fovea_readout.safetensors"))

    def predict_batch(self, images: list[NDArray[np.uint8]]) -> list[NDArray[np.float32]]:
        """Return the log densities of RGB images of any sizes, each at its `map_size`."""
        return predict_in_groups(images, self.device, patch_grid, self._log_densities)

    @torch.inference_mode()
    def _log_densities(self, stacks: Sequence[Tensor]) -> list[Tensor]:
        """Return the maps for stacks of images that all have the same grid of patches."""
        logits = self.readout(*readout_inputs(stacks, self.backbone))
        logits_by_stack = logits.split([len(stack) for stack in stacks])
        return [
            log_density(own_logits, *map_size(*stack.shape[1:3]))
            for stack, own_logits in zip(stacks, logits_by_stack, strict=True)
        ]


def map_size(height: int, width: int) -> tuple[int, int]:
    """Return the size of an image's map, which has its proportions and about `MAP_CELLS` cells.

    The readout's grid is coarser still, but rounding to whole patches has changed its proportions.
    """
    if height > width:
        columns, rows = map_size(width, height)
        return rows, columns
    columns = min(width, int(math.sqrt(MAP_CELLS * width / height)))
    return max(1, round(columns * height / width)), columns
