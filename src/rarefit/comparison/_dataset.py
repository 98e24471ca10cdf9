"""One data set of a comparison: checked once, then cut into folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold
from sklearn.utils.multiclass import check_classification_targets

from rarefit._data.labels import as_vector, factorize, positive_index
from rarefit._data.rows import count_rows, take_rows
from rarefit._data.table import is_dask
from rarefit._types import Array, Indices

DEFAULT_FOLDS = 10
DEFAULT_REPEATS = 5

Fold = tuple[Indices, Indices]


@dataclass(frozen=True)
class Dataset:
    """Features in the user's own type, with labels as positions in `classes`."""

    X: Any
    classes: Array
    codes: Indices
    groups: Array | None
    positive: int | None  # None with three or more classes.

    def features(self, rows: Indices) -> Any:
        """Copy the given rows of X, keeping its type."""
        return take_rows(self.X, rows)

    def labels(self, rows: Indices) -> Array:
        """Give the user's labels of the given rows."""
        return self.classes[self.codes[rows]]


def read_dataset(parts: Any, pos_label: Any) -> Dataset:
    """Check an ``(X, y)`` or ``(X, y, groups)`` tuple and find its positive class."""
    if not isinstance(parts, tuple | list) or len(parts) not in (2, 3):
        raise ValueError("expected a tuple (X, y) or (X, y, groups).")
    X, y = parts[:2]
    groups = parts[2] if len(parts) == 3 else None
    if sparse.issparse(X):
        # The other formats cannot pick rows, or not cheaply.
        X = X.tocsr()
    if is_dask(X):
        raise ValueError(
            "X is a Dask collection, but compare needs it in memory: compute it first."
        )
    if not (hasattr(X, "shape") or isinstance(X, list | tuple)):
        raise ValueError(
            "X must be an array, a sparse matrix, a list or a data frame in "
            f"memory, not {type(X).__name__}."
        )
    n_rows = count_rows(X)
    classes, codes = _read_column(y, "y", n_rows)
    if groups is not None:
        distinct_groups, group_codes = _read_column(groups, "groups", n_rows)
        groups = distinct_groups[group_codes]

    check_classification_targets(classes[codes])
    if len(classes) < 2:
        raise ValueError(f"y needs two or more classes, but has {classes.tolist()}.")
    positive = positive_index(classes, np.bincount(codes), pos_label) if len(classes) == 2 else None
    return Dataset(X, classes, codes, groups, positive)


def _read_column(values: Any, name: str, n_rows: int) -> tuple[Array, Indices]:
    column = as_vector(values, name)
    if len(column) != n_rows:
        raise ValueError(f"X has {n_rows} rows, but {name} has {len(column)}.")
    distinct, codes = factorize(column, name)
    return distinct, codes.astype(np.intp)


def make_folds(dataset: Dataset, cv: Any, rng: np.random.RandomState) -> list[Fold]:
    """List the training and test rows of each fold, asking a splitter only once."""
    if cv is None:
        pairs = _stratified_pairs(dataset, DEFAULT_FOLDS, DEFAULT_REPEATS, rng)
    elif isinstance(cv, int | np.integer):
        pairs = _stratified_pairs(dataset, int(cv), 1, rng)
    else:
        pairs = cv.split(dataset.X, dataset.classes[dataset.codes], dataset.groups)

    # All folds stay in memory for the whole run, so keep their indices narrow.
    n_rows = len(dataset.codes)
    rows: Indices = np.arange(n_rows, dtype=np.int32 if n_rows < 2**31 else np.int64)
    folds = [(rows[train], rows[test]) for train, test in pairs]
    folds = [(train, test) for train, test in folds if len(train) and len(test)]
    if not folds:
        raise ValueError("cv made no fold with both training rows and test rows.")
    return folds


def _stratified_pairs(
    dataset: Dataset, n_folds: int, n_repeats: int, rng: np.random.RandomState
) -> list[Fold]:
    """Split by class and group, in fewer folds if a class cannot reach them all."""
    codes, groups = dataset.codes, dataset.groups
    if groups is None:
        kind, sizes = StratifiedKFold, np.bincount(codes)
    else:
        kind = StratifiedGroupKFold
        groups = np.unique(groups, return_inverse=True)[1]
        classes = range(len(dataset.classes))
        sizes = np.array([len(np.unique(groups[codes == code])) for code in classes])
    # A class of one cannot be on both sides of any split, so it sets no limit.
    limits = sizes[sizes > 1]
    if not len(limits):
        unit = "row" if groups is None else "group"
        raise ValueError(f"each class has one {unit}, so none can be held out.")
    splitter = kind(min(n_folds, int(limits.min())), shuffle=True, random_state=rng)
    return [pair for _ in range(n_repeats) for pair in splitter.split(codes, codes, groups)]
