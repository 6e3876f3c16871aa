"""This module measures how much better or worse models do on visualizations than on scenes."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import NamedTuple

from harness.core.choices import Reference
from harness.stats.significance import (
    ALPHA,
    NO_OVERLAP,
    Overlap,
    error_of_difference,
    holm,
    welch_p,
)
from harness.stats.summary import Summary

Z_95 = 1.959964
REFERENCE_ROWS = tuple(Reference)

SummariesByModel = Mapping[tuple[str, str], Summary]
"""This maps (model, metric) to a summary on one data set. The reference rows count as models."""


class Delta(NamedTuple):
    """A delta compares one model's scores on natural scenes and on visualizations, by one metric.

    `glass_delta`, `percent` and `share_delta` are positive where the model does better on
    visualizations, whichever way the metric points. A value that would mislead is withheld as NaN.

    Any two data sets can be compared in this way. The first then takes the place of the natural
    scenes, and the second that of the visualizations.

    Attributes:
        p: The p-value of the test of the two means, which is Welch's unless images are shared.
        p_holm: That p-value after Holm's adjustment. It is NaN for a reference row.
        glass_delta: The difference in standard deviations of the scores on natural scenes.
        glass_low: The lower bound of its 95% interval.
        glass_high: The upper bound of its 95% interval.
        percent: The difference as a percentage of the mean on natural scenes.
        natural_share: Where the model's mean on natural scenes lies, on a scale on which the centre
            prior is 0 and the human row is 1.
        visualization_share: Where its mean on visualizations lies, on the scale of that data set.
        share_delta: `visualization_share` minus `natural_share`.
        percent_low: The lower bound of the 95% interval of `percent`.
        percent_high: The upper bound of that interval.
    """

    model: str
    metric: str
    natural_mean: float
    natural_sem: float
    visualization_mean: float
    visualization_sem: float
    p: float
    p_holm: float
    glass_delta: float
    glass_low: float
    glass_high: float
    percent: float
    natural_share: float
    visualization_share: float
    share_delta: float
    percent_low: float
    percent_high: float


class OrderChange(NamedTuple):
    """This says how the order of the models by one metric differs between the two domains.

    Attributes:
        kendall_tau: Kendall's tau-b between the two orders. It is NaN for fewer than two models,
            or if all of them tie in a domain.
        swaps: The pairs of models that change places. The first of each pair is ahead on natural
            scenes, and the second on visualizations.
    """

    metric: str
    kendall_tau: float
    swaps: list[tuple[str, str]]


class _ShareScale(NamedTuple):
    """This is the scale of one metric and data set that runs from the centre prior to humans."""

    prior_mean: float = math.nan
    human_mean: float = math.nan

    def share(self, mean: float) -> float:
        """Return where a mean lies, with 0 at the centre prior and 1 at the human row."""
        # Adding 0.0 turns -0.0, which would be printed with its sign, into 0.0.
        return (mean - self.prior_mean) / (self.human_mean - self.prior_mean) + 0.0


def domain_deltas(
    natural: SummariesByModel,
    visualization: SummariesByModel,
    higher_is_better: Mapping[str, bool],
    overlaps: Mapping[tuple[str, str], Overlap] = {},
) -> list[Delta]:
    """Return a delta for every model and metric that both data sets have, except the chance row.

    `higher_is_better` gives the direction of each metric. Holm's adjustment covers the tests of all
    models and metrics together, without those of the reference rows. If the data sets share images,
    `overlaps` has their overlap for each model and metric, and the tests are paired.
    """
    keys = [
        (model, metric)
        for model, metric in natural
        if (model, metric) in visualization and model != Reference.CHANCE
    ]
    p_values = {
        key: welch_p(natural[key], visualization[key], overlaps.get(key, NO_OVERLAP))
        for key in keys
    }
    family = [(model, metric) for model, metric in keys if model not in REFERENCE_ROWS]
    adjusted = dict(zip(family, holm([p_values[key] for key in family]), strict=True))
    signs = {metric: 1 if higher_is_better[metric] else -1 for _, metric in keys}
    natural_scales = _share_scales(natural, signs)
    visualization_scales = _share_scales(visualization, signs)

    deltas = []
    for key in keys:
        model, metric = key
        on_natural, on_visualization = natural[key], visualization[key]
        gain = signs[metric] * (on_visualization.mean - on_natural.mean)
        overlap = overlaps.get(key, NO_OVERLAP)
        gain_error = error_of_difference(on_natural, on_visualization, overlap)
        percent, percent_margin = _percent(gain, on_natural, on_visualization, overlap)
        glass_delta, glass_margin = _glass_delta(gain, gain_error, on_natural)
        natural_share = natural_scales[metric].share(on_natural.mean)
        visualization_share = visualization_scales[metric].share(on_visualization.mean)
        delta = Delta(
            model=model,
            metric=metric,
            natural_mean=on_natural.mean,
            natural_sem=on_natural.sem,
            visualization_mean=on_visualization.mean,
            visualization_sem=on_visualization.sem,
            p=p_values[key],
            p_holm=adjusted.get(key, math.nan),
            glass_delta=glass_delta,
            glass_low=glass_delta - glass_margin,
            glass_high=glass_delta + glass_margin,
            percent=percent,
            natural_share=natural_share,
            visualization_share=visualization_share,
            share_delta=visualization_share - natural_share,
            percent_low=percent - percent_margin,
            percent_high=percent + percent_margin,
        )
        deltas.append(delta)
    return deltas


def order_change(metric: str, deltas: list[Delta], higher_is_better: bool) -> OrderChange:
    """Compare the order of the models by `metric` on natural scenes with that on visualizations.

    The deltas of other metrics and of the reference rows are ignored.
    """
    sign = 1 if higher_is_better else -1
    models = [row for row in deltas if row.metric == metric and row.model not in REFERENCE_ROWS]
    models.sort(key=lambda row: -sign * row.natural_mean)
    swaps = []
    concordant = untied_natural = untied_visualization = 0
    for ahead, behind in combinations(models, 2):
        visualization_lead = sign * (ahead.visualization_mean - behind.visualization_mean)
        if visualization_lead != 0:
            untied_visualization += 1
        if ahead.natural_mean == behind.natural_mean:
            continue
        untied_natural += 1
        if visualization_lead > 0:
            concordant += 1
        elif visualization_lead < 0:
            swaps.append((ahead.model, behind.model))
    untied = math.sqrt(untied_natural * untied_visualization)
    tau = (concordant - len(swaps)) / untied if untied else math.nan
    return OrderChange(metric=metric, kendall_tau=tau, swaps=swaps)


def _glass_delta(gain: float, gain_error: float, natural: Summary) -> tuple[float, float]:
    """Return Glass's delta and half the width of its 95% interval, or NaN for constant scores.

    The interval is a large-sample approximation that allows unequal variances.
    """
    deviation = natural.sem * math.sqrt(natural.images)
    if math.isnan(deviation) or deviation <= 1e-12:
        return math.nan, math.nan
    delta = gain / deviation
    variance_from_means = (gain_error / deviation) ** 2
    variance_from_deviation = delta**2 / (2 * natural.images - 2)
    return delta, Z_95 * math.sqrt(variance_from_means + variance_from_deviation)


def _percent(
    gain: float, natural: Summary, visualization: Summary, overlap: Overlap
) -> tuple[float, float]:
    """Return the gain as a percentage of the mean on natural scenes, and half its 95% interval.

    Both are NaN if that mean is within three standard errors of zero, or within 0.01 of it.
    """
    size = abs(natural.mean)
    if not (size > 3 * natural.sem and size > 0.01):
        return math.nan, math.nan
    # To first order, the ratio of the means errs as `visualization - ratio * natural` does.
    ratio = visualization.mean / natural.mean
    error = error_of_difference(natural._replace(sem=ratio * natural.sem), visualization, overlap)
    return 100 * gain / size, 100 * Z_95 * error / size


def _share_scales(scores: SummariesByModel, signs: Mapping[str, int]) -> dict[str, _ShareScale]:
    """Return each metric's scale, which is NaN unless humans clearly beat the centre prior.

    `signs` has 1 for a metric on which higher is better, and otherwise -1.
    """
    scales = dict.fromkeys(signs, _ShareScale())
    for metric, sign in signs.items():
        prior = scores.get((Reference.CENTRE_PRIOR, metric))
        humans = scores.get((Reference.HUMANS, metric))
        if prior is None or humans is None:
            continue
        humans_are_better = sign * (humans.mean - prior.mean) > 0
        # Shares are divided by the gap between the two rows, so it must pass a stricter test.
        if humans_are_better and welch_p(humans, prior) < ALPHA / 5:
            scales[metric] = _ShareScale(prior_mean=prior.mean, human_mean=humans.mean)
    return scales
