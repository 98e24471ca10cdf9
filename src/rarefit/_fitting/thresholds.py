"""Where to cut scores so that a metric is highest on new rows.

The best cut on a few dozen positives is mostly luck. So the scores are smoothed, and choices are
averaged by how plausibly each is the best, instead of taking the winner.
"""

import numpy as np
from scipy.special import softmax

from rarefit._fitting import solver
from rarefit._fitting.curve import Curve
from rarefit._fitting.scored import Scored
from rarefit._fitting.sums import soft_multiclass_objective
from rarefit._types import Floats
from rarefit.metrics import Constraint, Metric

# A kernel density estimate's bandwidth is this many spreads, times rows to the power of -1/5.
_BANDWIDTH = 0.3
# Beyond this spread of log-odds, the classes meet in a zone that is narrower than they are.
_WIDEST_SPREAD = 4.0
# Two choices scored on the same n rare rows differ in log-metric by about this over √n, by chance.
_CHANCE = 0.08
_SHARPNESS = 3.0  # turns several classes' probabilities into a smooth arg-max
_NEARBY = np.linspace(-1, 1, 49)


def plausibility(merits: Floats, n_rare: float) -> Floats:
    """Weights that add up to 1, for choices with these values of a metric's objective."""
    odds = np.exp((merits - merits.max()) * (np.sqrt(n_rare) / _CHANCE))
    return odds / odds.sum()


def plausible_place(odds: Floats) -> float:
    """The mean place in a list of choices that have these odds."""
    return float((odds * np.arange(len(odds))).sum() / odds.sum())


def operating_point(balanced: Scored, metric: Metric) -> tuple[Floats, Floats]:
    """The metric's thresholds on balanced log-odds, and class weights that would cut there."""
    cuts = best_thresholds(balanced, metric, np.zeros(balanced.scores.shape[1]))
    logs = np.append(cuts, 0) if len(cuts) == 1 else -cuts
    return cuts, np.exp((logs - logs.min()).clip(max=12))


def best_thresholds(scored: Scored, metric: Metric, start: Floats) -> Floats:
    """A threshold for each column of log-odds. `start` is the choice that needs no evidence."""
    if scored.n_classes > 2:
        return _best_offsets(scored, metric, start)
    curve, sizes = Curve(scored), scored.effective_rows
    spread = min(curve.spread(), _WIDEST_SPREAD)
    bandwidths = _BANDWIDTH * spread * sizes**-0.2
    coarse = np.concatenate([start, curve.landmarks()])
    best = coarse[metric.objective(curve.smooth_counts(coarse, bandwidths)).argmax()]
    fine = best + spread * _NEARBY
    merits = metric.objective(curve.smooth_counts(fine, bandwidths))
    return (plausibility(merits, sizes.min()) * fine).sum(keepdims=True)


def merit(scored: Scored, metric: Metric) -> float:
    """The metric's objective on slightly smoothed counts, by which settings are compared.

    Scores are cut at zero, as they were trained to be; but a limit will move its threshold.
    """
    if scored.n_classes > 2:
        shares = softmax(scored.scores * (3 * _SHARPNESS), axis=1) * scored.weights[:, np.newaxis]
        matrix = np.array([np.bincount(scored.labels, p, scored.n_classes) for p in shares.T]).T
        return soft_multiclass_objective(metric, matrix + 1e-9 * matrix.max())[0]
    curve = Curve(scored)
    thresholds = curve.landmarks() if isinstance(metric, Constraint) else np.zeros(1)
    bandwidths = np.full(2, 0.05 * curve.spread())
    return float(metric.objective(curve.smooth_counts(thresholds, bandwidths)).max())


def _best_offsets(scored: Scored, metric: Metric, start: Floats) -> Floats:
    """Maximise the smoothed metric, under a normal prior around `start`."""
    if not scored.class_totals.all():
        return start
    n_rare, no_likelihood = float(scored.effective_rows.min()), np.zeros(scored.n_classes)
    gain = scored.linear_gain(start, metric, no_likelihood)

    def loss(shift: Floats) -> tuple[float, Floats]:
        value, _, by_offset = gain(_SHARPNESS, -_SHARPNESS * shift)
        return (shift**2).sum() / (2 * n_rare) - value, shift / n_rare + _SHARPNESS * by_offset

    estimate = solver.diagonal_estimate(np.full(len(start), 0.1 + 1 / n_rare))
    return start + solver.minimize(loss, np.zeros(len(start)), estimate, 1e-3 / n_rare)[0]
