"""From a model's scores to log-odds that mean what they say."""

import math
from dataclasses import dataclass

import numpy as np

from rarefit._fitting import solver
from rarefit._fitting.scored import Scored
from rarefit._types import Floats


@dataclass
class Calibration:
    """Platt scaling: one slope, and an offset for each column of scores."""

    slope: float
    offsets: Floats

    def __call__(self, scores: Floats) -> Floats:
        return self.slope * scores + self.offsets


def calibrate(scored: Scored, class_totals: Floats) -> Calibration:
    """Maximise the likelihood, with the classes weighted to their true `class_totals`.

    The slope's log has a standard normal prior. So the slope stays positive, which keeps the
    ranking, and finite, even where the scores separate the classes.
    """
    n_scores, totals = scored.scores.shape[1], scored.class_totals
    is_seen = totals > 0
    n_rare, rarest = float(scored.effective_rows[is_seen].min()), class_totals[is_seen].min()
    class_weights = is_seen * class_totals / np.where(is_seen, totals, 1) / rarest
    gain = scored.linear_gain(np.zeros(n_scores), None, class_weights)
    log_shares = np.log(class_totals / class_totals.max())
    start = np.append(log_shares[1] - log_shares[0] if n_scores == 1 else log_shares, 0.0)

    def loss(parameters: Floats) -> tuple[float, Floats]:
        log_slope = min(float(parameters[-1]), 30.0)
        slope = math.exp(log_slope)
        value, by_slope, by_offset = gain(slope, parameters[:-1])
        gradient = np.empty(n_scores + 1)
        # A class that was never held out has nothing to move its offset.
        gradient[:-1] = -by_offset * is_seen[-n_scores:]
        gradient[-1] = log_slope / n_rare - slope * by_slope
        return log_slope**2 / (2 * n_rare) - value, gradient

    curvatures = np.append(np.ones(n_scores), 2.0)
    found, _ = solver.minimize(loss, start, solver.diagonal_estimate(curvatures), 1e-3 / n_rare)
    return Calibration(math.exp(found[-1]), found[:-1])
