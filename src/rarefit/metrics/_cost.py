"""Costs, which may be the same for all rows or come from columns of X."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np

from rarefit._checks import check_number
from rarefit._data.amounts import read_amounts
from rarefit._data.dask_pairing import answers_beside
from rarefit._data.labels import relative_weights
from rarefit._types import Floats
from rarefit.metrics._base import Confusion, Metric, ratio, regret_objective
from rarefit.metrics._wrappers import confusion_cells


@dataclass(frozen=True, kw_only=True, repr=False)
class Cost(Metric):
    """Minus the mean cost a row.

    A false alarm costs `fp`, a miss `fn`, a true alert `tp`, and a row rightly passed `tn`; a gain
    is a negative cost. Each is a number, or the name of a column of X. A model then decides each
    row by its own expected cost. The column stays a feature, and must arrive in its own units.

    Examples
    --------
    >>> from rarefit.metrics import Cost
    >>> Cost(fp=1, fn=20).score([1, 1, 0, 0], [1, 0, 1, 0])
    -5.25
    >>> Cost(fp=5, fn="amount").columns
    ['amount']
    """

    fp: float | str
    fn: float | str
    tp: float | str = 0
    tn: float | str = 0

    def __post_init__(self) -> None:
        self._widen_numbers()
        for name, cost in self._cells._asdict().items():
            if not isinstance(cost, str):
                check_number(f"{name}, unless it names a column,", cost, -inf)
        for name, error, right in (("fp", self.fp, self.tn), ("fn", self.fn, self.tp)):
            if not (isinstance(error, str) or isinstance(right, str)):
                check_number(name, error, right)  # or the error would be the better answer

    def __repr__(self) -> str:
        rest = [f", {name}={cost!r}" for name in ("tp", "tn") if (cost := getattr(self, name))]
        return f"{type(self).__name__}(fp={self.fp!r}, fn={self.fn!r}{''.join(rest)})"

    @property
    def _cells(self) -> Confusion:
        return Confusion(self.tp, self.fp, self.fn, self.tn)

    @property
    def columns(self) -> list[str]:
        """The names of those that it reads."""
        return list(dict.fromkeys(cost for cost in self._cells if isinstance(cost, str)))

    def regrets(self) -> Floats:
        """What a false alarm, and a miss, cost beyond the right answer.

        Each is a constant, and then a factor on each of `columns`.
        """
        tp, fp, fn, tn = (
            np.array([0, *(cost == name for name in self.columns)], float)
            if isinstance(cost, str)
            else np.array([cost, *(0 for _ in self.columns)], float)
            for cost in self._cells
        )
        return np.array([fp - tn, fn - tp])

    def value(self, counts: Confusion) -> Any:
        if self.columns:
            raise ValueError(
                f"{self!r} needs the rows of X, and not only labels. Call it as "
                "cost(estimator, X, y), as scoring= does."
            )
        return self.of_sums(counts, {})

    def of_sums(self, counts: Confusion, sums: Mapping[str, Confusion]) -> Any:
        """The score, given each named column's sum over the rows in each cell."""
        costs = (
            sums[cost][cell] if isinstance(cost, str) else counts[cell] * float(cost)
            for cell, cost in enumerate(self._cells)
        )
        return -ratio(sum(costs), sum(counts))

    def objective(self, counts: Confusion) -> Any:
        fp, fn = self.regrets()[:, 0].tolist()
        always, never = fp * (counts.fp + counts.tn), fn * (counts.tp + counts.fn)
        return regret_objective(fp * counts.fp + fn * counts.fn, always, never)

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if not self.columns:
            return super().__call__(estimator, X, y, sample_weight)
        readers = [partial(read_amounts, name) for name in self.columns]
        *amounts, predicted, y, sample_weight = answers_beside(
            [*readers, estimator.predict], X, y=y, sample_weight=sample_weight
        )
        if (n_classes := len(estimator.classes_)) != 2:
            self.of_matrix(np.eye(n_classes))  # refuses
        cells, _ = confusion_cells(estimator, y, predicted)
        weights = relative_weights(sample_weight, len(cells))

        def total(values: Floats | float) -> Confusion:
            return Confusion.of(np.bincount(cells, weights * values, 4).reshape(2, 2))

        sums = dict(zip(self.columns, map(total, amounts), strict=True))
        return float(self.of_sums(total(1), sums))
