"""A quick balanced logistic regression, which guides the sampling of large tables."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._logistic.curvature import rough_fit
from rarefit._logistic.objective import Objective
from rarefit._types import Floats
from rarefit._validation import sampling

# Of each class: four for each feature rank rows nearly as well as all do, within bounds that keep
# the pilot steady and a small part of the fit.
_ROWS_PER_FEATURE, _FEWEST_ROWS, _MOST_ROWS = 4, 1500, 8000
_SAMPLE_CELLS = 2**28  # 2 GB of float64


def set_fences(data: TrainingData, seed: int, least_reach: float = 0) -> Examples:
    """Give `data` its fences, and return the sample that placed them."""
    sample = sampling.draw_by_class(data, np.full(data.n_classes, _class_size(data)), seed)
    return data.fence(sample, least_reach)


def _class_size(data: TrainingData) -> int:
    return min(max(_FEWEST_ROWS, _ROWS_PER_FEATURE * len(data.features)), _MOST_ROWS)


class Pilot:
    """It calls `set_fences`, which changes the features of `data`, and fits on that sample."""

    def __init__(self, data: TrainingData, seed: int, least_reach: float = 0) -> None:
        self._data, self._seed = data, seed
        self._size = _class_size(data)
        self.sample = set_fences(data, seed, least_reach)
        self.objective = Objective.balanced(data)

    @cached_property
    def point(self) -> Floats:
        n_rare = min(self.objective.n_rare, self._size)  # the penalty suits the rows at hand
        return rough_fit(replace(self.objective, n_rare=n_rare), self.sample)

    @property
    def coefficients(self) -> Floats:
        return self.objective.coefficients(self.point)

    def draw(self, rare: float, common: float, at_least: float = 0) -> Examples:
        """About `common` rows of the commonest class and `rare` of each other, as memory allows.

        With two classes, the sample favours the negatives that look most like positives.
        """
        data = self._data
        if len(self.sample) == data.n_weighted_rows:
            return self.sample
        sizes = np.full(data.n_classes, rare, float)
        sizes[data.class_rows.argmax()] = common
        affordable = max(_SAMPLE_CELLS / self.sample.block.row_work, at_least)
        sizes *= min(1, affordable / np.minimum(sizes, data.class_rows).sum())
        if data.n_classes > 2:
            return sampling.draw_by_class(data, sizes, self._seed)
        return sampling.draw_by_score(data, sizes, self._seed, self.sample, self.coefficients)
