"""The right device is chosen on any machine, and CUDA runs work where there is a GPU."""

from pathlib import Path

import pytest
import torch

from harness.models.gpu import host_has_gpu
from tests.helpers import PROCESS, correlation, predicted_maps, write_model, write_study

pytestmark = pytest.mark.slow

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
CPU_AND_CUDA = 'devices = ["cpu", "cuda"]'


def test_cuda_without_a_gpu_fails_and_auto_records_the_cpu(bench, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    model = write_model("mine", manifest=CPU_AND_CUDA)
    assert "no GPU is available" in bench.error("submit", model, *PROCESS, "--device", "cuda")
    assert "runs on cpu only" in bench.error("submit", "center", *PROCESS, "--device", "cuda")
    assert bench.ranked() == {}
    bench("submit", model, *PROCESS)
    assert {run["device"] for run in bench.rows("runs")} == {"cpu"}


@pytest.mark.skipif(host_has_gpu(), reason="there is a GPU")
def test_a_container_is_never_given_the_cpu_for_cuda(bench, engine):
    assert "Container Toolkit" in bench.error("submit", "edn", "--device", "cuda")


def test_running_out_of_memory_halves_the_batch(bench):
    model = write_model("mine")
    with (model / "model.py").open("a") as code:
        code.write(
            "    batch_size = 6\n"
            "    def predict_batch(self, images):\n"
            "        if len(images) > 2: raise MemoryError\n"
            "        return [self.predict(image) for image in images]\n"
        )
    batched = bench.rows("submit", model, *PROCESS, "--dataset", "scenes")
    log = bench("runs", 1).out
    assert "batches of 3" in log
    assert "batches of 1" in log
    single = bench.rows("submit", write_model("mine"), *PROCESS, "--dataset", "scenes")
    assert batched == single


@needs_gpu
@pytest.mark.parametrize("model", ["edn", "fovea"])
def test_cuda_and_the_cpu_agree(cli, model):
    images, _ = write_study(Path(), shape=(600, 800))
    on_cpu, on_gpu = (predicted_maps(cli, model, images, device) for device in ("cpu", "cuda"))
    assert len(on_cpu) == 8
    for name, saliency in on_cpu.items():
        assert correlation(saliency, on_gpu[name]) >= 0.999


@needs_gpu
def test_a_full_gpu_shrinks_the_batch(bench):
    model = write_model("mine", manifest=CPU_AND_CUDA, prelude="import torch")
    with (model / "model.py").open("a") as code:
        code.write(
            "    batch_size = 6\n"
            "    def predict_batch(self, images):\n"
            "        torch.empty(2**45 if len(images) > 3 else 1, device='cuda')\n"
            "        return [self.predict(image) for image in images]\n"
        )
    bench("submit", model, *PROCESS, "--dataset", "scenes")
    assert "batches of 3" in bench("runs", 1).out
    assert bench.rows("runs")[0]["device"] == "cuda"


@needs_gpu
def test_a_model_that_leaves_the_gpu_unused_is_noticed(bench):
    model = write_model("mine", manifest=CPU_AND_CUDA, prelude="import torch")
    assert "GPU unused" in bench.error("submit", model, *PROCESS, "--device", "cuda")
    bench("submit", model, *PROCESS, "--dataset", "scenes")
    assert bench.rows("runs")[-1]["device"] == "cpu"


@needs_gpu
@pytest.mark.skipif(not Path("/var/run/docker.sock").exists(), reason="there is no engine")
def test_a_container_gets_the_gpu(bench, engine):
    bench("submit", "edn", "--device", "cuda", "--dataset", "scenes")
    assert bench.rows("runs")[0].items() >= {"device": "cuda", "isolated": "yes"}.items()
