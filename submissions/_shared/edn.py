"""This module computes eDN, the Ensemble of Deep Networks (Vig, Dorr and Cox, CVPR 2014).

Six networks with random filters give 832 features at each cell of a coarse grid, and the distance
from the image's centre is one more. The saliency map is a weighted sum of them, and the weights are
called the readout.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import torch
from edn_inputs import network_inputs, padded_size, working_size
from edn_networks import NETWORKS, Ensemble, output_side
from numpy.typing import NDArray
from resampling import followed_by_blur, spline_matrix
from torch import Tensor
from transfers import predict_in_groups, upload, upload_images

BLUR_SIGMA_PX = 30
GPU_BATCH_SIZE = 16
CACHED_MATRICES = 64


class Edn:
    """This is the whole model. A submission subclasses it to supply a readout."""

    mixed_sizes = True

    def __init__(self, weights: NDArray[np.float64], device: str) -> None:
        """Build the model on `device`, with one weight for each raw (unstandardised) feature."""
        on_gpu = device != "cpu"
        self.device = device
        self.batch_size = GPU_BATCH_SIZE if on_gpu else 1
        self.thread_safe = not on_gpu
        self.features = FeatureExtractor(device)
        self.weights = upload(weights, device)

    def predict_batch(self, images: list[NDArray[np.uint8]]) -> list[NDArray[np.uint8]]:
        """Return the 8-bit saliency maps of RGB images of any sizes."""
        return predict_in_groups(images, self.device, padded_size, self._maps)

    @torch.inference_mode()
    def _maps(self, stacks: Sequence[Tensor]) -> list[Tensor]:
        """Return the maps for stacks of images that all have the same padded size."""
        outputs = self.features.network_outputs(stacks)
        distance_weight, *network_weights = self.weights.split_with_sizes(
            [1, *(output.shape[1] for output in outputs)]
        )
        # Resizing is linear, so the weights can come first and leave one plane for each network.
        terms = [
            torch.einsum("icyx,c->iyx", output, weights)[:, None]
            for output, weights in zip(outputs, network_weights, strict=True)
        ]
        maps = []
        for stack, planes in zip(stacks, _on_grid(terms, stacks), strict=True):
            scores = distance_weight * planes[:, 0] + planes[:, 1:].sum(dim=1)
            maps.append(scores_to_maps(scores, *stack.shape[1:3]))
        return maps


class FeatureExtractor:
    """This class computes an image's 833 features, on a grid of about 48 by 64 cells."""

    def __init__(self, device: str) -> None:
        """Build the networks on `device`, and set torch up for them in the whole process."""
        self.device = device
        self.ensemble = Ensemble(device)
        # Spreading the images over the cores scales better than spreading each operation.
        torch.set_num_threads(1)
        # The GPU's TF32 format has too few digits for tenth powers and hard thresholds.
        torch.backends.cudnn.allow_tf32 = False

    @torch.inference_mode()
    def __call__(self, image: NDArray[np.uint8]) -> Tensor:
        """Return an RGB image's features as (row, column, feature), the centre distance first."""
        stacks = upload_images([image], self.device)
        features = next(_on_grid(self.network_outputs(stacks), stacks))
        return features[0].permute(1, 2, 0)

    def network_outputs(self, stacks: Sequence[Tensor]) -> list[Tensor]:
        """Return each network's output for all images in the results of `upload_images`."""
        inputs = network_inputs(stacks)
        # Denormal numbers are slow on Intel's CPUs. The setting applies to this thread only.
        torch.set_flush_denormal(True)
        try:
            return self.ensemble(inputs.images, inputs.mask)
        finally:
            torch.set_flush_denormal(False)


def _on_grid(outputs: Sequence[Tensor], stacks: Sequence[Tensor]) -> Iterator[Tensor]:
    """Yield each stack's centre distance and its part of the networks' outputs, on one grid.

    The results have the axes (image, channel, row, column), and no padding.
    """
    start = 0
    for stack in stacks:
        height, width = working_size(*stack.shape[1:3])
        grid = output_side(NETWORKS[0], height), output_side(NETWORKS[0], width)
        distance = _centre_distance(height, width, grid, str(stack.device))
        planes = [distance.expand(len(stack), 1, -1, -1)]
        for network, output in zip(NETWORKS, outputs, strict=True):
            rows, columns = output_side(network, height), output_side(network, width)
            planes.append(_resize(output[start : start + len(stack), :, :rows, :columns], grid))
        yield torch.cat(planes, dim=1)
        start += len(stack)


def scores_to_maps(scores: Tensor, height: int, width: int) -> Tensor:
    """Enlarge and blur (image, row, column) scores, and rescale each map to 0 to 255."""
    device = str(scores.device)
    row_matrix = _enlarge_and_blur_matrix(scores.shape[1], height, device)
    column_matrix = _enlarge_and_blur_matrix(scores.shape[2], width, device)
    # An offset is lost in the end anyway, and would use up some of the few digits of float32.
    centred = scores - scores.mean(dim=(1, 2), keepdim=True)
    saliency = row_matrix @ centred @ column_matrix.T
    saliency -= saliency.amin(dim=(1, 2), keepdim=True)
    peaks = saliency.amax(dim=(1, 2), keepdim=True)
    saliency /= peaks.clamp_(min=torch.finfo(peaks.dtype).tiny)
    return saliency.mul_(255).to(torch.uint8)


def _resize(planes: Tensor, size: tuple[int, int]) -> Tensor:
    """Resize the last two axes by spline interpolation."""
    height, width = planes.shape[-2:]
    if (height, width) == size:
        return planes
    row_matrix = _spline_matrix(height, size[0], str(planes.device))
    column_matrix = _spline_matrix(width, size[1], str(planes.device))
    return row_matrix @ (planes @ column_matrix.T)


@lru_cache(CACHED_MATRICES)
def _centre_distance(height: int, width: int, grid: tuple[int, int], device: str) -> Tensor:
    """Return each cell's distance from the image's centre, where the farthest corner is 1."""
    rows = torch.arange(height, device=device) - height // 2
    columns = torch.arange(width, device=device) - width // 2
    distance = (rows[:, None].square() + columns.square()).sqrt().floor_()
    return _resize(distance, grid) / distance.max()


@lru_cache(CACHED_MATRICES)
def _spline_matrix(input_side: int, output_side: int, device: str) -> Tensor:
    return upload(spline_matrix(input_side, output_side), device)


@lru_cache(CACHED_MATRICES)
def _enlarge_and_blur_matrix(grid_side: int, image_side: int, device: str) -> Tensor:
    enlarge = spline_matrix(grid_side, image_side)
    matrix = followed_by_blur(enlarge, BLUR_SIGMA_PX, radius=4 * BLUR_SIGMA_PX, border="symmetric")
    return upload(matrix, device)
