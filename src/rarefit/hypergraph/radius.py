"""The choice of the relative radius, from held-out votes at a ladder of radii."""

import numpy as np
from scipy.special import log_softmax

from rarefit._fitting.calibration import calibrate
from rarefit._fitting.scored import Scored
from rarefit._fitting.thresholds import operating_point, plausible_place
from rarefit._types import Floats
from rarefit.metrics import Metric

WIDEST = 0.16  # each further rung of the ladder is half the one before
# Log-odds against each halving: where the evidence is level, a smoother vote is the safer one.
_PRIOR = 0.5


def choose_radius(rungs: list[Scored], metric: Metric) -> float:
    """The radius, on a rung or between two, whose calibrated scores are likeliest.

    The metric itself is too noisy to choose by. It decides how the classes weigh in the
    likelihood instead, so that the rows near its threshold count most.
    """
    middle = rungs[2]
    balanced = middle.rescored(calibrate(middle, np.ones(middle.n_classes))(middle.scores))
    totals = operating_point(balanced, metric)[1]
    likelihoods = []
    for scored in rungs:
        likelihoods.append(_likelihood(scored, totals) * scored.effective_rows.min())
        if likelihoods[-1] < max(likelihoods) - 7:  # past the peak, and out of the running
            break
    logs = np.array(likelihoods) - _PRIOR * np.arange(len(likelihoods))
    return WIDEST / 2 ** plausible_place(np.exp(logs - logs.max()))


def _likelihood(scored: Scored, totals: Floats) -> float:
    """Per row of the class that weighs least."""
    log_odds = calibrate(scored, totals)(scored.scores)
    if scored.n_classes == 2:
        logs = -np.logaddexp(0, np.where(scored.labels, -log_odds[:, 0], log_odds[:, 0]))
    else:
        logs = log_softmax(log_odds, axis=1)[np.arange(len(log_odds)), scored.labels]
    sums = np.bincount(scored.labels, scored.weights * logs, scored.n_classes)
    return float((sums * totals / scored.class_totals.clip(1e-300)).sum())
