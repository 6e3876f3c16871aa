"""The GPU checks run on the CPU too, and refuse maps that differ from the CPU's."""

import csv
import io

import pytest

from benchmarks import gpu
from harness.support.errors import HarnessError
from tests.helpers import write_model

pytestmark = pytest.mark.slow

ON_THE_CPU = ["--device", "cpu", "--images", "4", "--format", "csv"]


def test_every_check_gives_a_figure(capsys, tmp_path):
    predict = "small = image[::8, ::8, 0] + 1.0\nreturn np.log(small / small.sum())"
    model = write_model("mine", predict, 'output = "log-density"', root=tmp_path)
    gpu.main([str(model), *ON_THE_CPU])
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    kinds = ["images a second", "correlation"] * 2 + ["submit on 4", "scoring on"]
    for kind, row in zip(kinds, rows, strict=True):
        assert kind in row["work"]
        assert float(row["measured"].rstrip(" sx")) > 0


def test_maps_that_differ_from_the_cpus_are_an_error(tmp_path):
    predict = "return np.random.default_rng().random(image.shape[:2])"
    with pytest.raises(HarnessError, match="correlates with the CPU's at only"):
        gpu.main([str(write_model("mine", predict, root=tmp_path)), *ON_THE_CPU])
