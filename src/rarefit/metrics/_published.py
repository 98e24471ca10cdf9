"""The two objectives exactly as Guo et al. print them, which their stopping rule depends on."""

from typing import Any

import numpy as np

from rarefit.metrics._base import Confusion
from rarefit.metrics._standard import FBeta, GMean


class GM(GMean):
    """Equation 14: ``ln TP + ln TN``."""

    def objective(self, counts: Confusion) -> Any:
        return np.log(counts.tp) + np.log(counts.tn)


class FM(FBeta):
    """Equation 23: the soft F-measure itself, not its log."""

    def objective(self, counts: Confusion) -> Any:
        return self.value(counts)
