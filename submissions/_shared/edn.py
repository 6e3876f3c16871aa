"""eDN (Vig, Dorr and Cox, CVPR 2014): a linear readout of 832 random features and a centre bias."""

from functools import lru_cache

import numpy as np
import torch
from edn_networks import Ensemble
from numpy.typing import NDArray
from PIL import Image
from resampling import Matrix, blurred, spline
from torch import Tensor

BLUR_SIGMA_PX = 30


class Features:
    """An image's 833 features on a grid of about 48 by 64, the centre feature first."""

    def __init__(self, device: str) -> None:
        self.device = device
        self.ensemble = Ensemble(device)
        # Images are spread over the cores instead, which scales better.
        torch.set_num_threads(1)
        # TF32 has too few digits for tenth powers and hard thresholds.
        torch.backends.cudnn.allow_tf32 = False

    @torch.inference_mode()
    def __call__(self, image: NDArray[np.uint8]) -> Tensor:
        versions = working_images(image)
        # Denormal powers are slow on Intel's CPUs. The setting belongs to the calling thread.
        torch.set_flush_denormal(True)
        try:
            blocks = self.ensemble({name: self._planar(x) for name, x in versions.items()})
        finally:
            torch.set_flush_denormal(False)
        grid = blocks[0].shape[:2]
        centre = self._tensor(centre_feature(*versions["RGB"].shape[:2], *grid))
        return torch.cat([centre[..., None], *(self._on_grid(x, *grid) for x in blocks)], dim=2)

    def _tensor(self, values: NDArray[np.uint8] | Matrix) -> Tensor:
        return torch.from_numpy(values.astype(np.float32, order="C")).to(self.device)

    def _planar(self, image: NDArray[np.uint8]) -> Tensor:
        """Stored one channel after another, since three channels are too few to vectorise over."""
        return self._tensor(image.transpose(2, 0, 1)).permute(1, 2, 0)

    def _on_grid(self, x: Tensor, height: int, width: int) -> Tensor:
        if x.shape[:2] == (height, width):
            return x
        x = torch.tensordot(self._tensor(_spline(x.shape[0], height)), x, 1)
        return self._tensor(_spline(x.shape[1], width)) @ x


class Edn:
    """The whole model, given a readout: one weight for each unwhitened feature."""

    thread_safe = True

    def __init__(self, weights: NDArray[np.float64], device: str) -> None:
        self.features = Features(device)
        self.weights = torch.tensor(weights, dtype=torch.float32, device=device)

    def predict(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        scores = (self.features(image) @ self.weights).cpu().numpy()
        return render(scores, *image.shape[:2])


def working_images(image: NDArray[np.uint8]) -> dict[str, NDArray[np.uint8]]:
    height, width = image.shape[:2]
    zoom = 256 / max(height, width) + 192 / min(height, width)
    size = int(width * zoom), int(height * zoom)
    rgb = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BICUBIC))
    low, high = int(rgb.min()), int(rgb.max())
    stretch = np.floor(255 * (np.arange(256) - low) / max(high - low, 1) + 0.5).clip(0, 255)
    ycc = Image.fromarray(stretch.astype(np.uint8)[rgb]).convert("YCbCr")
    return {"RGB": rgb, "YCC": np.asarray(ycc)}


@lru_cache(maxsize=8)
def centre_feature(height: int, width: int, grid_height: int, grid_width: int) -> Matrix:
    rows, columns = np.ogrid[:height, :width]
    distance = np.floor(np.sqrt((rows - height // 2) ** 2 + (columns - width // 2) ** 2))
    feature: Matrix = spline(height, grid_height) @ distance @ spline(width, grid_width).T
    return feature / float(distance.max())


def render(scores: NDArray[np.floating], height: int, width: int) -> NDArray[np.uint8]:
    """The score grid at the image's size, blurred and stretched to 8 bits."""
    rows, columns = enlargement(scores.shape[0], height), enlargement(scores.shape[1], width)
    saliency = (
        torch.from_numpy(rows) @ torch.from_numpy(scores).double() @ torch.from_numpy(columns).T
    )
    saliency -= saliency.min()
    return saliency.div_(float(saliency.max()) or 1).mul_(255).to(torch.uint8).numpy()


@lru_cache(maxsize=8)
def enlargement(length: int, size: int) -> Matrix:
    return blurred(spline(length, size), BLUR_SIGMA_PX, 4 * BLUR_SIGMA_PX, "symmetric")


_spline = lru_cache(maxsize=8)(spline)
