"""This module predicts reading errors from saliency maps, and compares a model's with people's.

A model's map and the human fixation density are both read as the intensity of a point process and
fitted in the same way, so a model that predicts that density exactly has no gap.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from harness.core.bars import Bar
from harness.core.fixations import Shape
from harness.triangles.mixture import MAX_SPREAD_DEG, MIN_SPREAD_DEG, Spreads, spreads_of_map
from harness.triangles.rice import EdgeErrors, FittedErrors, edge_errors, fitted_errors
from harness.triangles.window import Window

# This gives the field of `EdgeErrors` on which each edge of the triangle is compared.
ERROR_OF_EDGE = {"ruler": "ruler_error_px", "length": "error_px"}


class BarPrediction(NamedTuple):
    """This holds the errors that a model's map and the human density each predict for a bar."""

    bar: Bar
    model: EdgeErrors
    human: EdgeErrors


class EdgeAgreement(NamedTuple):
    """This says how well a model's errors agree with the human ones on one edge of the triangle.

    Attributes:
        edge: Either "ruler" or "length".
        bars: The number of bars on which the human density has both of the edge's clusters. The
            other fields cover only these bars.
        found_share: The share of the bars on which the model's map has both clusters too.
        mean_error_px: The mean error that the model predicts, where it has the clusters.
        gap_px: The mean absolute difference from the human error. A bar on which the model lacks a
            cluster gets the largest difference that is possible.
        rank_correlation: Spearman's correlation between the model's errors and the human ones.
    """

    edge: str
    bars: int
    found_share: float = math.nan
    mean_error_px: float = math.nan
    gap_px: float = math.nan
    rank_correlation: float = math.nan


def map_spreads(values: NDArray[Any], bar: Bar, ppd: float) -> Spreads:
    """Return a map's spreads at the base, the tip and the ruler, and why any are missing."""
    shape: Shape = values.shape
    window = Window(bar, shape, ppd)
    # An intensity cannot be negative, so a map with negative values is measured from its minimum.
    baseline = min(float(values.min()), 0)
    return spreads_of_map(window, window.sum_map(values, baseline))


def map_errors(values: NDArray[Any], bar: Bar, ppd: float) -> FittedErrors:
    """Predict the errors of reading a bar from a saliency map of its chart.

    Args:
        values: The map, as a two-dimensional NumPy array of the image's size. It is read as an
            intensity of fixations. A map with negative values is shifted to a minimum of 0.
        bar: The bar, with its landmarks in the pixels of the map.
        ppd: The pixels per degree of visual angle.

    Returns:
        A named tuple of `bias_px`, `error_px` and `ruler_error_px`, as from `edge_errors`. A value
        is NaN if the map has no cluster at a landmark that it needs. The attribute
        `why_no_cluster` then has a sentence with the reason, by the name of each such landmark.

    Raises:
        HarnessError: A landmark is off the map, two landmarks coincide, or `ppd` is under 1.
    """
    spreads = map_spreads(values, bar, ppd)
    return fitted_errors(bar.length_px, spreads.px, spreads.why_no_cluster)


def agreement(predictions: Sequence[BarPrediction], ppd: float) -> list[EdgeAgreement]:
    """Return how well a model agrees with people on the ruler edge, and then on the length."""
    return [_agreement_on_edge(edge, predictions, ppd) for edge in ERROR_OF_EDGE]


def _agreement_on_edge(
    edge: str, predictions: Sequence[BarPrediction], ppd: float
) -> EdgeAgreement:
    from scipy.stats import spearmanr

    def error_of(errors: EdgeErrors) -> float:
        return float(getattr(errors, ERROR_OF_EDGE[edge]))

    def error_at_spread(bar: Bar, spread: float) -> float:
        return error_of(edge_errors(bar.length_px, base=spread, tip=spread, ruler=spread))

    usable = [row for row in predictions if not math.isnan(error_of(row.human))]
    if not usable:
        return EdgeAgreement(edge=edge, bars=0)
    human = np.array([error_of(row.human) for row in usable])
    model = np.array([error_of(row.model) for row in usable])
    smallest = np.array([error_at_spread(row.bar, MIN_SPREAD_DEG * ppd) for row in usable])
    largest = np.array([error_at_spread(row.bar, MAX_SPREAD_DEG * ppd) for row in usable])

    found = ~np.isnan(model)
    worst_gaps = np.maximum(human - smallest, largest - human)
    gaps = np.where(found, np.abs(model - human), worst_gaps)
    # A missing cluster is ranked as the widest spread, so the correlation covers every bar too.
    completed = np.where(found, model, largest.max())
    correlation = math.nan
    if len(usable) > 2 and np.ptp(completed) > 0 and np.ptp(human) > 0:
        correlation = float(spearmanr(completed, human).statistic)
    return EdgeAgreement(
        edge=edge,
        bars=len(usable),
        found_share=float(found.mean()),
        mean_error_px=float(model[found].mean()) if found.any() else math.nan,
        gap_px=float(gaps.mean()),
        rank_correlation=correlation,
    )
