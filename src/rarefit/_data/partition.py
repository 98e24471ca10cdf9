"""One stretch of the user's X, y, weights and groups, read and checked."""

from dataclasses import dataclass
from typing import Any

from rarefit._data.examples import Examples, unit_weights
from rarefit._data.features import Features
from rarefit._data.labels import as_vector, read_weights
from rarefit._data.summary import Summary, summarise
from rarefit._data.table import read_table
from rarefit._data.target import Target


@dataclass
class Encoding:
    """What turns a partition into examples, once all partitions are summarised."""

    features: Features
    target: Target
    weight_unit: float  # the largest weight
    # Of each partition that has weight: the rows before it, and those of nonzero weight.
    starts: dict[int, tuple[int, int]]


class Partition:
    def __init__(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, n_threads: int | None
    ) -> None:
        self._table, self._n_threads = read_table(X), n_threads
        self._labels = self._aligned(y, "y")
        self._groups = None if groups is None else self._aligned(groups, "groups")
        self._weights = read_weights(sample_weight, self._table.n_rows)

    def _aligned(self, values: Any, name: str) -> Any:
        vector = as_vector(values, name)
        if len(vector) != self._table.n_rows:
            raise length_error(self._table.n_rows, name, len(vector))
        return vector

    def summarise(self, categorical_features: Any) -> list[Summary]:
        arguments = self._table, self._labels, self._weights, categorical_features
        return [summarise(*arguments, self._n_threads)]

    def encode(self, encoding: Encoding, index: int = 0) -> Examples:
        table, target, weights = self._table, encoding.target, self._weights
        return Examples(
            encoding.features.encode(table, self._n_threads),
            target.encode(self._labels),
            len(target.classes),
            unit_weights(table.n_rows) if weights is None else weights / encoding.weight_unit,
            self._groups,
            *encoding.starts[index],
        )


def length_error(n_rows: int, name: str, length: int) -> ValueError:
    return ValueError(
        f"X has {n_rows} rows, but {name} has {length}: inconsistent numbers of samples."
    )
