"""Metrics without a constraint."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefit._checks import check_number
from rarefit.metrics._base import Confusion, Metric, ratio
from rarefit.metrics._constraints import Constraint
from rarefit.metrics._cost import Cost


@dataclass(frozen=True)
class GMean(Metric):
    """The geometric mean of the classes' recalls: ``sqrt(recall * specificity)`` for two.

    It is 0 when the true labels hold only one class. With three or more classes, one that has
    no true rows is left out.
    """

    def value(self, counts: Confusion) -> Any:
        return np.sqrt(counts.recall * counts.specificity)

    def multiclass_value(self, counts: Confusion) -> Any:
        present = counts.tp + counts.fn > 0
        n_present = present.sum(-1, keepdims=True)
        roots = np.where(present, counts.recall, 1) ** (1 / n_present)
        return roots.prod(-1) * (n_present[..., 0] > 1)

    def objective(self, counts: Confusion) -> Any:
        tp, fp, fn, tn = counts
        return np.log(tp / (tp + fn) * (tn / (tn + fp))) / 2

    def multiclass_objective(self, counts: Confusion) -> Any:
        return np.log(counts.recall).mean(-1)


@dataclass(frozen=True)
class FBeta(Metric):
    """The F-measure, ``(1 + β²)·TP / ((1 + β²)·TP + β²·FN + FP)``; 0 with no true positives.

    Recall counts `beta` times as much as precision. With three or more classes it is the plain
    (macro) mean over the classes that are true or predicted somewhere.
    """

    beta: float = 1.0

    def __post_init__(self) -> None:
        self._widen_numbers()
        check_number("beta", self.beta, 0)

    def value(self, counts: Confusion) -> Any:
        hits = (1 + self.beta**2) * counts.tp
        return ratio(hits, hits + self.beta**2 * counts.fn + counts.fp)

    def multiclass_value(self, counts: Confusion) -> Any:
        occurs = counts.tp + counts.fp + counts.fn > 0
        return self.value(counts).sum(-1) / np.maximum(occurs.sum(-1), 2)

    def objective(self, counts: Confusion) -> Any:
        return np.log(self.value(counts))

    def multiclass_objective(self, counts: Confusion) -> Any:
        return np.log(self.multiclass_value(counts))


@dataclass(frozen=True)
class MCC(Metric):
    """Matthews' correlation of true and predicted labels; 0 when either is constant.

    With three or more classes it is Gorodkin's generalisation.
    """

    def value(self, counts: Confusion) -> Any:
        covariance, actual, predicted = self._moments(counts)
        return ratio(covariance, np.sqrt(actual * predicted))

    def multiclass_value(self, counts: Confusion) -> Any:
        covariance, actual, predicted = (term.sum(-1) for term in self._moments(counts))
        return ratio(covariance, np.sqrt(actual * predicted))

    # The correlation is zero at zero weights, so its own log would not do.
    def objective(self, counts: Confusion) -> Any:
        return 2 * np.log(1 + self.value(counts))

    def multiclass_objective(self, counts: Confusion) -> Any:
        return 2 * np.log(1 + self.multiclass_value(counts))

    @staticmethod
    def _moments(counts: Confusion) -> tuple[Any, Any, Any]:
        total = sum(counts)
        tp, fp, fn, tn = (ratio(cell, total) for cell in counts)  # as shares, nothing overflows
        return tp * tn - fp * fn, (tp + fn) * (tn + fp), (tp + fp) * (tn + fn)


@dataclass(frozen=True, init=False)
class Blend(Metric):
    """The weighted geometric mean of metrics, a negative one counting as 0.

    ``Blend(GMean(), FBeta(1))`` has the merits of both LD-GM and LD-FM, which Guo et al. left
    as an open question. Costs and constraints cannot be blended.

    Examples
    --------
    >>> from rarefit.metrics import Blend
    >>> round(Blend("gmean", "f1", weights=[3, 1]).score([1, 1, 0, 0], [1, 0, 0, 0]), 3)
    0.697
    """

    metrics: tuple[Metric, ...]
    weights: tuple[float, ...]

    def __init__(self, *metrics: Metric | str, weights: Sequence[float] | None = None) -> None:
        parts = tuple(get_metric(metric) for metric in metrics)
        weights = [1.0] * len(parts) if weights is None else list(weights)
        if not parts or len(weights) != len(parts):
            raise ValueError(
                f"Blend needs at least one metric and a weight for each, "
                f"but got {len(parts)} metrics and {len(weights)} weights."
            )
        for part, weight in zip(parts, weights, strict=True):
            if isinstance(part, Cost | Constraint):
                raise ValueError(f"{part!r} cannot be blended: its scores can be negative.")
            check_number("A weight", weight, 0)
        object.__setattr__(self, "metrics", parts)
        object.__setattr__(self, "weights", tuple(float(weight) for weight in weights))

    def value(self, counts: Confusion) -> Any:
        return self._geometric_mean([metric.value(counts) for metric in self.metrics])

    def multiclass_value(self, counts: Confusion) -> Any:
        return self._geometric_mean([metric.multiclass_value(counts) for metric in self.metrics])

    def objective(self, counts: Confusion) -> Any:
        return self._mean([metric.objective(counts) for metric in self.metrics])

    def multiclass_objective(self, counts: Confusion) -> Any:
        return self._mean([metric.multiclass_objective(counts) for metric in self.metrics])

    def _mean(self, terms: list[Any]) -> Any:
        weighted = zip(self.weights, terms, strict=True)
        return sum(weight * term for weight, term in weighted) / sum(self.weights)

    def _geometric_mean(self, values: list[Any]) -> Any:
        with np.errstate(divide="ignore"):
            return np.exp(self._mean([np.log(np.maximum(value, 0)) for value in values]))


# Classes, since `set_score_request` on a shared object would reach all its users.
_BY_NAME: dict[str, type[Metric]] = {"gmean": GMean, "f1": FBeta, "mcc": MCC}


def get_metric(metric: Metric | str) -> Metric:
    """The metric object for "gmean", "f1" or "mcc"; a metric object is returned as it is."""
    if isinstance(metric, Metric):
        return metric
    if isinstance(metric, str) and metric in _BY_NAME:
        return _BY_NAME[metric]()
    raise ValueError(
        f"metric must be one of {list(_BY_NAME)} or an object from rarefit.metrics, not {metric!r}."
    )


def gmean_score(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """The geometric mean of the classes' recalls; 0 when `y_true` holds only one class.

    Examples
    --------
    >>> from rarefit.metrics import gmean_score
    >>> gmean_score([1, 1, 1, 1, 0, 0], [1, 0, 0, 0, 0, 0])
    0.5
    """
    return GMean().score(y_true, y_pred, sample_weight=sample_weight)
