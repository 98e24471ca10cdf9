"""The last step of a fit: from raw scores to probabilities, a threshold and an estimate."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rarefit._fitting.calibration import Calibration, calibrate
from rarefit._fitting.evidence import Evidence
from rarefit._fitting.limits import constrained_threshold
from rarefit._fitting.scored import Scored
from rarefit._fitting.thresholds import best_thresholds
from rarefit._types import Floats, Labels
from rarefit.metrics import Constraint, Metric

_FEW = 100
_SUREST = 30.0  # log-odds that a float64 probability still tells from 1


@dataclass
class Decision:
    calibration: Calibration
    thresholds: Floats  # in calibrated log-odds
    evidence: Evidence | None

    @classmethod
    def uncalibrated(cls) -> "Decision":
        """Two classes' raw scores, cut at zero."""
        return cls(Calibration(1.0, np.zeros(1)), np.zeros(1), None)


def decide(
    held_out: Scored | None,
    own_scores: Callable[[], Scored],
    metric: Metric,
    class_totals: Floats,
    *,
    keep_zero: bool = False,
) -> Decision:
    """Learn from the held-out scores, or from the final model's own if there are none.

    `keep_zero` cuts at the raw score zero, for a model trained to it on the very same rows.
    """
    scored = held_out or own_scores()
    calibration = calibrate(scored, class_totals)
    scored = in_sample = scored.rescored(calibration(scored.scores))
    is_constraint = isinstance(metric, Constraint)
    # With few positives, the final model's scores may lie well off the folds'.
    if held_out and (is_constraint or held_out.effective_rows.min() < _FEW):
        in_sample = own_scores()
        in_sample = in_sample.rescored(calibration(in_sample.scores))
    if isinstance(metric, Constraint):
        thresholds = constrained_threshold(scored, in_sample, metric)
    else:
        thresholds = calibration.offsets
        if not keep_zero:
            thresholds = best_thresholds(scored, metric, thresholds)
        thresholds = _within_reach(thresholds, in_sample)
    if len(thresholds) == 1 and (excess := abs(thresholds[0]) / _SUREST) > 1:
        shrunk = Calibration(calibration.slope / excess, calibration.offsets / excess)
    else:
        shrunk, excess = calibration, 1
    evidence = Evidence.of(scored, winners(scored.scores, thresholds)) if held_out else None
    return Decision(shrunk, thresholds / excess, evidence)


def winners(log_odds: Floats, thresholds: Floats) -> Labels:
    """Each row's class number."""
    if len(thresholds) == 1:
        return (log_odds[:, 0] > thresholds[0]).view(np.uint8)
    return (log_odds - thresholds).argmax(1).astype(np.uint8)


def _within_reach(thresholds: Floats, in_sample: Scored) -> Floats:
    """Move a threshold that would put all the training rows in one class."""
    scores = in_sample.scores
    if (scores == scores[0]).all():
        warnings.warn(
            "No column of X tells the classes apart, so the model predicts one class.",
            UserWarning,
            stacklevel=6,
        )
    elif len(thresholds) == 1 and not scores.min() <= thresholds[0] < scores.max():
        # Just far enough to take in the clearest rows of the class that was left out.
        is_too_high = thresholds[0] >= scores.max()
        ranked = np.sort(scores[in_sample.labels == is_too_high, 0])[:: -1 if is_too_high else 1]
        distinct = np.unique(scores)
        above = distinct.searchsorted(ranked[min(len(ranked) // 2, 2)]) + (not is_too_high)
        above = min(max(above, 1), len(distinct) - 1)
        return distinct[above - 1 : above + 1].mean(keepdims=True)
    return thresholds
