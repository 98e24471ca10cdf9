"""From rows of a mixed table to points, between which one Euclidean distance serves."""

from dataclasses import dataclass

import numpy as np

from rarefit._table.block import Block
from rarefit._table.schema import Schema
from rarefit._types import Array, Floats, Indices
from rarefit.hypergraph.scaling import Scaling


@dataclass
class Embedding:
    """The coordinates are the numbers, gap indicators, category rates and linear scores."""

    scaling: Scaling
    rates: Floats  # [slot, coordinate]
    linear: Floats  # [score, slot], on the scaled numbers; there may be no scores
    weights: Floats  # of all coordinates but the linear scores

    def points(self, block: Block, start: int = 0, stop: int | None = None) -> Floats:
        return self.place(self.scaling.apply(block, start, stop))

    def place(self, scaled: Block) -> Floats:
        """The points of rows that are scaled already."""
        points = np.empty((scaled.n_rows, len(self.weights) + len(self.linear)), np.float32)
        plain = points[:, : len(self.weights)]
        write_coordinates(scaled, self.rates, plain)
        plain *= self.weights.astype(np.float32)
        if len(self.linear):
            points[:, len(self.weights) :] = scaled.scores(self.linear)
        return points


def write_coordinates(scaled: Block, rates: Floats, out: Array) -> None:
    """The numbers, then each category column's rates."""
    n_numbers, n_rates = scaled.numbers.shape[1], rates.shape[1]
    out[:, :n_numbers] = scaled.numbers
    for place, slots in enumerate(scaled.slots()):
        first = n_numbers + place * n_rates
        out[:, first : first + n_rates] = rates.take(slots, axis=0)


def coordinate_columns(schema: Schema, n_rates: int) -> Indices:
    """The column of the table that each of those coordinates comes from."""
    return schema.source_columns(np.full(len(schema.nominal), n_rates))
