"""The areas under the ROC curve, which take a map for a classifier of fixated pixels."""

import math
from typing import TYPE_CHECKING

import numpy as np

from harness.core.choices import ProtocolName
from harness.scoring.registry import Basis, Family, register_metric

if TYPE_CHECKING:
    from harness.scoring.comparison import Comparison
    from harness.scoring.kernels.tally import Tally


@register_metric(
    "auc_judd",
    "AUC-Judd",
    protocols=[ProtocolName.MIT],
    basis=Basis.FIXATIONS,
    family=Family.LOCATION,
)
def auc_judd(comparison: "Comparison") -> float:
    """Return the ROC area with a threshold at each fixated pixel, against the unfixated pixels."""
    from harness.scoring.kernels.roc import area_at_fixations

    thresholds = np.sort(comparison.fixated_values)
    pixels = comparison.all_pixels
    if comparison.saliency.is_constant or len(thresholds) == pixels.total:
        return 0.5
    return area_at_fixations(pixels.below(thresholds), pixels.at_most(thresholds), pixels.total)


@register_metric(
    "auc_borji",
    "AUC-Borji",
    protocols=[ProtocolName.MIT],
    basis=Basis.FIXATIONS,
    family=Family.LOCATION,
)
def auc_borji(comparison: "Comparison") -> float:
    """Return the ROC area with thresholds at tenths of the map's range, against all pixels."""
    return _stepped_auc(comparison, comparison.all_pixels)


@register_metric(
    "auc", "AUC", protocols=[ProtocolName.TUEBINGEN], basis=Basis.FIXATIONS, family=Family.LOCATION
)
def auc(comparison: "Comparison") -> float:
    """Return the chance that the map is higher at a fixation than at a pixel. Ties count half."""
    return _exact_auc(comparison, comparison.all_pixels)


@register_metric(
    "sauc", "sAUC", protocols=[ProtocolName.MIT], basis=Basis.SHUFFLED, family=Family.LOCATION
)
def stepped_shuffled_auc(comparison: "Comparison") -> float:
    """Return AUC-Borji against the pixels fixated on other images, or NaN if there are none."""
    return _stepped_auc(comparison, comparison.other_pixels)


@register_metric(
    "sauc", "sAUC", protocols=[ProtocolName.TUEBINGEN], basis=Basis.SHUFFLED, family=Family.LOCATION
)
def shuffled_auc(comparison: "Comparison") -> float:
    """Return the exact AUC against the fixations on other images, or NaN if there are none."""
    return _exact_auc(comparison, comparison.other_fixations)


def _stepped_auc(comparison: "Comparison", negatives: "Tally") -> float:
    from harness.scoring.kernels.roc import area_at_steps

    if negatives.total == 0:
        return math.nan
    steps = comparison.saliency.steps
    return area_at_steps(comparison.fixated_values, steps, negatives.below(steps), negatives.total)


def _exact_auc(comparison: "Comparison", negatives: "Tally") -> float:
    from harness.scoring.kernels.roc import exact_area

    if negatives.total == 0:
        return math.nan
    values, repeats = comparison.fixated_values, comparison.truth.fixated.counts
    return exact_area(negatives.below(values), negatives.at_most(values), repeats, negatives.total)
