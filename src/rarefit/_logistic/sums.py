"""The one way in which a logistic model sees data: sums that add up over blocks of rows."""

from dataclasses import replace
from math import isfinite

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._kernels import linear
from rarefit._logistic import layout
from rarefit._types import Floats
from rarefit.metrics import Confusion, Metric

# Of a central difference, relative to the count: near the cube root of the rounding error.
_STEP = 1e-5
_MARGIN = 1e-12  # keeps saturated soft counts from reaching zero, whose log is infinite


def gain(
    data: Examples | TrainingData,
    coefficients: Floats,
    metric: Metric | None,
    class_weights: Floats,
) -> tuple[float, Floats]:
    """The metric's objective on soft counts plus the weighted log-likelihood, and the gradient."""
    if len(coefficients) > 1:
        return _softmax_gain(data, coefficients, metric, class_weights)
    sums = data.total(_logistic_sums, coefficients, class_weights)
    fp, likelihood, tp = sums[-1].tolist()
    if metric is None:
        return likelihood, sums[:-1, 1]
    value, per_fp, per_tp = soft_objective(metric, fp, tp, data.class_totals)
    return value + likelihood, np.einsum("jc,c->j", sums[:-1], (per_fp, 1.0, per_tp))


def feature_means(data: Examples | TrainingData, n_features: int) -> Floats:
    """Each feature's weighted mean, less its centre."""
    at_zero = data.total(_logistic_sums, layout.lay_out(0, np.zeros((1, n_features))), np.ones(2))
    # The gradients of FP and TP add up to a quarter of each feature's weighted sum.
    weight, sums = layout.take_apart(at_zero[:-1, 0] + at_zero[:-1, 2])
    return sums / weight


def recentred(examples: Examples) -> Examples:
    """With the dense features centred on these rows alone.

    Around a centre that held-out rows have moved, each of them lies slightly against every training
    row. Over thousands of features that adds up, and shifts their scores away from new rows'.
    """
    block = examples.block
    centres = block.centres + feature_means(examples, block.n_features)[: len(block.centres)]
    return replace(examples, block=replace(block, centres=centres))


def soft_objective(
    metric: Metric, fp: float, tp: float, class_totals: Floats
) -> tuple[float, float, float]:
    """The objective of two classes, with its derivatives by FP and by TP."""
    negatives, positives = class_totals.tolist()
    fp = min(max(fp, _MARGIN * negatives), (1 - _MARGIN) * negatives)
    tp = min(max(tp, _MARGIN * positives), (1 - _MARGIN) * positives)
    tn, fn = negatives - fp, positives - tp
    a, b = _STEP * min(fp, tn), _STEP * min(tp, fn)
    counts = Confusion(
        np.array([tp, tp, tp, tp + b, tp - b]),
        np.array([fp, fp + a, fp - a, fp, fp]),
        np.array([fn, fn, fn, fn - b, fn + b]),
        np.array([tn, tn - a, tn + a, tn, tn]),
    )
    value, more_fp, less_fp, more_tp, less_tp = metric.objective(counts).tolist()
    if not isfinite(value) and isfinite(fp + tp):
        raise _metric_error(metric, Confusion(tp, fp, fn, tn))
    return value, (more_fp - less_fp) / (2 * a), (more_tp - less_tp) / (2 * b)


def soft_multiclass_objective(metric: Metric, matrix: Floats) -> tuple[float, Floats]:
    """The objective of a soft confusion matrix, and its derivative by each cell.

    Each row's total is fixed, so a cell acts only through its column's TP or FP.
    """
    n_classes, actual = len(matrix), matrix.sum(1)
    wholes = np.concatenate([actual, actual.sum() - actual])
    parts = np.concatenate([matrix.diagonal(), matrix.sum(0) - matrix.diagonal()])
    parts = parts.clip(_MARGIN * wholes, (1 - _MARGIN) * wholes)
    steps = _STEP * np.minimum(parts, wholes - parts)
    moves = np.vstack([0 * steps, np.diag(steps), np.diag(-steps)])
    called, rest = parts + moves, wholes - parts - moves
    counts = Confusion(
        *(cells[:, k:][:, :n_classes] for cells in (called, rest) for k in (0, n_classes))
    )
    values = metric.multiclass_objective(counts)
    if not isfinite(values[0]) and np.isfinite(matrix).all():
        raise _metric_error(metric, Confusion.per_class(matrix))
    more, less = values[1:].reshape(2, -1)
    per_tp, per_fp = ((more - less) / (2 * steps)).reshape(2, -1)
    return float(values[0]), np.diag(per_tp - per_fp) + per_fp


def _metric_error(metric: Metric, counts: Confusion) -> ValueError:
    return ValueError(f"The metric {metric!r} cannot be trained on: it is not finite at {counts}.")


def _logistic_sums(examples: Examples, coefficients: Floats, class_weights: Floats) -> Floats:
    block, by_row = examples.block, (examples.labels, examples.stored_weights)
    return block.total(linear.logistic_sums, block.centres, coefficients, *by_row, class_weights)


def _softmax_sums(
    examples: Examples, coefficients: Floats, class_weights: Floats, payoffs: Floats | None
) -> Floats:
    block, by_row = examples.block, (examples.labels, examples.stored_weights)
    arguments = block.centres, coefficients, *by_row, class_weights, payoffs
    return block.total(linear.softmax_sums, *arguments, passes=len(coefficients))


def _softmax_gain(
    data: Examples | TrainingData,
    coefficients: Floats,
    metric: Metric | None,
    class_weights: Floats,
) -> tuple[float, Floats]:
    n_classes, n_slots = coefficients.shape
    value, payoffs = 0.0, np.zeros((n_classes, n_classes))
    if metric is not None:
        # A gradient for every cell would cost K times more than a second pass does.
        matrix = data.total(_softmax_sums, coefficients, class_weights, None)[n_slots:-1]
        value, payoffs = soft_multiclass_objective(metric, matrix)
    sums = data.total(_softmax_sums, coefficients, class_weights, payoffs)
    return value + float(sums[-1].sum()), sums[:n_slots].T
