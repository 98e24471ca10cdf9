"""One stretch of the user's X, y, weights and groups, read and checked."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rarefit._labels import as_vector, factorize, read_weights
from rarefit._table.examples import Examples
from rarefit._table.profile import Profile, profile_table
from rarefit._table.schema import Schema
from rarefit._table.table import read_table
from rarefit._table.target import Tally, Target, tally_classes
from rarefit._types import Array, Indices


@dataclass
class Summary:
    n_rows: int
    profile: Profile
    tally: Tally


@dataclass
class Placement:
    """Where a partition stands in the whole table."""

    first_row: int
    first_rank: int
    weight_factor: float


class Partition:
    def __init__(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        self.table = read_table(X)
        self.labels = self._aligned(y, "y")
        self.groups = None if groups is None else self._aligned(groups, "groups")
        self.weights = read_weights(sample_weight, self.table.n_rows)
        self.weight_unit = 1.0
        if self.weights is not None:
            # With 1 as the largest weight, no sum of huge or tiny ones leaves the float range.
            self.weight_unit = float(self.weights.max(initial=0))
            self.weights = self.weights / (self.weight_unit or 1)

    @cached_property
    def _factorized(self) -> tuple[Array, Indices]:
        return factorize(self.labels, "y")

    def _aligned(self, values: Any, name: str) -> Any:
        vector = as_vector(values, name)
        if len(vector) != self.table.n_rows:
            raise length_error(self.table.n_rows, name, len(vector))
        return vector

    def summarise(self, categorical_features: Any, n_threads: int | None) -> Summary:
        tally = tally_classes(*self._factorized, self.weights)
        profile = profile_table(
            self.table, self.weights, self.weight_unit, categorical_features, n_threads
        )
        return Summary(self.table.n_rows, profile, tally)

    def encode(
        self, schema: Schema, target: Target, placement: Placement, n_threads: int | None
    ) -> Examples:
        weights = self.weights
        if weights is not None and placement.weight_factor != 1:
            weights = weights * placement.weight_factor
        if "_factorized" not in vars(self) and target.positive is not None:
            labels = (self.labels == target.by_number[1]).view(np.uint8)  # as each Dask pass must
        else:
            labels = np.ascontiguousarray(target.encode(*self._factorized))
        return Examples(
            schema.encode(self.table, n_threads),
            labels,
            len(target.classes),
            weights,
            self.groups,
            placement.first_row,
            placement.first_rank,
        )


def length_error(n_rows: int, name: str, length: int) -> ValueError:
    return ValueError(
        f"X has {n_rows} rows, but {name} has {length}: inconsistent numbers of samples."
    )
