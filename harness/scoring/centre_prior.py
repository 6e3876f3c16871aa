"""The centre prior, which predicts an image's fixations from those on all the other images."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from harness.core.arrays import Floats
from harness.core.fixations import Fixations
from harness.scoring.negatives import distinct

BINS = 100
"""The number of bins along each side of an image, whatever its size."""
BANDWIDTHS = np.geomspace(0.01, 0.32, 11)
"""The Gaussian's sigmas that cross-validation chooses from, as shares of the image's sides."""
MIXING_WEIGHTS = np.geomspace(2**-13, 1, 27)
"""The weights that cross-validation chooses from, when a fallback density is mixed in."""


class CentrePrior:
    """A smoothed density of the fixations on the other images, mixed with a uniform density.

    The bandwidth and the uniform share are those that best predict each image from the rest. All
    images' fixations are counted in the same bins, so leaving an image out is a subtraction.
    """

    def __init__(self, images: Sequence[Fixations]) -> None:
        """Fit the prior to these images. For a single image it is uniform."""
        self._counts = sum(map(_bin_counts, images), np.zeros((BINS, BINS)))
        self._total = sum(map(len, images))
        # Scoring the humans asks for the same image's prior once for each observer.
        self._factors = lru_cache(maxsize=8)(self._factorise)
        self.bandwidth = float(BANDWIDTHS[-1])
        self.uniform_share = 1.0
        if len(images) > 1:
            likelihoods = sum(map(self._likelihoods, images), np.zeros(()))
            best_bandwidth, best_weight = np.unravel_index(likelihoods.argmax(), likelihoods.shape)
            self.bandwidth = BANDWIDTHS[best_bandwidth]
            self.uniform_share = MIXING_WEIGHTS[best_weight]

    def density(self, image: Fixations, precision: DTypeLike = np.float64) -> NDArray[Any]:
        """Return the prior on every pixel of one of the fitted images. It sums to 1."""
        rows, columns = self._factors(image)
        density: NDArray[Any] = rows.astype(precision) @ columns.T.astype(precision)
        return density

    def at(self, image: Fixations, pixels: NDArray[np.intp]) -> Floats:
        """Return the prior at these flat pixel indices of one of the fitted images."""
        rows, columns = self._factors(image)
        y, x = np.divmod(pixels, image.shape[1])
        return np.asarray(np.vecdot(rows[y], columns[x]))

    def _factorise(self, image: Fixations) -> tuple[Floats, Floats]:
        """Return two thin matrices, such that the image's prior is `rows @ columns.T`.

        The last column of each holds the uniform part.
        """
        height, width = image.shape
        bin_mass = self._shares_without(image) * (1 - self.uniform_share)
        smooth_rows = _smoothing_matrix(height, self.bandwidth) @ bin_mass
        smooth_columns = _smoothing_matrix(width, self.bandwidth)
        rows = np.column_stack([smooth_rows, np.full(height, self.uniform_share / height)])
        columns = np.column_stack([smooth_columns, np.full(width, 1 / width)])
        return rows, columns

    def _shares_without(self, image: Fixations) -> Floats:
        """Return each bin's share of the fixations on all the other images."""
        return (self._counts - _bin_counts(image)) / max(self._total - len(image), 1)

    def _likelihoods(self, image: Fixations) -> Floats:
        """Return the image's mean log likelihood, for each bandwidth and each uniform share."""
        shares = self._shares_without(image)
        bins, counts = distinct(image.pixels((BINS, BINS)))
        rows, columns = np.divmod(bins, BINS)
        fixated_rows, row_numbers = np.unique(rows, return_inverse=True)
        densities = []
        for bandwidth in BANDWIDTHS:
            smoothing = _smoothing_matrix(BINS, bandwidth)
            smoothed = smoothing[fixated_rows] @ shares @ smoothing.T
            densities.append(smoothed[row_numbers, columns])
        uniform = np.full(len(bins), 1 / BINS**2)
        return mixture_logs(np.array(densities), uniform) @ (counts / len(image))


def mixture_logs(model: NDArray[np.floating], fallback: Floats) -> Floats:
    """Return the log likelihood of each of some fixations under each mixture of two densities.

    The last axis of `model` and of `fallback` holds their densities at the fixations. The
    result has an axis before that one, with an entry for each of the fallback's `MIXING_WEIGHTS`.
    """
    weight = MIXING_WEIGHTS[:, None]
    mixtures = (1 - weight) * model[..., None, :] + weight * fallback
    logs: Floats = np.log(mixtures, out=mixtures)
    return logs


def _bin_counts(image: Fixations) -> Floats:
    counts = np.bincount(image.pixels((BINS, BINS)), minlength=BINS**2)
    return counts.reshape(BINS, BINS).astype(np.float64)


@lru_cache(maxsize=32)
def _smoothing_matrix(length: int, bandwidth: float) -> Floats:
    """Return the matrix whose columns spread each bin's mass over an axis of `length` pixels."""
    pixel_centres = (np.arange(length)[:, None] + 0.5) / length
    bin_centres = (np.arange(BINS) + 0.5) / BINS
    # Each bin has a mirror image beyond both borders, which reflects its mass back in.
    mirrored_centres = np.array([bin_centres, -bin_centres, 2 - bin_centres])[:, None]
    exponents = -0.5 * ((pixel_centres - mirrored_centres) / bandwidth) ** 2
    # Without the floor there would be denormal numbers, which slow every product with the matrix.
    matrix: Floats = np.exp(np.maximum(exponents, -100)).sum(axis=0)
    matrix /= matrix.sum(axis=0)
    return matrix
