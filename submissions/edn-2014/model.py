"""eDN with the coefficients that its authors published."""

from pathlib import Path

import numpy as np
from edn import Edn

LIBLINEAR_HEADER_LINES = 6


class Model(Edn):
    def __init__(self, device: str, assets: Path, ppd: float) -> None:
        weights = np.loadtxt(assets / "svm-slm-cntr", skiprows=LIBLINEAR_HEADER_LINES)
        # The means only shift the map, which is stretched afterwards.
        _means, deviations = np.loadtxt(assets / "whiten-slm-cntr", unpack=True)
        super().__init__(weights / deviations, device)
