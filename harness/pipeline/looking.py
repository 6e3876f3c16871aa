"""This module implements `harness look`, which predicts where people will look on a chart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from harness.core.arrays import Floats
from harness.core.choices import Output
from harness.core.fixations import Fixations
from harness.models.submission import load_submission
from harness.pipeline.in_memory import predict_images
from harness.pipeline.predicting import RunOptions
from harness.readers.charts.chart import Chart
from harness.readers.fixations.fixation_files import ReadingOptions
from harness.support import resources
from harness.support.errors import HarnessError
from harness.support.leases import lease

DEFAULT_MODEL, QUESTION_MODEL = "fovea", "seeker"


class RegionShare(NamedTuple):
    """How much attention one region of a chart gets.

    Attributes:
        chart: The chart's name.
        region: The region's name.
        share: The region's share of the predicted fixations, from 0 to 1.
        area: Its share of the chart's area.
        measured: Its share of the fixations that were given, or None without any.
    """

    chart: str
    region: str
    share: float
    area: float
    measured: float | None


@dataclass(frozen=True)
class Attention:
    """The attention that a model predicts for one chart, and any that was measured."""

    chart: Chart
    density: Floats
    """Each pixel's probability of a fixation."""
    fixations: Fixations | None = None

    @property
    def shares(self) -> list[RegionShare]:
        """The shares of each of the chart's regions."""
        pixels = None if self.fixations is None else self.fixations.pixels()
        return [
            RegionShare(
                chart=self.chart.name,
                region=name,
                share=float(self.density[mask].sum()),
                area=float(mask.mean()),
                measured=None if pixels is None else float(mask.ravel()[pixels].mean()),
            )
            for name, mask in self.chart.regions.items()
        ]


def choose_model(model: str | None, question: str) -> str:
    """Return the model that was named, or else the built-in one that suits."""
    return model or (QUESTION_MODEL if question else DEFAULT_MODEL)


def predict_attention(
    charts: Sequence[Chart],
    model: str,
    options: RunOptions,
    ppd: float,
    question: str = "",
    fixations: Sequence[Fixations] = (),
) -> list[Attention]:
    """Return each chart's attention. `fixations` are matched with the charts by their names."""
    submission = load_submission(model)
    maps = predict_images(submission, [chart.image for chart in charts], options, ppd, question)
    fixations_on = {image.image: image for image in fixations if len(image)}
    attention = []
    for chart, values in zip(charts, maps, strict=True):
        values = values.astype(float)
        if submission.manifest.output is Output.LOG_DENSITY:
            values = np.exp(values)
        else:
            values -= min(values.min(), 0)
        if not 0 < values.sum() < np.inf:
            raise HarnessError(f"{submission.name} predicts no attention anywhere on {chart.name}.")
        attention.append(Attention(chart, values / values.sum(), fixations_on.get(chart.name)))
    return attention


def read_fixations_on(
    charts: Sequence[Chart], paths: Sequence[Path], reading: ReadingOptions
) -> list[Fixations]:
    """Return the fixations that these files have on the charts, and on no other image."""
    from harness.pipeline.standalone import read_own_data

    reading = replace(reading, skip_unknown_images=True)
    with lease(resources.cache("scratch")) as folder:
        for chart in charts:
            chart.image.save(folder / f"{chart.name}.png", compress_level=1)
        # No share depends on the pixels per degree.
        data, _ = read_own_data(folder, paths, reading, ppd=1)
    return data.images
