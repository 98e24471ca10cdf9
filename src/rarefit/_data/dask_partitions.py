"""Dask arrays and data frames as partitions of rows.

Nothing is kept on the workers between passes, so a table may be larger than their memory, and
a lost worker costs only the tasks that it held.
"""

from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from rarefit._data.labels import as_vector
from rarefit._data.partition import Encoding, Partition, length_error
from rarefit._data.summary import Summary
from rarefit._data.table import check_dimensions, is_dask
from rarefit._extras import require
from rarefit._types import Array

_FAN_IN = 16  # of the tree that adds up the partitions' sums


class DaskPartitions:
    """Runs tasks wherever Dask holds the partitions."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        X = _whole_rows(X)
        named = {"y": y, "sample_weight": sample_weight, "groups": groups}
        if np.isscalar(sample_weight):  # equal weights are no weights
            del named["sample_weight"]
        lazy = {"X": X} | {n: _aligned(v, X, n) for n, v in named.items() if v is not None}
        blocks = {name: _blocks(values) for name, values in lazy.items()}
        absent = [None] * X.npartitions
        order = "X", "y", "sample_weight", "groups"
        self._parts = list(zip(*(blocks.get(name, absent) for name in order), strict=True))

    def summarise(self, categorical_features: Any) -> list[Summary]:
        shared = _shared(categorical_features)
        return _compute([_delayed(_summarise)(shared, *part) for part in self._parts])

    def encode(self, encoding: Encoding) -> Self:
        self._encoding = encoding
        return self

    def collect(self, task: Callable[..., Any], *args: Any) -> list[Any]:
        return _compute(self._tasks(task, args))

    def total(self, task: Callable[..., Any], *args: Any) -> Any:
        sums = self._tasks(task, args)
        while len(sums) > _FAN_IN:
            starts = range(0, len(sums), _FAN_IN)
            sums = [_delayed(reduce)(add, sums[start : start + _FAN_IN]) for start in starts]
        return reduce(add, _compute(sums))

    def _tasks(self, task: Callable[..., Any], args: tuple[Any, ...]) -> list[Any]:
        shared, used = _shared((self._encoding, task, args)), self._encoding.starts
        return [_delayed(_run)(shared, index, *self._parts[index]) for index in used]


def map_partitions(X: Any, function: Callable[[Any], Array], example: Array) -> Any:
    """A lazy array of `function` over X's partitions, whose rows are like `example`'s."""
    if not _is_array(X):
        return X.map_partitions(function, meta=example)
    X = _whole_rows(X)
    shape = {"drop_axis": 1} if example.ndim == 1 else {"chunks": (X.chunks[0], example.shape[1])}
    return X.map_blocks(function, meta=example, **shape)


def _is_array(collection: Any) -> bool:
    return isinstance(collection, require("dask.array", extra="dask").Array)


def _whole_rows(X: Any) -> Any:
    if not _is_array(X):
        return X
    check_dimensions(X.shape)
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def _aligned(values: Any, X: Any, name: str) -> Any:
    """`values`, cut where X is. Partitions of unknown length are checked as they are read."""
    if is_dask(values) and values.npartitions == X.npartitions:
        both_known = all(_is_array(v) and not np.isnan(v.shape[0]) for v in (values, X))
        if not both_known or values.chunks[0] == X.chunks[0]:
            return values
    if is_dask(values):
        values = _measured(values)
    else:
        values = require("dask.array", extra="dask").from_array(as_vector(values, name), -1)
    lengths = _measured(X).chunks[0]
    if sum(lengths) != len(values):
        raise length_error(sum(lengths), name, len(values))
    return values.rechunk((lengths, *values.shape[1:]))


def _measured(collection: Any) -> Any:
    """A Dask array whose chunks' lengths are known."""
    if not _is_array(collection):
        return collection.to_dask_array(lengths=True)
    return collection.copy().compute_chunk_sizes() if np.isnan(collection.shape[0]) else collection


def _blocks(collection: Any) -> list[Any]:
    # Optimised apart, X and y would each read their file, and might be cut in different places.
    return list(np.ravel(collection.to_delayed(optimize_graph=False)))


def _delayed(function: Callable[..., Any]) -> Any:
    return require("dask", extra="dask").delayed(function, pure=False)


def _shared(value: Any) -> Any:
    """One node of the graph, so that it travels once to each worker."""
    return require("dask", extra="dask").delayed(_Opaque(value), traverse=False)


def _compute(tasks: list[Any]) -> list[Any]:
    return list(require("dask", extra="dask").compute(*tasks, optimize_graph=False))


class _Opaque:
    """Keeps Dask from reading a tuple or a string as a task or a key."""

    def __init__(self, value: Any) -> None:
        self.value = value


# Dask's own threads run the tasks side by side, so each takes one.
def _summarise(categorical_features: _Opaque, X: Any, y: Any, weights: Any, groups: Any) -> Summary:
    [summary] = Partition(X, y, weights, groups, n_threads=1).summarise(categorical_features.value)
    return summary


def _run(shared: _Opaque, index: int, X: Any, y: Any, weights: Any, groups: Any) -> Any:
    encoding, task, args = shared.value
    return task(Partition(X, y, weights, groups, n_threads=1).encode(encoding, index), *args)
