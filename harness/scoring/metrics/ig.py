"""Information gain: how much better a density predicts fixations than the centre prior."""

import math
from typing import TYPE_CHECKING

import numpy as np

from harness.core.arrays import SMALLEST_PROBABILITY
from harness.scoring.registry import Basis, Family, register_metric

if TYPE_CHECKING:
    from harness.scoring.comparison import Comparison


@register_metric("ig", "IG", basis=Basis.FIXATIONS, family=Family.VALUE, needs_log_density=True)
def information_gain(comparison: "Comparison") -> float:
    """Return the bits gained for each fixation. Without other images there is no prior, so NaN."""
    truth = comparison.truth
    if len(truth.part.pictures) == 1:
        return math.nan
    model = np.maximum(comparison.fixated_values, SMALLEST_PROBABILITY)
    prior = truth.part.prior.at(truth.part.picture_of(truth.image), truth.fixated.flat)
    gain_nats = np.average(np.log(model) - np.log(prior), weights=truth.fixated.counts)
    return float(gain_nats) / math.log(2)
