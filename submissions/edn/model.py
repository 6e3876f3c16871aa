"""eDN with our own readout, which `training/fit_edn.py` fits on OSIE's open part."""

from pathlib import Path

import numpy as np
from edn import Edn


class Model(Edn):
    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        super().__init__(np.loadtxt(assets / "readout.txt"), device)
