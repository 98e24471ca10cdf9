"""The choices that both estimators' training takes from the user."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarefit.metrics import Constraint, Metric


@dataclass
class Settings:
    metric: Metric
    cv: Any
    seed: int
    progress: Any  # a tqdm bar, or None

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)

    @property
    def has_limit(self) -> bool:
        return isinstance(self.metric, Constraint)

    @property
    def wants_all_folds(self) -> bool:
        """Whether the user asked for folds, or for a limit whose margin shrinks with each one."""
        return self.cv is not None or self.has_limit

    def expect(self, n_steps: int) -> None:
        """Lengthen the progress bar."""
        if self.progress is not None:
            self.progress.total += n_steps

    def advance(self) -> None:
        if self.progress is not None:
            self.progress.update()
