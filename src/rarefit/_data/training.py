"""The training rows, wherever they live, as something that tasks can be run over."""

from collections.abc import Callable
from dataclasses import replace
from itertools import accumulate
from typing import Any, Self

import numpy as np

from rarefit._checks import check_count
from rarefit._data.block import UNSEEN
from rarefit._data.cycles import possible_cycles
from rarefit._data.dask_pairing import check_repeatable_order, check_same_order
from rarefit._data.dask_partitions import DaskPartitions
from rarefit._data.derivation import Derivation, rows_by_feature
from rarefit._data.examples import Examples
from rarefit._data.features import Features
from rarefit._data.fences import place_fences
from rarefit._data.merging import merge_classes, merge_columns
from rarefit._data.moments import Moments, measure
from rarefit._data.partition import Encoding, Partition
from rarefit._data.table import is_dask
from rarefit._types import Floats


class TrainingData:
    """The arguments of `fit`, checked and summarised.

    Attributes
    ----------
    scales : what brings each feature to unit size; 0 if it cannot carry information.
    mean_squares : of each feature, after scaling.
    class_rows, class_totals, effective_rows : each class's rows of nonzero weight, their weight,
        and Kish's effective sample size, by which uneven weights are worth fewer rows.
    """

    features: Features
    _derivation: Derivation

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
        self.has_groups, self.has_weights = groups is not None, sample_weight is not None
        check_same_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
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
        self._partitions, self._weight_unit = partitions, unit
        self._starts = {index: (first_rows[index], first_ranks[index]) for index in used}
        self.schema, moments, level_rows = merge_columns(summaries, unit)
        cycles = possible_cycles(self.schema.times)
        self._adopt(Derivation(self.schema, self.n_weighted_rows, moments, level_rows, cycles))
        if cycles:
            self._adopt(self._derivation.with_counted_cycles(self.total(rows_by_feature)))

    def swap_positive_class(self) -> None:
        """Make the other of two classes the positive one, without a pass over the rows."""
        self.target = replace(self.target, positive=int(self.target.is_flipped))
        self.class_rows, self.class_totals = self.class_rows[::-1], self.class_totals[::-1]
        self.effective_rows = self.effective_rows[::-1]
        self._adopt(self._derivation)

    def fence(self, sample: Examples, least_reach: float) -> Examples:
        """Place fences by a sample of the rows, and return it with the features that follow."""
        moments, n_before = self._derivation.moments, len(self.features)
        fences = place_fences(sample, moments, self.class_rows.min(), least_reach)
        if (fences[0] <= moments.low).all() and (moments.high <= fences[1]).all():
            # They only guard new rows, which for a sparse matrix is not worth the time.
            if not self.schema.is_sparse:
                self.features = replace(self.features, fences=fences)
            return sample
        self._adopt(replace(self._derivation, fences=fences))
        moments = Moments.merge(np.vstack(self.collect(_measure)), is_fenced=True)
        self._adopt(self._derivation.with_fenced_moments(moments))
        levels = sample.block.levels()
        levels[levels != UNSEEN] += len(self.features) - n_before  # after the new indicators
        categories = [(column, None) for column in levels]
        block = self.features.block(len(sample), sample.block.numbers, categories, self.n_threads)
        return replace(sample, block=block)

    def _adopt(self, derivation: Derivation) -> None:
        self._derivation, self.features = derivation, derivation.features
        self.scales, self.mean_squares = derivation.sizes()
        encoding = Encoding(self.features, self.target, self._weight_unit, self._starts)
        self._examples = self._partitions.encode(encoding)

    @classmethod
    def for_estimator(cls, estimator: Any, *arguments: Any) -> Self:
        """With the keywords that all our estimators have."""
        if estimator.n_threads not in (None, -1):
            check_count("n_threads", estimator.n_threads, 1)
        names = "pos_label", "categorical_features", "n_threads"
        return cls(*arguments, **{name: getattr(estimator, name) for name in names})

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
        check_repeatable_order(groups, "A splitter with groups")
        groups = None if groups is None else np.asarray(groups)
        return np.empty((self.n_rows, 0)), np.asarray(y), groups


def _measure(examples: Examples) -> Floats:
    return measure(examples.block, examples.stored_weights)
