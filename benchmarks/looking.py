"""This module measures how long a chart's designer waits for `harness.look`."""

import time
from collections.abc import Iterator
from functools import partial

import numpy as np
from matplotlib.figure import Figure

import harness
from benchmarks.inputs import Inputs
from benchmarks.measuring import Measurement, command_cost, seconds


def charts(inputs: Inputs) -> Iterator[Measurement]:
    """Yield the wall times of looking at bar charts with `fovea`, in Python and as a command."""
    first_s = _look_s(_bar_chart(bars=4, dpi=100), repeats=1)
    yield Measurement("harness.look, the first chart", first_s, " s")
    small = _bar_chart(bars=6, dpi=100)
    yield Measurement("a later one, 6 bars at 600x400", _look_s(small), " s", at_most=1.5)
    large_s = _look_s(_bar_chart(bars=60, dpi=320))
    yield Measurement("a later one, 60 bars at 1920x1280", large_s, " s")
    small.savefig(file := inputs.scratch / "chart.png")
    cost = command_cost("look", file, "--out", inputs.scratch / "attention.png", repeats=2)
    yield Measurement("harness look chart.png", cost.wall_s, " s")


def _look_s(figure: Figure, repeats: int = 3) -> float:
    return seconds(partial(harness.look, figure), repeats, clock=time.perf_counter)


def _bar_chart(bars: int, dpi: int) -> Figure:
    figure = Figure((6, 4), dpi=dpi, layout="constrained")
    axes = figure.subplots()
    axes.bar([f"No. {bar}" for bar in range(bars)], np.random.default_rng(0).uniform(1, 9, bars))
    axes.set_title("Yield by field")
    return figure
