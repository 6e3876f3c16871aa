"""The models' code for a GPU keeps its work there, and never waits before the last copy.

Torch's meta device takes the same branches as a GPU, and has shapes but no values. So it refuses
both to mix its tensors with the host's and to copy anything back.
"""

import numpy as np
import pytest
import torch
import transfers
from edn import Edn
from fovea import Fovea
from torch.overrides import TorchFunctionMode

from harness.models.assets import stage_assets
from harness.models.submission import load_submission

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*non-meta parameter")]

MODELS = {
    "edn": lambda: Edn(np.ones(833), "meta"),
    "fovea": lambda: Fovea("meta", stage_assets(load_submission("fovea")), ppd=35),
}


class Calls(TorchFunctionMode):
    """This context records the result of each call of torch that gives a tensor on the device."""

    def __init__(self):
        super().__init__()
        self.results = []

    def __torch_function__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        if isinstance(result, torch.Tensor) and result.is_meta:
            self.results.append(result)
        return result


@pytest.mark.parametrize("name", MODELS)
def test_more_images_and_sizes_add_few_calls_and_none_is_in_float64(name, monkeypatch):
    monkeypatch.setattr(transfers, "_download_maps", lambda stacks: stacks)
    model = MODELS[name]()
    call_counts = []
    for shapes in ([(683, 1024)], [(683, 1024)] * 4 + [(340, 500)] * 4):
        with Calls() as calls:
            stacks = model.predict_batch([np.zeros((*shape, 3), np.uint8) for shape in shapes])
        assert sum(len(stack) for stack in stacks if stack.is_meta) == len(shapes)
        assert torch.float64 not in {result.dtype for result in calls.results}
        call_counts.append(len(calls.results))
    assert call_counts[1] < 1.5 * call_counts[0], call_counts
