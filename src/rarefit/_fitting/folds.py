"""Which rows of a sample train, and which are held out."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from rarefit._fitting.scored import Scored
from rarefit._fitting.settings import Settings
from rarefit._labels import factorize
from rarefit._table.examples import Examples
from rarefit._table.training import TrainingData
from rarefit._types import Floats, Indices

# Held-out rows of the rarest class that pin a score down to about a percentage point.
_ENOUGH_HELD_OUT = 1200

_MANY_VALUES = 16
_FEW_COPIES = 3


@dataclass
class Fold:
    train: Examples  # the whole sample, with no weight on the rows that do not train
    test: Indices


@dataclass
class Folds:
    folds: list[Fold]
    units: Indices  # rows of one unit (a group, or twins) are not independent evidence

    @property
    def rows(self) -> Indices:
        """The held-out rows, fold after fold."""
        return np.concatenate([fold.test for fold in self.folds])

    def allow_for_units(self, held_out: Scored) -> Scored:
        """The scores of `rows`, with the variance that their units give them."""
        is_own = self.units == np.arange(len(self.units))
        return held_out if is_own.all() else held_out.clustered(self.units[self.rows])


def check_cv(cv: Any) -> None:
    if isinstance(cv, str) or not (
        cv is None
        or (isinstance(cv, Integral) and int(cv) >= 2)
        or hasattr(cv, "split")
        or hasattr(cv, "__iter__")
    ):
        raise ValueError(
            f"cv must be None, at least 2 folds, a splitter, or (train, test) pairs, not {cv!r}."
        )


def make_folds(data: TrainingData, sample: Examples, settings: Settings, usual: int = 5) -> Folds:
    """The folds that `cv` asks for, or else the `usual` number, or fewer if rare rows abound.

    Folds that cannot train, for lack of a class, are left out. If the rest do not hold out two
    classes between them, there are none.
    """
    cv, n_folds, n_used = settings.cv, 5, None
    if not settings.wants_all_folds:
        n_rare = np.bincount(sample.labels).min()
        n_folds = int(np.clip(n_rare // _ENOUGH_HELD_OUT, usual, 20))
        n_used = -(-_ENOUGH_HELD_OUT * n_folds // n_rare)
    is_ours = cv is None or isinstance(cv, Integral)
    if sample.groups is not None:
        units = factorize(sample.groups, "groups")[1].astype(np.intp)
    else:
        units = find_twins(sample)
    if is_ours:
        fold_of = deal(sample, units, int(cv or n_folds), settings.rng)
        used = range(fold_of.max() + 1)[:n_used]
        splits = [(fold_of != k, np.flatnonzero(fold_of == k)) for k in used]
    else:
        splits = _ask_splitter(data, sample, cv, units)
    folds = [Fold(sample.reweighted(sample.masses * times), test) for times, test in splits]
    folds = [fold for fold in folds if len(fold.test) and fold.train.class_totals.all()]
    held_out = sum(np.bincount(sample.labels[f.test], minlength=sample.n_classes) for f in folds)
    is_usable = np.count_nonzero(held_out) >= 2
    if not (is_usable or is_ours or data.class_rows.min() < 2):
        raise ValueError(
            "cv gives no usable folds: some fold must train on every class, and the folds that "
            "do must hold out rows of two classes between them, from groups that did not train."
        )
    return Folds(folds if is_usable else [], units)


def find_twins(sample: Examples) -> Indices:
    """A number for each row, shared by rows that are copies of one another.

    In a table of a few discrete columns, rows repeat by nature and new rows will repeat them too:
    they are not copies, and holding them out together would hide all that there is to learn.
    """
    hashes = sample.block.hashes()
    ordered = np.sort(hashes)
    own = np.arange(len(sample))
    if (ordered[1:] != ordered[:-1]).all():
        return own
    _, first, places, counts = np.unique(
        hashes, return_index=True, return_inverse=True, return_counts=True
    )
    if len(sample) > _FEW_COPIES * len(first) and not _has_measurements(sample, np.sort(first)):
        return own
    return np.where(counts[places] > max(len(sample) / 20, _FEW_COPIES), own, first[places])


def _has_measurements(sample: Examples, distinct: Indices) -> bool:
    """Whether some numeric column takes many values."""
    numbers = sample.block.numbers[distinct[:1024]]
    if sample.block.is_sparse:
        return numbers.nnz > 4 * numbers.shape[0] or len(np.unique(numbers.data)) > _MANY_VALUES
    steps = np.diff(np.sort(numbers, axis=0), axis=0) > 0
    return bool((steps.sum(0) >= _MANY_VALUES).any())


def deal(sample: Examples, units: Indices, n_folds: int, rng: np.random.Generator) -> Indices:
    """Each row's fold: units are dealt out in turn, by the rarest class that they hold."""
    n_units = int(units.max()) + 1
    stratum = np.full(n_units, sample.n_classes, np.uint8)  # the last is for numbers not in use
    sizes = np.zeros(n_units, np.int16)
    by_rarity = np.argsort(np.bincount(sample.labels, minlength=sample.n_classes), kind="stable")
    for rank in reversed(range(sample.n_classes)):
        counts = np.bincount(units[sample.labels == by_rarity[rank]], minlength=n_units)
        stratum[counts > 0], sizes[counts > 0] = rank, counts[counts > 0].clip(max=2**15 - 1)
    order = rng.permutation(n_units)
    order = order[np.lexsort((-sizes[order], stratum[order]))]  # large ones first, to even out
    fold_of = np.empty(n_units, np.intp)
    fold_of[order] = np.arange(n_units) % n_folds
    return fold_of[units]


def _ask_splitter(
    data: TrainingData, sample: Examples, cv: Any, units: Indices
) -> list[tuple[Floats, Indices]]:
    """Split all the rows, once, and keep what falls in the sample."""
    assert sample.positions is not None
    pairs = cv.split(*data.source.splitter_arguments()) if hasattr(cv, "split") else cv
    splits = []
    for train, test in pairs:
        times, is_test = (
            _times_chosen(rows, data.n_rows, sample.positions) for rows in (train, test)
        )
        is_test = (is_test > 0) & (times == 0)
        # A splitter may know nothing of groups or twins, which must not vouch for each other.
        times[np.isin(units, units[is_test])] = 0
        splits.append((times, np.flatnonzero(is_test)))
    return splits


def _times_chosen(rows: Any, n_rows: int, positions: Indices) -> Any:
    rows = np.asarray(rows)
    if rows.dtype == bool and len(rows) == n_rows:
        return rows[positions].astype(int)
    if rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= n_rows):
        raise ValueError(f"cv must give row numbers from 0 to {n_rows - 1}.")
    rows = np.sort(rows, kind="stable")
    return np.searchsorted(rows, positions, "right") - np.searchsorted(rows, positions)
