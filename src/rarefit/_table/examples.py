"""Labelled rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rarefit._table.block import Block
from rarefit._types import Array, Floats, Indices, Labels


@dataclass
class Examples:
    """A partition of the training rows, or a sample of them."""

    block: Block
    labels: Labels
    n_classes: int
    weights: Floats | None = None
    groups: Array | None = None
    first_row: int = 0  # of a partition, in the whole table
    first_rank: int = 0  # the same, counting only rows of nonzero weight
    positions: Indices | None = None  # of a sample's rows, in the whole table

    def __len__(self) -> int:
        return self.block.n_rows

    @cached_property
    def masses(self) -> Floats:
        """The weights, as ones if there are none."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def class_totals(self) -> Floats:
        return np.bincount(self.labels, self.masses, self.n_classes)

    def total(self, task: Callable[..., Any], *args: Any) -> Any:
        """As `TrainingData.total`, so that an objective can take either."""
        return task(self, *args)

    def reweighted(self, weights: Floats) -> "Examples":
        return replace(self, weights=weights)

    def take(self, rows: Indices, chances: Floats | None = None) -> "Examples":
        """Some rows, weighted up by their `chances` of having been drawn."""
        weights = None if self.weights is None else self.weights[rows]
        if chances is not None:
            weights = 1 / chances if weights is None else weights / chances
        return Examples(
            self.block.take(rows),
            self.labels[rows],
            self.n_classes,
            weights,
            None if self.groups is None else self.groups[rows],
            positions=self.first_row + rows if self.positions is None else self.positions[rows],
        )

    @staticmethod
    def concatenate(parts: Sequence["Examples"]) -> "Examples":
        """Samples from `take`, one after another."""
        if len(parts) == 1:
            return parts[0]

        def joined(name: str) -> Any:
            arrays = [getattr(part, name) for part in parts]
            return None if arrays[0] is None else np.concatenate(arrays)

        return Examples(
            Block.concatenate([part.block for part in parts]),
            joined("labels"),
            parts[0].n_classes,
            joined("weights"),
            joined("groups"),
            positions=joined("positions"),
        )
