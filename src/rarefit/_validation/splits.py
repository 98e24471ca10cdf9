"""Which rows of a sample train, and which are held out."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._types import Array, Indices

USUAL_FOLDS = 5


class Split(NamedTuple):
    times: Array  # how often each row trains
    test: Indices


def deal(sample: Examples, units: Indices, n_folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold. Units are dealt out in turn: by the rarest class in them, heaviest first."""
    n_units = int(units.max()) + 1
    stratum = np.full(n_units, sample.n_classes, np.uint8)  # the last is for numbers not in use
    weights = np.bincount(units, sample.weights)
    by_rarity = np.argsort(np.bincount(sample.labels, minlength=sample.n_classes), kind="stable")
    for rank in reversed(range(sample.n_classes)):
        stratum[units[sample.labels == by_rarity[rank]]] = rank
    # Weights within a factor of 2 count as equal, so that the order stays random.
    sizes = np.frexp(weights / weights.sum())[1].astype(np.int16)
    order = rng.permutation(n_units)
    order = order[np.lexsort((-sizes[order], stratum[order]))]
    fold_of = np.empty(n_units, np.intp)
    fold_of[order] = np.arange(n_units) % n_folds
    return fold_of[units]


def ask_splitter(data: TrainingData, sample: Examples, cv: Any, units: Indices) -> list[Split]:
    """Split all the rows, once, and keep what falls in the sample."""
    assert sample.positions is not None
    pairs = cv.split(*data.splitter_arguments()) if hasattr(cv, "split") else cv
    splits = []
    for pair in pairs:
        sides = [np.asarray(rows) for rows in pair] if isinstance(pair, Iterable) else []
        if [rows.ndim for rows in sides] != [1, 1]:
            raise ValueError(
                "Each item of cv must be a (train, test) pair of row numbers. Put a single pair "
                "in a list, and a fold number for each row in scikit-learn's PredefinedSplit."
            )
        times, is_test = (_times_chosen(rows, data.n_rows, sample.positions) for rows in sides)
        is_test = (is_test > 0) & (times == 0)
        # A splitter may know nothing of groups or twins, which must stay on one side.
        times[np.isin(units, units[is_test])] = 0
        splits.append(Split(times, np.flatnonzero(is_test)))
    return splits


def _times_chosen(rows: Array, n_rows: int, positions: Indices) -> Array:
    if rows.dtype == bool and len(rows) == n_rows:
        return rows[positions].astype(int)
    if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows):
        raise ValueError(f"cv must give row numbers from 0 to {n_rows - 1}.")
    rows = np.sort(rows, kind="stable")
    return np.searchsorted(rows, positions, "right") - np.searchsorted(rows, positions)
