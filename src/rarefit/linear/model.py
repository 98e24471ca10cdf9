"""A fitted linear model, and its coefficients in the user's units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._data.block import Block
from rarefit._data.features import Features
from rarefit._data.training import TrainingData
from rarefit._logistic import layout
from rarefit._types import Floats, Record
from rarefit.linear.importance import term_spreads
from rarefit.linear.terms import term_means


@dataclass
class LinearModel:
    coefficients: Floats  # [score, slot], for centred features
    C: float
    n_iter: int
    # Of each column's part in the scores, and in the first score. Format 1 kept neither.
    spreads: Floats | None
    means: Floats | None

    @classmethod
    def on(cls, data: TrainingData, coefficients: Floats, C: float, n_iter: int) -> Self:
        by_feature = layout.take_apart(coefficients)[1]
        return cls(
            coefficients, C, n_iter, term_spreads(data, by_feature), term_means(data, by_feature)
        )

    def to_record(self) -> Record:
        intercepts, by_feature = layout.take_apart(self.coefficients)
        return {
            "intercepts": intercepts,
            "coefficients": by_feature,
            "C": self.C,
            "n_iter": self.n_iter,
            "spreads": self.spreads,
            "means": self.means,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        coefficients = layout.lay_out(record["intercepts"], record["coefficients"])
        return cls(coefficients, record["C"], record["n_iter"], record["spreads"], record["means"])

    def row_work(self, block: Block) -> float:
        return block.row_work * len(self.coefficients)

    def scores(self, block: Block, start: int, stop: int) -> Floats:
        return layout.some_scores(block, self.coefficients, start, stop)

    def uncentred(self, features: Features) -> tuple[Floats, Floats]:
        """The intercepts for features as they are, and [score, feature] the coefficients."""
        intercepts, by_feature = layout.take_apart(self.coefficients)
        centres = features.centres
        return intercepts - np.sum(by_feature[:, : len(centres)] * centres, axis=1), by_feature
