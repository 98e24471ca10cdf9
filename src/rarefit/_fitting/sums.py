"""The one way in which a linear model sees data: sums that add up over blocks of rows."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from rarefit._kernels import linear
from rarefit._table.examples import Examples
from rarefit._types import Floats
from rarefit.metrics import Confusion, Metric

_STEP = 1e-30  # of the complex-step derivative, which has no cancellation to fear
_MARGIN = 1e-12  # keeps saturated soft counts from reaching zero, whose log is infinite


class Data(Protocol):
    """A sample, or all the training rows."""

    @property
    def class_totals(self) -> Floats: ...
    def total(self, task: Callable[..., Any], *args: Any) -> Any: ...


def logistic_sums(examples: Examples, weights: Floats, class_weights: Floats) -> Floats:
    block = examples.block
    arguments = block.centres, weights, examples.labels, examples.weights, class_weights
    return block.total(linear.logistic_sums, *arguments)


def softmax_sums(
    examples: Examples, weights: Floats, class_weights: Floats, payoffs: Floats | None
) -> Floats:
    block = examples.block
    arguments = block.centres, weights, examples.labels, examples.weights, class_weights, payoffs
    return block.total(linear.softmax_sums, *arguments, passes=len(weights))


def gain(
    data: Data, weights: Floats, metric: Metric | None, class_weights: Floats
) -> tuple[float, Floats]:
    """The metric's objective on soft counts plus the weighted log-likelihood, and the gradient.

    `weights` has one row for two classes, and otherwise a row a class.
    """
    if len(weights) > 1:
        return _softmax_gain(data, weights, metric, class_weights)
    sums = data.total(logistic_sums, weights, class_weights)
    fp, likelihood, tp = sums[-1].tolist()
    if metric is None:
        return likelihood, sums[:-1, 1]
    value, per_fp, per_tp = soft_objective(metric, fp, tp, data.class_totals)
    return value + likelihood, np.einsum("jc,c->j", sums[:-1], (per_fp, 1.0, per_tp))


def soft_objective(
    metric: Metric, fp: float, tp: float, class_totals: Floats
) -> tuple[float, float, float]:
    """The objective of two classes, with its derivatives by FP and by TP."""
    negatives, positives = class_totals.tolist()
    fp = min(max(fp, _MARGIN * negatives), (1 - _MARGIN) * negatives)
    tp = min(max(tp, _MARGIN * positives), (1 - _MARGIN) * positives)
    step = _STEP * min(positives, negatives)
    more_fp, more_tp = complex(fp, step), complex(tp, step)
    by_fp = complex(metric.objective(Confusion(tp, more_fp, positives - tp, negatives - more_fp)))
    by_tp = complex(metric.objective(Confusion(more_tp, fp, positives - more_tp, negatives - fp)))
    return by_tp.real, by_fp.imag / step, by_tp.imag / step


def soft_multiclass_objective(metric: Metric, matrix: Floats) -> tuple[float, Floats]:
    """The objective of a soft confusion matrix, and its derivative by each cell.

    Each row's total is fixed, so a cell acts only through the diagonal and its column's total.
    """
    n_classes = len(matrix)
    actual = matrix.sum(1)
    tp = np.maximum(matrix.diagonal(), _MARGIN * actual)
    step = _STEP * actual.min()
    nudges = 1j * step * np.eye(2 * n_classes)
    tp, predicted = tp + nudges[:, :n_classes], matrix.sum(0) + nudges[:, n_classes:]
    counts = Confusion(tp, predicted - tp, actual - tp, actual.sum() - actual - predicted + tp)
    values = metric.multiclass_objective(counts)
    slopes = values.imag / step
    return float(values[0].real), np.diag(slopes[:n_classes]) + slopes[n_classes:]


def _softmax_gain(
    data: Data, weights: Floats, metric: Metric | None, class_weights: Floats
) -> tuple[float, Floats]:
    n_classes, width = weights.shape
    value, payoffs = 0.0, np.zeros((n_classes, n_classes))
    if metric is not None:
        # A gradient for every cell would cost K times more than a second pass does.
        matrix = data.total(softmax_sums, weights, class_weights, None)[width:-1]
        value, payoffs = soft_multiclass_objective(metric, matrix)
    sums = data.total(softmax_sums, weights, class_weights, payoffs)
    return value + float(sums[-1].sum()), sums[:width].T
