"""Which of a ladder of settings, such as penalties or radii, has the best held-out scores."""

from collections.abc import Iterable

import numpy as np
from scipy.special import expit, softmax

from rarefit._decision.calibration import calibrate, fit_line
from rarefit._decision.curve import Curve
from rarefit._decision.scores import Scores
from rarefit._decision.thresholds import BANDWIDTH, best_cuts
from rarefit._logistic.sums import soft_multiclass_objective, soft_objective
from rarefit._types import Floats
from rarefit.metrics import Metric

_HOPELESS = 7.0  # log-odds behind the best setting: a thousand to one
# Two settings scored on the same n rare rows differ in a metric's objective by about this over
# √n, by chance.
_CHANCE = 0.16


def choose(merits: Iterable[float], prior: float = 0.0) -> float:
    """The posterior mean place on a ladder of settings, given the log-odds of each being best.

    Each step down the ladder costs `prior`. It is followed until two steps in a row are hopeless.
    """
    seen: list[float] = []
    for merit in merits:
        seen.append(merit - prior * len(seen))
        if max(seen[-2:]) < max(seen) - _HOPELESS:
            break
    return float(np.average(range(len(seen)), weights=np.exp(np.subtract(seen, max(seen)))))


def merit_by_metric(scores: Scores, metric: Metric) -> float:
    """From the metric that these scores would reach. It is noisy, but trusts no model's shape."""
    curve = Curve.of(scores)
    curve = curve.with_values(calibrate(curve, curve.class_totals.clip(1e-300))(curve.values))
    margins = (curve.values - best_cuts(curve, metric)) / BANDWIDTH
    shares = expit(margins) if curve.n_classes == 2 else softmax(margins, axis=1)
    called = [np.bincount(curve.labels, curve.weights * p, curve.n_classes) for p in shares.T]
    if curve.n_classes == 2:
        value = soft_objective(metric, called[0][0], called[0][1], curve.class_totals)[0]
    else:  # a class that was never held out still needs a row
        value = soft_multiclass_objective(metric, np.transpose(called) + 1e-9 * np.max(called))[0]
    return value * curve.n_rare**0.5 / _CHANCE


def merit_by_likelihood(scores: Scores, weights: Floats) -> float:
    """From the likelihood with these `class_weights`, in which every row has a say."""
    return fit_line(Curve.of(scores), weights)[1]


def balanced_log_odds(scores: Scores) -> Scores:
    """Any scores as log-odds for classes of equal size."""
    line, _ = fit_line(Curve.of(scores), np.ones(scores.n_classes))
    return scores.with_values(line(scores.values))


def class_weights(balanced: Scores, metric: Metric) -> Floats:
    """How much each class, as a whole, matters to the metric; the least has 1.

    A likelihood with these weights parts the classes where the metric is best.
    """
    is_seen = balanced.class_totals > 0
    logs = np.log(balanced.class_totals.clip(1e-300))
    priors = np.diff(logs) if len(logs) == 2 else logs
    curve = Curve.of(balanced.with_values(balanced.values + priors))
    cuts = best_cuts(curve, metric) - priors
    emphases = np.append(cuts, 0) if len(cuts) == 1 else -cuts
    # A metric that is best far out in one class's tail must not cost the fit to all other rows.
    most = np.ptp(logs[is_seen]) + np.log(2)
    return np.exp((emphases - emphases[is_seen].min()).clip(0, most))
