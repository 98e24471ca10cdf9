"""Labelled rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rarefit._data.block import Block
from rarefit._types import Array, Floats, Indices, Labels


def unit_weights(n_rows: int) -> Floats:
    """Ones that take no memory."""
    return np.ndarray(n_rows, float, np.ones(1), strides=(0,))


@dataclass
class Examples:
    """A partition of the training rows, or a sample of them."""

    block: Block
    labels: Labels
    n_classes: int
    weights: Floats
    groups: Array | None = None
    first_row: int = 0  # of a partition, in the whole table
    first_rank: int = 0  # the same, counting only rows of nonzero weight
    positions: Indices | None = None  # of a sample's rows, in the whole table

    def __len__(self) -> int:
        return self.block.n_rows

    @property
    def stored_weights(self) -> Floats | None:
        """The weights as the kernels take them: None for `unit_weights`."""
        return self.weights if self.weights.strides[0] else None

    @cached_property
    def class_totals(self) -> Floats:
        return np.bincount(self.labels, self.weights, self.n_classes)

    def collect(self, task: Callable[..., Any], *args: Any) -> list[Any]:
        """As `TrainingData.collect`, for which these rows are one partition."""
        return [task(self, *args)]

    def total(self, task: Callable[..., Any], *args: Any) -> Any:
        return task(self, *args)

    def reweighted(self, weights: Floats) -> "Examples":
        return replace(self, weights=weights)

    def take(self, rows: Indices) -> "Examples":
        """A compact copy of some rows."""
        return Examples(
            self.block.take(rows),
            self.labels[rows],
            self.n_classes,
            self.weights[rows],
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
