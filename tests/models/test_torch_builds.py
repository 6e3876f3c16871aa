"""Each GPU gets a build of torch that its driver and its architecture can run."""

import pytest

from harness.models.build.torch_builds import torch_build_for_gpu


@pytest.mark.parametrize(
    ("driver", "capability", "expected"),
    [
        pytest.param("580.65.06", "7.5", "cu132", id="T4"),
        pytest.param("590.44.01", "12.0", "cu132", id="RTX 5090"),
        pytest.param("570.86.15", "12.0", "cu128", id="RTX 5090 on a CUDA 12 driver"),
        pytest.param("535.183.01", "8.0", "cu126", id="A100 on an old driver"),
        pytest.param("580.65.06", "7.0", "cu126", id="V100"),
        pytest.param("580.65.06", "6.1", "cu126", id="GTX 1080"),
        pytest.param("550.54.15", "10.0", None, id="B200 on a driver before its time"),
        pytest.param("470.256.02", "8.0", None, id="A100 on a CUDA 11 driver"),
        pytest.param("535.183.01", "3.7", None, id="K80"),
    ],
)
def test_the_newest_build_that_runs_is_chosen(driver, capability, expected):
    build = torch_build_for_gpu(driver, capability)
    assert (build and build.name) == expected
