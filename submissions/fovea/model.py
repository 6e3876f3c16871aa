"""Fovea: one log-density model for photographs and charts. docs/fovea.md is its model card."""

from pathlib import Path

import numpy as np
import torch
from dinov2 import Dinov2
from inputs import describe
from numpy.typing import NDArray
from readout import MEMBERS, Ensemble, Readout, log_density
from safetensors.torch import load_file


class Model:
    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        on_gpu = device != "cpu"
        self.device = device
        self.batch_size = 32 if on_gpu else 1
        # On the CPU, images are spread over the cores, which scales better than each layer does.
        self.thread_safe = not on_gpu
        torch.set_num_threads(1)
        precision = torch.float16 if on_gpu else torch.float32
        self.backbone = Dinov2(assets / "model.safetensors", device, precision)
        self.readout = Ensemble(Readout(Dinov2.channels) for _ in range(MEMBERS)).to(device).eval()
        self.readout.load_state_dict(load_file(assets / "readout.safetensors"))

    @torch.inference_mode()
    def predict_batch(self, images: list[NDArray[np.uint8]]) -> torch.Tensor:
        batch = torch.stack([torch.from_numpy(image).to(self.device) for image in images])
        logits = self.readout(*describe(batch, self.backbone))
        return log_density(logits, *images[0].shape[:2]).cpu()
