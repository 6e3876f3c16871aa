"""This package serves training loops, with a data set and with metrics that can be losses.

It is the only part of the harness that imports torch. docs/training.md describes it.
"""

from importlib.util import find_spec

if find_spec("torch") is None:
    raise ModuleNotFoundError(
        "harness.torch needs PyTorch, which is not installed. Run `pip install torch`.",
        name="torch",
    )

from harness.torch.batching import Batch, collate
from harness.torch.dataset import Item, OpenPart
from harness.torch.metrics import cc, kl, log_likelihood, nss, sim

__all__ = ["Batch", "Item", "OpenPart", "cc", "collate", "kl", "log_likelihood", "nss", "sim"]
