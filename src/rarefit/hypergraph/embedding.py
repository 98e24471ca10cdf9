"""From rows of a mixed table to points, between which one Euclidean distance serves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._data.block import Block
from rarefit._logistic import layout
from rarefit._types import Array, Floats, Record
from rarefit.hypergraph.scaling import Scaling


@dataclass
class Embedding:
    """The coordinates are the numbers, gap indicators, category rates and linear scores."""

    scaling: Scaling
    rates: Floats  # [feature, coordinate], and last for an unseen category
    linear: Floats  # [score, slot], on the scaled numbers; there may be no scores
    relevances: Floats  # the factors on all coordinates but the linear scores

    def to_record(self) -> Record:
        intercepts, coefficients = layout.take_apart(self.linear)
        return {
            "scaling": self.scaling.to_record(),
            "rates": self.rates,
            "linear": {"intercepts": intercepts, "coefficients": coefficients},
            "relevances": self.relevances,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        scaling = Scaling.from_record(record["scaling"])
        linear = layout.lay_out(record["linear"]["intercepts"], record["linear"]["coefficients"])
        return cls(scaling, record["rates"], linear, record["relevances"])

    def points(self, block: Block, start: int = 0, stop: int | None = None) -> Floats:
        return self.place(self.scaling.apply(block, start, stop))

    def place(self, scaled: Block) -> Floats:
        """The points of rows that are scaled already."""
        points = np.empty((scaled.n_rows, len(self.relevances) + len(self.linear)), np.float32)
        plain = points[:, : len(self.relevances)]
        write_coordinates(scaled, self.rates, plain)
        plain *= self.relevances.astype(np.float32)
        if len(self.linear):
            points[:, len(self.relevances) :] = layout.scores(scaled, self.linear)
        return points


def write_coordinates(scaled: Block, rates: Floats, out: Array) -> None:
    """The numbers, then each category column's rates."""
    n_numbers, n_rates = scaled.numbers.shape[1], rates.shape[1]
    out[:, :n_numbers] = scaled.numbers
    for place, levels in enumerate(scaled.levels()):
        first = n_numbers + place * n_rates
        out[:, first : first + n_rates] = rates.take(levels, axis=0)
