"""Counts and takes the rows of a user's X, which keeps its type."""

from collections.abc import Mapping, Sized
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse

from rarefit._data.table import is_dask, read_table


def in_memory(X: Any) -> Any:
    return X.compute() if is_dask(X) else X


def take_rows(X: Any, rows: Any) -> Any:
    """A copy of some rows of a table in memory, of the same type."""
    if isinstance(X, np.ndarray):
        return X[rows]
    if sparse.issparse(X):
        return X.tocsr()[rows]
    if nw.dependencies.is_pandas_dataframe(X):
        return X.take(rows)
    if isinstance(X, list | tuple):
        return [X[row] for row in rows]
    return nw.from_native(X, allow_series=True)[rows].to_native()


def count_rows(X: Any) -> int:
    if hasattr(X, "shape"):
        return X.shape[0]
    if isinstance(X, Mapping):
        return 1
    return len(X) if isinstance(X, Sized) else read_table(X).n_rows  # which may refuse it


def some_rows(X: Any, most: int) -> Any:
    """All of X, in memory, or the same random choice of its rows each time."""
    X = in_memory(X)
    if count_rows(X) <= most:
        return X
    return take_rows(X, np.sort(np.random.default_rng(0).choice(count_rows(X), most, False)))
