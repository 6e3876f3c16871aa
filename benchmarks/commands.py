"""This module measures the time of whole commands, including their start-up."""

import os
from collections.abc import Iterator
from unittest.mock import patch

from benchmarks.inputs import Inputs
from benchmarks.measuring import Measurement, command_cost, python_cost
from harness.models.engine import connect
from harness.support.errors import HarnessError
from harness.support.progress import note


def first_score(inputs: Inputs) -> Iterator[Measurement]:
    """Yield what compiling costs a first score, without and with the step in `make install`."""
    score = inputs.catalog_set("osie").resized(10, inputs.scratch / "10").score_command()
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(inputs.scratch / "compiled")):
        uncompiled = command_cost(*score)
    yield Measurement("the first harness score without make install", uncompiled.cpu_s, " s")
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(inputs.scratch / "precompiled")):
        compiling = python_cost("-m", "harness.precompile")
        first, later = (command_cost(*score).cpu_s for _ in range(2))
    yield Measurement("compiling everything in make install", compiling.cpu_s, " s")
    detail = f"{first:.2f} s against {later:.2f}"
    work = "the first harness score after it against a later one"
    yield Measurement(work, first / later, "x", at_most=1.2, detail=detail)


def whole_commands(inputs: Inputs) -> Iterator[Measurement]:
    """Yield the times of starting up, of scoring, and of submitting if Docker is available."""
    cost = python_cost("-c", "import harness", repeats=3)
    yield Measurement("import harness", cost.wall_s, " s", at_most=0.4)
    cost = command_cost("--help", repeats=3)
    yield Measurement("harness --help", cost.wall_s, " s", at_most=0.4)
    for count in (10, 700):
        files = inputs.catalog_set("osie").resized(count, inputs.scratch / str(count))
        cost = command_cost(*files.score_command(), repeats=3)
        yield Measurement(f"harness score, {count} images, all eight metrics", cost.wall_s, " s")

    try:
        connect()
    except HarnessError as error:
        note(f"Submissions are not timed. {error}")
        return
    home = ("--home", inputs.scratch / "workspace")
    submit = ("submit", "center", "--dataset", "demo-scenes", *home)
    command_cost(*submit)
    for work, command, target_s in (
        ("harness submit center --rerun, 10 images, with scoring", (*submit, "--rerun"), 3),
        ("harness submit center, unchanged", submit, None),
        ("harness submit edn --rerun, both demo sets", ("submit", "edn", "--rerun", *home), 45),
        ("harness nightly with nothing to do", ("nightly", *home), 5),
    ):
        # The first run builds whatever is missing, so the best of three leaves the build out.
        cost = command_cost(*command, repeats=3)
        yield Measurement(work, cost.wall_s, " s", at_most=target_s)
