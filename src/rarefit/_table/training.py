"""The training rows, wherever they live, as something that tasks can be run over."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any, Protocol

from rarefit._checks import check_count
from rarefit._table.examples import Examples
from rarefit._table.partition import Partition, Placement, Summary
from rarefit._table.profile import merge_profiles
from rarefit._table.schema import Schema
from rarefit._table.table import is_dask
from rarefit._table.target import Target, merge_tallies


class Source(Protocol):
    """Partitions of rows. A task takes one partition's `Examples` and returns something small."""

    def summarise(self, categorical_features: Any) -> list[Summary]: ...
    def encode(self, schema: Schema, target: Target, placements: dict[int, Placement]) -> None: ...
    def collect(self, task: Callable[..., Any], *args: Any) -> list[Any]: ...
    def total(self, task: Callable[..., Any], *args: Any) -> Any: ...
    def splitter_arguments(self) -> tuple[Any, Any, Any]: ...


class LocalSource:
    """One partition in this process: in memory, or mapped from a file."""

    examples: Examples

    def __init__(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, n_threads: int | None
    ) -> None:
        self._partition = Partition(X, y, sample_weight, groups)
        self._arguments = X, y, groups
        self._n_threads = n_threads

    def summarise(self, categorical_features: Any) -> list[Summary]:
        return [self._partition.summarise(categorical_features, self._n_threads)]

    def encode(self, schema: Schema, target: Target, placements: dict[int, Placement]) -> None:
        self.examples = self._partition.encode(schema, target, placements[0], self._n_threads)

    def collect(self, task: Callable[..., Any], *args: Any) -> list[Any]:
        return [task(self.examples, *args)]

    def total(self, task: Callable[..., Any], *args: Any) -> Any:
        return task(self.examples, *args)

    def splitter_arguments(self) -> tuple[Any, Any, Any]:
        return self._arguments


class TrainingData:
    """The arguments of `fit`, checked and surveyed in one pass."""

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
        self.source: Source
        if is_dask(X):
            from rarefit._table.dask_source import DaskSource

            self.source = DaskSource(X, y, sample_weight, groups)
        else:
            self.source = LocalSource(X, y, sample_weight, groups, n_threads)
        self.n_threads = n_threads
        self.has_groups = groups is not None

        summaries = self.source.summarise(categorical_features)
        first_rows = list(accumulate((summary.n_rows for summary in summaries), initial=0))
        first_ranks = list(accumulate((s.profile.n_rows for s in summaries), initial=0))
        self.n_rows, self.n_weighted_rows = first_rows[-1], first_ranks[-1]
        if not self.n_rows:
            raise ValueError("X has no rows: 0 sample(s), while a minimum of 2 is required.")
        if not self.n_weighted_rows:
            raise ValueError("All sample weights are zero, which leaves no rows to fit.")

        used = {index: s for index, s in enumerate(summaries) if s.profile.n_rows}
        unit = max(summary.profile.weight_unit for summary in used.values())
        factors = {index: summary.profile.weight_unit / unit for index, summary in used.items()}
        self.target, sums = merge_tallies(
            [summary.tally for summary in used.values()], list(factors.values()), pos_label
        )
        self.class_rows, self.class_totals, squares = sums
        # Kish's effective sample size: uneven weights make a class worth fewer rows.
        self.effective_rows = (self.class_totals**2 / squares.clip(1e-300)).clip(1)
        self.schema, self.spread = merge_profiles([summary.profile for summary in used.values()])
        self.source.encode(
            self.schema,
            self.target,
            {i: Placement(first_rows[i], first_ranks[i], factors[i]) for i in used},
        )

    @classmethod
    def for_estimator(
        cls, estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> "TrainingData":
        """With the keywords that all our estimators have."""
        if estimator.n_threads not in (None, -1):
            check_count("n_threads", estimator.n_threads, 1)
        names = "pos_label", "categorical_features", "n_threads"
        return cls(X, y, sample_weight, groups, **{n: getattr(estimator, n) for n in names})

    @property
    def n_classes(self) -> int:
        return len(self.target.classes)

    def total(self, task: Callable[..., Any], *args: Any) -> Any:
        """The sum of ``task(examples, *args)`` over the partitions."""
        return self.source.total(task, *args)
