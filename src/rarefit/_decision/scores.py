"""What a trainer hands over, beside its model."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rarefit._data.examples import Examples
from rarefit._types import Floats, Labels


@dataclass
class Scores:
    """A model's scores of labelled rows."""

    values: Floats  # [row, score]: one score for two classes, and otherwise one a class
    labels: Labels
    weights: Floats
    variances: Floats  # what each row adds to the variance of a weighted count
    is_held_out: bool  # or else the model trained on these rows, and may have memorised them
    regrets: Floats | None = None  # of a false alarm and a miss, where they differ by the row

    @classmethod
    def in_sample(cls, sample: Examples, values: Floats) -> Self:
        return cls(values, sample.labels, sample.weights, sample.weights**2, is_held_out=False)

    @property
    def n_classes(self) -> int:
        return max(self.values.shape[1], 2)

    @cached_property
    def class_totals(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.n_classes)

    @cached_property
    def effective_rows(self) -> Floats:
        """Of each class, by Kish's formula; at least 1."""
        variances = np.bincount(self.labels, self.variances, self.n_classes)
        return (self.class_totals**2 / variances.clip(1e-300)).clip(1)

    @property
    def n_rare(self) -> float:
        """The effective rows of the rarest class that has any."""
        return float(self.effective_rows[self.class_totals > 0].min())

    def with_values(self, values: Floats) -> Self:
        return replace(self, values=values)
