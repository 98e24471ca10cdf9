"""The training rows, wherever they live, as something that tasks can be run over."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import Any, Self

import numpy as np

from rarefit._checks import check_count
from rarefit._data.block import UNSEEN
from rarefit._data.cycles import possible_cycles
from rarefit._data.dask_partitions import DaskPartitions
from rarefit._data.examples import Examples
from rarefit._data.features import Features
from rarefit._data.fences import FEWEST_BEYOND, place_fences
from rarefit._data.merging import merge_classes, merge_columns
from rarefit._data.moments import Moments, measure
from rarefit._data.partition import Encoding, Partition
from rarefit._data.table import is_dask
from rarefit._kernels.view import GAP_SIDE
from rarefit._types import Floats


class TrainingData:
    """The arguments of `fit`, checked and summarised in one pass.

    Attributes
    ----------
    scales : what brings each feature to unit size; 0 if it cannot carry information.
    mean_squares : of each feature, after scaling.
    class_rows, class_totals, effective_rows : each class's rows of nonzero weight, their weight,
        and Kish's effective sample size, by which uneven weights are worth fewer rows.
    """

    features: Features

    def __init__(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        pos_label: Any = None,
        categorical_features: Any = None,
        n_threads: int | None = None,
    ) -> None:
        if y is None:
            raise ValueError("Fitting requires y to be passed, but the target y is None.")
        self._arguments, self.n_threads = (X, y, groups), n_threads
        self.has_groups = groups is not None
        partitions = (
            DaskPartitions(X, y, sample_weight, groups)
            if is_dask(X)
            else Partition(X, y, sample_weight, groups, n_threads)
        )
        summaries = partitions.summarise(categorical_features)
        first_rows = list(accumulate((s.header.n_rows for s in summaries), initial=0))
        first_ranks = list(accumulate((s.n_weighted_rows for s in summaries), initial=0))
        self.n_rows, self.n_weighted_rows = first_rows[-1], first_ranks[-1]
        if not self.n_rows:
            raise ValueError("X has no rows: 0 sample(s), while a minimum of 2 is required.")
        if not self.n_weighted_rows:
            raise ValueError("All sample weights are zero, which leaves no rows to fit.")

        used = [index for index, summary in enumerate(summaries) if summary.n_weighted_rows]
        summaries = [summaries[index] for index in used]
        unit = max(summary.weight_unit for summary in summaries)
        self.target, sums = merge_classes(summaries, unit, pos_label)
        self.class_rows, self.class_totals, squares = sums
        self.effective_rows = (self.class_totals**2 / squares.clip(1e-300)).clip(1)
        self.schema, self._moments, self._level_rows = merge_columns(summaries, unit)
        self._partitions, self._weight_unit = partitions, unit
        self._starts = {index: (first_rows[index], first_ranks[index]) for index in used}
        self._cycles = possible_cycles(self.schema.times)
        if self._cycles:
            self._keep_cycles_that_vary()
        self._derive_features(None, [])

    def fence(self, sample: Examples) -> Examples:
        """Place fences by a sample of the rows, and return it with the features that follow."""
        fences = place_fences(sample, self._moments, self.class_rows.min())
        if (fences[0] <= self._moments.low).all() and (self._moments.high <= fences[1]).all():
            # They only guard new rows, which for a sparse matrix is not worth the time.
            if not self.schema.is_sparse:
                self.features = replace(self.features, fences=fences)
            return sample
        n_before = len(self.features)
        self._derive_features(fences, [])
        self._moments = moments = Moments.merge(np.vstack(self.collect(_measure)), is_fenced=True)
        tails = []
        if not self.schema.is_sparse:
            rows = (
                np.array([moments.low, moments.high])
                / self.class_totals.sum()
                * self.n_weighted_rows
            )
            tails = [
                (number, side)
                for number, side in np.argwhere(rows.T.round() >= FEWEST_BEYOND).tolist()
            ]
        self._derive_features(fences, tails)
        levels = sample.block.levels()
        levels[levels != UNSEEN] += len(self.features) - n_before
        block = self.features.block(
            len(sample), sample.block.numbers, [(each, None) for each in levels], self.n_threads
        )
        return replace(sample, block=block)

    def _keep_cycles_that_vary(self) -> None:
        """So dates at midnight give one model, whichever dtype they have."""
        self._derive_features(None, [])
        rows, first = self.total(_count_levels), len(self.schema.levels)
        counts = [rows[places] for places in self.features.level_ranges[first:]]
        kept = [place for place, column in enumerate(counts) if np.count_nonzero(column) > 1]
        self._cycles = [self._cycles[place] for place in kept]
        self._level_rows = np.concatenate([self._level_rows, *(counts[place] for place in kept)])

    def _derive_features(self, fences: Floats | None, tails: list[tuple[int, int]]) -> None:
        moments, total, rows = self._moments, self.class_totals.sum(), self._level_rows
        if self.schema.is_sparse:
            indicators, shares, centres = [], np.zeros(0), np.zeros(0)
            squares = moments.present / total
        else:
            gaps = np.flatnonzero((moments.missing > 0) & (moments.present > 0))
            indicators = [(number, GAP_SIDE) for number in gaps.tolist()] + tails
            by_side = moments.low, moments.high, moments.missing
            shares = np.array([by_side[side][number] / total for number, side in indicators])
            centres, squares = (
                np.append(moments.mean, shares),
                moments.present / total * (moments.spread > 0),
            )
        self.features = Features(self.schema, indicators, centres, fences, self._cycles)
        # A category that one row has can only memorise that row, as an id would.
        is_usable = (rows > 1) & (rows < self.n_weighted_rows)
        self.scales = np.concatenate([moments.scales, np.ones(len(shares)), is_usable])
        self.mean_squares = np.concatenate(
            [squares, shares * (1 - shares), rows / self.n_weighted_rows]
        )
        encoding = Encoding(self.features, self.target, self._weight_unit, self._starts)
        self._examples = self._partitions.encode(encoding)

    @classmethod
    def for_estimator(cls, estimator: Any, *arguments: Any, **changes: Any) -> Self:
        """With the keywords that all our estimators have."""
        if estimator.n_threads not in (None, -1):
            check_count("n_threads", estimator.n_threads, 1)
        names = "pos_label", "categorical_features", "n_threads"
        return cls(*arguments, **{name: getattr(estimator, name) for name in names} | changes)

    @property
    def n_classes(self) -> int:
        return len(self.target.classes)

    def collect(self, task: Callable[..., Any], *args: Any) -> list[Any]:
        """``task(examples, *args)`` for each partition. A task returns something small."""
        return self._examples.collect(task, *args)

    def total(self, task: Callable[..., Any], *args: Any) -> Any:
        """The sum of what `collect` would give."""
        return self._examples.total(task, *args)

    def splitter_arguments(self) -> tuple[Any, Any, Any]:
        """A splitter needs all the labels and groups in one place, but none of a Dask X."""
        X, y, groups = self._arguments
        if not is_dask(X):
            return X, y, groups
        groups = None if groups is None else np.asarray(groups)
        return np.empty((self.n_rows, 0)), np.asarray(y), groups


def _measure(examples: Examples) -> Floats:
    return measure(examples.block, examples.stored_weights)


def _count_levels(examples: Examples) -> Floats:
    """By feature, the rows of nonzero weight that have it as a level."""
    levels = examples.block.levels()[:, examples.weights > 0]
    return np.bincount(levels[levels != UNSEEN], minlength=examples.block.n_features)
