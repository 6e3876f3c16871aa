"""Compiling is announced when it happens, and can be done beforehand."""

import os
import subprocess
import sys

import pytest

from harness.support.compiling import COMPILING_ONCE
from tests.helpers import write_study

SCRIPT = """
import numba
from harness.support.compiling import kernel

@kernel
def double(value):
    return 2 * value

print(double(1), double(1.5), numba.njit(lambda: "the caller's own")())
"""


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True, **options)


@pytest.mark.slow
def test_compiling_is_said_once_and_only_when_it_happens(tmp_path):
    (script := tmp_path / "loops.py").write_text(SCRIPT)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    first, second = (python(script, env=environment) for _ in range(2))
    assert first.stdout == second.stdout == "2 3.0 the caller's own\n"
    assert (first.stderr, second.stderr) == (f"{COMPILING_ONCE}\n", "")


@pytest.mark.slow
def test_after_precompiling_a_first_submission_compiles_nothing(tmp_path):
    assert python("-m", "harness.precompile").stdout == ""
    images, table = write_study(tmp_path)
    home = ("--home", tmp_path / "workspace")
    files = ("--from", images, "--fixations", table, "--domain", "natural", "--ppd", 8)
    python("-m", "harness", "dataset", "add", "own", *files, *home)
    submit = ("submit", "center", "--dataset", "own", "--runner", "process", *home)
    assert "Compiling" not in python("-m", "harness", *submit).stderr


WAITING = """
import os, time
from pathlib import Path
from harness.pipeline.background_compiling import compiling_meanwhile

def compiled():
    return list(Path(os.environ["NUMBA_CACHE_DIR"]).rglob("*.nbc"))

with compiling_meanwhile():
    pass
assert not compiled()
with compiling_meanwhile():
    while not compiled():
        time.sleep(0.1)
at_the_end = compiled()
time.sleep(2)
assert compiled() == at_the_end
assert not any("likelihood" in path.name for path in at_the_end)
"""


@pytest.mark.slow
def test_a_long_wait_is_spent_on_compiling_which_stops_with_it(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert python("-c", WAITING, env=environment, timeout=300).stderr == f"{COMPILING_ONCE}\n"
