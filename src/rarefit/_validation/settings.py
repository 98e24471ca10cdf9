"""The choices that every trainer takes from the user."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarefit._decision.row_costs import RowCosts
from rarefit.metrics import Metric


@dataclass
class Settings:
    metric: Metric
    cv: Any
    needs_all_folds: bool  # even where a trainer has nothing to choose, or one fold would do
    seed: int
    progress: Any  # a tqdm bar, or None
    row_costs: RowCosts | None = None

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    def expect(self, n_steps: int) -> None:
        """Lengthen the progress bar."""
        if self.progress is not None:
            self.progress.total += n_steps

    def advance(self, n_steps: int = 1) -> None:
        if self.progress is not None:
            self.progress.update(n_steps)
