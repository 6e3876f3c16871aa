"""The figure of the deltas between domains."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from harness.reports.deltas import pair_title, second_name
from harness.reports.describing import model_cell
from harness.reports.drawing import COLOURS, new_figure, plain
from harness.scoring.registry import Family, Metric
from harness.stats.deltas import Delta
from harness.store.deltas import DomainPair

MAX_MODELS = len(COLOURS)
# A legend whose labels have more characters than this does not fit on one line.
MAX_LEGEND_CHARACTERS = 70

Deltas = Mapping[tuple[str, str], Delta]
"""The deltas of one pair of sets, by model and metric."""


def deltas_figure(pairs: Sequence[DomainPair]) -> Figure:
    """Return bar charts of the percent differences and their intervals, in a row for each pair."""
    figure = new_figure(11, 3.6 * len(pairs))
    for pair, row in zip(pairs, figure.subfigures(len(pairs), squeeze=False).flat, strict=True):
        _draw_pair(pair, row)
    return figure


def _draw_pair(pair: DomainPair, row: SubFigure) -> None:
    models = _models_by_nss(pair)
    labels = {
        model: model_cell(*pair.entries[model])._replace(name="").full_text
        for model in models[:MAX_MODELS]
    }
    deltas = {(delta.model, delta.metric): delta for delta in pair.deltas if delta.model in labels}
    metrics = pair.metrics
    families = {
        family: [metric for metric in metrics if metric.family is family] for family in Family
    }
    widths = [len(members) + 0.3 for members in families.values()]
    panels = row.subplots(1, len(families), squeeze=False, width_ratios=widths)[0]
    for axes, (family, members) in zip(panels, families.items(), strict=True):
        _draw_bars(axes, members, labels, deltas)
        axes.set_title(family)
    panels[0].set_ylabel(plain(f"% better on {second_name(pair)}"))

    title = f"{pair_title(pair)}, with 95% intervals"
    if len(models) > MAX_MODELS:
        title += f", the best {MAX_MODELS} of {len(models)} models"
    if any(math.isnan(delta.percent) for delta in deltas.values()):
        title += "; × is withheld"
    row.suptitle(plain(title))
    handles, texts = panels[0].get_legend_handles_labels()
    columns = len(texts) if sum(map(len, texts)) < MAX_LEGEND_CHARACTERS else 3
    row.legend(handles, texts, loc="outside lower center", ncols=columns, frameon=False)


def _models_by_nss(pair: DomainPair) -> list[str]:
    """Return the models' names, beginning with the best on natural scenes."""
    deltas = [delta for delta in pair.deltas if delta.metric == "nss"]
    deltas.sort(key=lambda delta: -delta.natural_mean)
    return [delta.model for delta in deltas if not pair.is_reference(delta.model)]


def _draw_bars(
    axes: Axes, metrics: Sequence[Metric], labels: Mapping[str, str], deltas: Deltas
) -> None:
    """Draw a group of bars for each metric, with a bar for each model that has a label."""
    width = 0.8 / len(labels)
    for index, (model, label) in enumerate(labels.items()):
        columns = [
            column for column, metric in enumerate(metrics) if (model, metric.name) in deltas
        ]
        own = [deltas[model, metrics[column].name] for column in columns]
        places = np.array(columns) + (index + 0.5) * width - 0.4
        heights = np.array([delta.percent for delta in own])
        axes.bar(places, heights, width * 0.92, color=COLOURS[index], label=plain(label))
        lows = [delta.percent_low for delta in own]
        highs = [delta.percent_high for delta in own]
        axes.vlines(places, lows, highs, color="black", linewidth=1)
        is_withheld = np.isnan(heights)
        axes.plot(places[is_withheld], np.zeros(is_withheld.sum()), "x", color=COLOURS[index])
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(range(len(metrics)), [metric.label for metric in metrics])
    axes.set(axisbelow=True, xlim=(-0.55, len(metrics) - 0.45))
    axes.grid(axis="y", color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)
