"""This module times functions and processes, and compares the results with their targets."""

import json
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from typing import NamedTuple

from harness.core.choices import Format
from harness.reports.formats import write_report
from harness.reports.tables import plain_report
from harness.support.errors import HarnessError

COLUMNS = ("work", "measured", "target", "met", "detail")

# A child's peak memory starts at its parent's, so this small script is the measured one's parent.
_MEASURING_SCRIPT = """
import json, resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak_mb = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(json.dumps([time.perf_counter() - started, used.ru_utime + used.ru_stime, peak_mb]))
"""


class Measurement(NamedTuple):
    """A figure is one measured value, with its target if it has one."""

    work: str
    """This says what was measured."""
    value: float
    unit: str
    """This is printed straight after the value, so it includes any space, as in " ms"."""
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""

    def row(self) -> tuple[str, ...]:
        """Return the work, the value, the target, whether it is met, and the detail, as text."""
        target = verdict = ""
        if self.at_least is not None:
            target = f"≥ {self.at_least:g}"
            verdict = "yes" if self.value >= self.at_least else "NO"
        elif self.at_most is not None:
            target = f"≤ {self.at_most:g}"
            verdict = "yes" if self.value <= self.at_most else "NO"
        return self.work, f"{self.value:.3g}{self.unit}", target, verdict, self.detail


class Cost(NamedTuple):
    """This record holds the time and memory that a process and its children used."""

    wall_s: float
    cpu_s: float
    peak_mb: float


def print_measurements(measurements: Iterable[Measurement], title: str, form: Format) -> None:
    """Print a table of the measurements, unless there are none."""
    rows = [measurement.row() for measurement in measurements]
    if rows:
        write_report(plain_report(COLUMNS, rows, title), form, sys.stdout)
        print(flush=True)


def seconds(
    work: Callable[[], object], repeats: int = 3, clock: Callable[[], float] = time.process_time
) -> float:
    """Return the shortest time of several calls of `work`, in CPU seconds by default.

    Taking the shortest leaves out compilation, and delays that other programs cause.
    """
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)


def python_cost(*arguments: object, repeats: int = 1) -> Cost:
    """Run Python with `arguments` in new processes, and return the cost of the quickest run."""
    words = [str(argument) for argument in arguments]
    command = [sys.executable, "-c", _MEASURING_SCRIPT, sys.executable, *words]
    costs = []
    for _ in range(repeats):
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise HarnessError(f"`python {' '.join(words)}` failed:\n{result.stderr[-3000:]}")
        wall_s, cpu_s, peak_mb = json.loads(result.stdout)
        costs.append(Cost(wall_s=wall_s, cpu_s=cpu_s, peak_mb=peak_mb))
    return min(costs, key=lambda cost: cost.wall_s)


def command_cost(*arguments: object, repeats: int = 1) -> Cost:
    """Run `harness` with `arguments` in new processes, and return the cost of the quickest run."""
    return python_cost("-m", "harness", *arguments, repeats=repeats)
