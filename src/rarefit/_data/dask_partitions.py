"""Dask arrays and data frames as partitions of rows.

Nothing is kept on the workers between passes, so a table may be larger than their memory, and
a lost worker costs only the tasks that it held.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cached_property, partial, reduce
from itertools import accumulate, pairwise
from operator import add, getitem
from typing import Any, Self

import numpy as np

from rarefit._data.labels import as_vector, relative_weights
from rarefit._data.partition import Encoding, Partition, length_error
from rarefit._data.summary import Summary
from rarefit._data.table import check_dimensions, is_dask
from rarefit._extras import require
from rarefit._types import Array

_FAN_IN = 16  # of the tree that adds up the partitions' sums


class _CutApartError(Exception):
    """A partition of X and the one beside it differ in length."""


class DaskPartitions:
    """Runs tasks wherever Dask holds the partitions."""

    def __init__(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> None:
        if np.isscalar(sample_weight):
            relative_weights(sample_weight, 1)  # may refuse
            sample_weight = None  # equal weights are no weights
        if _is_array(X):
            X = _whole_rows(X)
        self._X, self._blocks = X, blocks(X)
        self._named = {"y": y, "sample_weight": sample_weight, "groups": groups}

    def summarise(self, categorical_features: Any) -> list[Summary]:
        # Measuring may cost a pass, so as many partitions as X's are first taken to match them.
        try:
            return self._summarise(_shared(categorical_features), measure=False)
        except _CutApartError:
            return self._summarise(_shared(categorical_features), measure=True)

    def _summarise(self, categorical_features: Any, *, measure: bool) -> list[Summary]:
        beside = [self._aligned(values, name, measure) for name, values in self._named.items()]
        self._parts = list(zip(self._blocks, *beside, strict=True))
        return compute([delayed(_summarise)(categorical_features, *part) for part in self._parts])

    @cached_property
    def _lengths(self) -> list[int]:
        return _lengths(self._X, self._blocks)

    def _aligned(self, values: Any, name: str, measure: bool) -> list[Any]:
        """`values`, cut where X is."""
        if values is None:
            return [None] * len(self._blocks)
        if is_dask(values):
            parts = blocks(values)
            if len(parts) == len(self._blocks) and not measure:
                return parts
            lengths = _lengths(values, parts)
            vectors, cut = [delayed(as_vector)(part, name) for part in parts], delayed(getitem)
        else:
            vectors, cut = [as_vector(values, name)], getitem
            lengths = [len(vectors[0])]
        if sum(lengths) != sum(self._lengths):
            raise length_error(sum(self._lengths), name, sum(lengths))
        starts, result = list(accumulate(lengths[:-1], initial=0)), []
        for start, stop in pairwise(accumulate(self._lengths, initial=0)):
            first = bisect_right(starts, start) - 1
            pieces = [
                cut(vectors[i], slice(max(start - starts[i], 0), stop - starts[i]))
                for i in range(first, max(bisect_left(starts, stop), first + 1))
            ]
            result.append(delayed(join)(*pieces) if len(pieces) > 1 else pieces[0])
        return result

    def encode(self, encoding: Encoding) -> Self:
        self._encoding = encoding
        return self

    def collect(self, task: Callable[..., Any], *args: Any) -> list[Any]:
        return compute(self._tasks(task, args))

    def total(self, task: Callable[..., Any], *args: Any) -> Any:
        sums = self._tasks(task, args)
        while len(sums) > _FAN_IN:
            starts = range(0, len(sums), _FAN_IN)
            sums = [delayed(reduce)(add, sums[start : start + _FAN_IN]) for start in starts]
        return reduce(add, compute(sums))

    def _tasks(self, task: Callable[..., Any], args: tuple[Any, ...]) -> list[Any]:
        shared, used = _shared((self._encoding, task, args)), self._encoding.starts
        return [delayed(_run)(shared, index, *self._parts[index]) for index in used]


def map_partitions(X: Any, function: Callable[[Any], Array], example: Array) -> Any:
    """`function` over X's partitions, lazily. Its rows are like `example`'s.

    A frame's one value a row is a series: only that stays with the frame's rows in `assign`,
    however Dask then merges the reads or shuffles. All else is an array.
    """
    if _is_array(X):
        X, width = _whole_rows(X), example.shape[1:]
        shape = {"chunks": (X.chunks[0], *width)} if width else {"drop_axis": 1}
        return X.map_blocks(function, meta=example, **shape)
    if example.ndim == 1:
        dtype = np.dtype(object) if example.dtype.kind in "US" else example.dtype
        return X.map_partitions(partial(_as_series, function, dtype), meta=(None, dtype))
    # The frame's own conversion would merge small reads, and leave fewer chunks than partitions.
    # Simplifying alone still narrows the reads to the columns in use.
    array, row_shape = require("dask.array", extra="dask"), (np.nan, example.shape[1])
    answers = map(delayed(function), blocks(X.simplify()))
    return array.concatenate([array.from_delayed(a, row_shape, meta=example) for a in answers])


def _as_series(function: Callable[[Any], Array], dtype: np.dtype[Any], frame: Any) -> Any:
    return require("pandas", extra="dask").Series(function(frame), frame.index, dtype)


def _is_array(collection: Any) -> bool:
    return isinstance(collection, require("dask.array", extra="dask").Array)


def _whole_rows(X: Any) -> Any:
    check_dimensions(X.shape)
    return X.rechunk({1: -1}) if X.numblocks[1] > 1 else X


def _lengths(collection: Any, parts: list[Any]) -> list[int]:
    if _is_array(collection) and not np.isnan(collection.shape[0]):
        return list(collection.chunks[0])
    return [shape[0] for shape in compute([delayed(np.shape)(part) for part in parts])]


def join(*vectors: Array) -> Array:
    """One after another. An empty one may have any dtype, and must not change the result's."""
    filled = [vector for vector in vectors if len(vector)] or [vectors[0]]
    return np.concatenate(filled) if len(filled) > 1 else filled[0]


def blocks(collection: Any) -> list[Any]:
    """A task for each partition. Those of one frame's columns share the work that gives them."""
    # Optimised apart, X and y would each read their file, and might be cut in different places.
    if _is_array(collection) and collection.ndim > 1:
        collection = _whole_rows(collection)
    return list(np.ravel(collection.to_delayed(optimize_graph=False)))


def delayed(function: Callable[..., Any]) -> Any:
    return require("dask", extra="dask").delayed(function, pure=False)


def _shared(value: Any) -> Any:
    """One node of the graph, so that it travels once to each worker."""
    return require("dask", extra="dask").delayed(_Opaque(value), traverse=False)


def compute(tasks: list[Any]) -> list[Any]:
    return list(require("dask", extra="dask").compute(*tasks, optimize_graph=False))


class _Opaque:
    """Keeps Dask from reading a tuple or a string as a task or a key."""

    def __init__(self, value: Any) -> None:
        self.value = value


# Dask's own threads run the tasks side by side, so each takes one.
def _summarise(categorical_features: _Opaque, X: Any, y: Any, weights: Any, groups: Any) -> Summary:
    if any(np.shape(v)[:1] != X.shape[:1] for v in (y, weights, groups) if v is not None):
        raise _CutApartError
    [summary] = Partition(X, y, weights, groups, n_threads=1).summarise(categorical_features.value)
    return summary


def _run(shared: _Opaque, index: int, X: Any, y: Any, weights: Any, groups: Any) -> Any:
    encoding, task, args = shared.value
    return task(Partition(X, y, weights, groups, n_threads=1).encode(encoding, index), *args)
