"""Where to cut log-odds so that a metric is highest on new rows.

The best cut on a few dozen positives is mostly luck. So the counts are those that the calibrated
probabilities expect, to which every row contributes.
"""

from math import log

import numpy as np
from scipy.special import expit, softmax

from rarefit._decision.curve import Curve
from rarefit._logistic.sums import soft_objective
from rarefit._types import Floats, Indices, Labels
from rarefit.metrics import Confusion, Metric

_PRIOR_ROWS = 5  # of a class, at which its labels and its probabilities count alike
_SWEEPS = 2  # over the classes; further ones hardly move a threshold
# Of one class's threshold, in log-odds: fine near where it stands, and out to never or always.
_MOVES = 0.2 * np.sinh(np.linspace(-5, 5, 81))
_BY_SIZE = abs(_MOVES).argsort()  # so that of equally good moves, the least is made
_INSIDE = 0.01  # of the rarer class: nearer to never or always, rounding hides a metric's slopes
_CLEARANCE = 0.1  # of log-odds, that a threshold keeps from the nearest scores if there is room
_TINY = 1e-300  # stands in for a slope of zero
_FARTHEST = 25.0  # log-odds of a threshold, beyond which its probability would round to 1
BANDWIDTH = 0.2  # of log-odds; a row this near a threshold counts partly on each side
# [move, place]: the share of the points between two moves that go to their rivals.
_PLACES = np.concatenate([[-np.inf], (_MOVES[1:] + _MOVES[:-1]) / 2, [np.inf]])
_IS_LOST = expit((_MOVES[:, np.newaxis] - _PLACES) / BANDWIDTH)


def winners(margins: Floats) -> Labels:
    """Each row's class number, from its log-odds less the thresholds'."""
    if margins.shape[1] == 1:
        return (margins[:, 0] > 0).view(np.uint8)
    return margins.argmax(1).astype(np.uint8)


def best_cuts(curve: Curve, metric: Metric) -> Floats:
    """A threshold for each column of a calibrated curve, in log-odds."""
    with np.errstate(divide="ignore", invalid="ignore"):  # a metric may be undefined at the ends
        if curve.n_classes == 2:
            return np.array([_best_cut(curve, metric)])
        return _sweep(curve, metric)


def _best_cut(curve: Curve, metric: Metric) -> float:
    counts = curve.counts(curve.weights, expit(curve.values[:, 0]))
    step = _best(metric.objective(counts))
    # A row is worth an alert where its odds pass the ratio of the metric's two slopes. That places
    # the threshold within a wide gap, and beyond the scores where never or always is best.
    totals = np.array([counts.fp[-1], counts.tp[-1]]).clip(1e-300)
    inside = _INSIDE * totals.min()
    at_step = np.array([counts.fp[step], counts.tp[step]])
    fp, tp = at_step.clip(inside, totals - inside).tolist()
    _, per_fp, per_tp = soft_objective(metric, fp, tp, totals)
    break_even = log(max(-per_fp, _TINY)) - log(max(per_tp, _TINY))
    low, high = curve.gap(step)
    margin = min((high - low) / 4, _CLEARANCE)
    return min(max(min(break_even, _FARTHEST), -_FARTHEST, low + margin), high - margin)


def _sweep(curve: Curve, metric: Metric) -> Floats:
    """Coordinate ascent from the balanced rule, rarest class first."""
    n_classes, points = curve.n_classes, np.arange(len(curve.labels))
    # One slope cannot calibrate several classes, so each one's labels count as far as it has rows.
    trust = curve.effective_rows / (curve.effective_rows + _PRIOR_ROWS)
    shares = trust * np.eye(n_classes)[curve.labels] + (1 - trust) * softmax(curve.values, axis=1)
    amounts = shares * curve.weights[:, np.newaxis]
    actual = amounts.sum(0).clip(1e-300)
    cuts = np.log(actual / actual.sum())
    for label in np.tile(actual.argsort(), _SWEEPS):
        margins = curve.values - cuts
        own, margins[:, label] = margins[:, label].copy(), -np.inf
        rivals = margins.argmax(1)
        # The first of the moves at which each point goes to its rival.
        losses = _MOVES.searchsorted(own - margins[points, rivals])
        tp, predicted = (
            _tally(losses, rivals, n_classes, label, lost, kept)
            for lost, kept in [(amounts[points, rivals], amounts[:, label]), (curve.weights,) * 2]
        )
        counts = Confusion(tp, predicted - tp, actual - tp, actual.sum() - actual - predicted + tp)
        merits = metric.multiclass_objective(Confusion(*np.maximum(counts, 0)))
        cuts[label] += _MOVES[_BY_SIZE[_best(merits[_BY_SIZE])]]
    return cuts


def _tally(
    losses: Indices, rivals: Indices, n_classes: int, label: int, lost: Floats, kept: Floats
) -> Floats:
    """[move, class]: the sum of `kept` for the class that moves, and of `lost` for its rivals."""
    n_places = len(_MOVES) + 1
    sums = np.bincount(losses * n_classes + rivals, lost, n_places * n_classes)
    sums = np.einsum("mp,pk->mk", _IS_LOST, sums.reshape(n_places, n_classes))
    sums[:, label] = ((1 - _IS_LOST) * np.bincount(losses, kept, n_places)).sum(1)
    return sums


def _best(merits: Floats) -> int:
    return int(np.where(np.isnan(merits), -np.inf, merits).argmax())
