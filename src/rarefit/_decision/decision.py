"""The last step of a fit: from a model's scores to probabilities and a threshold."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, softmax

from rarefit._decision.calibration import Calibration, calibrate
from rarefit._decision.curve import Curve
from rarefit._decision.evidence import Evidence
from rarefit._decision.limits import limited_cut
from rarefit._decision.scores import Scores
from rarefit._decision.thresholds import best_cuts, winners
from rarefit._types import Array, Floats, Record
from rarefit.metrics import Constraint, Metric


@dataclass(frozen=True)
class Decision:
    """All that lies between a model's scores and its answers."""

    calibration: Calibration
    threshold: Any  # a probability, or an array of one for each of three or more classes
    curve: Curve | None  # calibrated
    evidence: Evidence | None = None  # at this threshold, from a file that has no curve

    @classmethod
    def of(cls, scores: Scores, metric: Metric, class_totals: Floats) -> Self:
        curve = Curve.of(scores)
        calibration = calibrate(curve, class_totals)
        curve = curve.with_values(calibration(curve.values))
        if isinstance(metric, Constraint):
            cuts = limited_cut(curve, metric)
        else:
            cuts = best_cuts(curve, metric)
        _warn_of_one_class(curve, cuts, metric)
        return cls(
            calibration,
            float(expit(cuts[0])) if len(cuts) == 1 else softmax(cuts).clip(1e-300),
            curve,
        )

    @classmethod
    def uncalibrated(cls, scores: Scores | None) -> Self:
        """Two classes' raw scores, cut at zero."""
        return cls(
            Calibration.straight(1.0, np.zeros(1)), 0.5, Curve.of(scores) if scores else None
        )

    def to_record(self) -> Record:
        return {
            "calibration": self.calibration.to_record(),
            "threshold": self.threshold,
            "curve": self.curve and self.curve.to_record(),
            "evidence": self.evidence and self.evidence.to_record(),
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        curve, evidence = record["curve"], record["evidence"]
        return cls(
            Calibration.from_record(record["calibration"]),
            record["threshold"],
            curve and Curve.from_record(curve),
            evidence and Evidence.from_record(evidence),
        )

    @property
    def cuts(self) -> Floats:
        """The threshold in log-odds."""
        if isinstance(self.threshold, np.ndarray):  # which a user may have changed in place
            return np.log(_checked_threshold(self.threshold, len(self.threshold)))
        return np.array([logit(self.threshold)])

    def with_threshold(self, threshold: Any) -> Self:
        checked = _checked_threshold(threshold, len(self.calibration.offsets))
        if np.array_equal(checked, self.threshold):
            return self
        return replace(self, threshold=checked, evidence=None)

    def estimate(self, confidence: float) -> dict[str, Array]:
        if self.evidence is not None:
            return self.evidence.table(confidence)
        if self.curve is None or not self.curve.is_held_out:
            raise ValueError(
                "This model has no held-out scores for its threshold. Fit it with cv=5, on two or "
                "more rows of each class that are neither copies nor in one group."
            )
        return Evidence.of(self.curve, winners(self.curve.values, self.cuts)).table(confidence)


def _checked_threshold(threshold: Any, n_scores: int) -> Any:
    values = np.array(threshold)
    is_numeric = values.dtype.kind in "iuf"
    if n_scores == 1:
        if is_numeric and values.size == 1 and 0 <= values.item() <= 1:
            return float(values.item())
        raise ValueError(f"threshold_ must be a probability from 0 to 1, not {threshold!r}.")
    if is_numeric and values.shape == (n_scores,) and ((values > 0) & (values <= 1)).all():
        return values.astype(float)
    raise ValueError(
        f"threshold_ must hold a probability above 0 for each of the {n_scores} classes, "
        f"not {threshold!r}."
    )


def _warn_of_one_class(curve: Curve, cuts: Floats, metric: Metric) -> None:
    called = winners(curve.values, cuts)
    if (called != called[0]).any():
        return
    if np.allclose(curve.values, curve.values[0]):
        cause = "No column of X tells the classes apart"
    else:
        cause = f"No threshold does better by {metric!r} than one answer for all rows"
    warnings.warn(f"{cause}, so the model predicts one class.", UserWarning, stacklevel=4)
