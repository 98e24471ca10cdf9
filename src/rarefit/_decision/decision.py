"""The last step of a fit: from a model's scores to probabilities and a threshold."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, logit, softmax

from rarefit._data.block import Block
from rarefit._decision import row_costs
from rarefit._decision.calibration import Calibration, calibrate
from rarefit._decision.curve import Curve
from rarefit._decision.evidence import Evidence, rates_of
from rarefit._decision.limits import limited_cut
from rarefit._decision.row_costs import RowCosts
from rarefit._decision.scores import Scores
from rarefit._decision.thresholds import best_cuts, winners
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Array, Floats, Record
from rarefit._warnings import warn
from rarefit.metrics import Constraint, Metric


@dataclass(frozen=True)
class Decision(PickledWithoutCaches):
    """All that lies between a model's scores and its answers."""

    calibration: Calibration
    threshold: Any  # a probability; an array of one a class with more than two; None with `costs`
    curve: Curve | None  # calibrated
    evidence: Evidence | None = None  # of these decisions, where the curve cannot give it
    costs: RowCosts | None = None

    @classmethod
    def of(
        cls, scores: Scores, class_totals: Floats, metric: Metric, costs: RowCosts | None
    ) -> Self:
        """`costs` are the metric's, if it has them by the row."""
        curve = Curve.of(scores)
        calibration = calibrate(curve, class_totals)
        curve = curve.with_values(calibration(curve.values))
        if costs is None or scores.regrets is None:
            return cls._on_curve(calibration, curve, metric, costs)
        called = row_costs.margins(calibration(scores.values)[:, 0], scores.regrets) > 0
        return cls(calibration, None, curve, Evidence.of(scores, called.view(np.uint8)), costs)

    @classmethod
    def _on_curve(
        cls, calibration: Calibration, curve: Curve, metric: Metric, costs: RowCosts | None
    ) -> Self:
        if costs is not None:
            return cls(calibration, None, curve, costs=costs)
        if isinstance(metric, Constraint):
            cuts = limited_cut(curve, metric)
        else:
            cuts = best_cuts(curve, metric)
        _warn_of_one_class(curve, cuts, metric)
        threshold = float(expit(cuts[0])) if len(cuts) == 1 else softmax(cuts).clip(1e-300)
        return cls(calibration, threshold, curve)

    @classmethod
    def uncalibrated(cls, scores: Scores | None) -> Self:
        """Two classes' raw scores, cut at zero."""
        curve = None if scores is None else Curve.of(scores)
        return cls(Calibration.straight(1.0, np.zeros(1)), 0.5, curve)

    def to_record(self) -> Record:
        return {
            "calibration": self.calibration.to_record(),
            "threshold": self.threshold,
            "curve": self.curve and self.curve.to_record(),
            "evidence": self.evidence and self.evidence.to_record(),
            "costs": self.costs and self.costs.to_record(),
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        curve, evidence, costs = record["curve"], record["evidence"], record["costs"]
        return cls(
            Calibration.from_record(record["calibration"]),
            record["threshold"],
            curve and Curve.from_record(curve),
            evidence and Evidence.from_record(evidence),
            costs and RowCosts.from_record(costs),
        )

    @property
    def cuts(self) -> Floats:
        """The threshold in log-odds."""
        if isinstance(self.threshold, np.ndarray):  # which a user may have changed in place
            return np.log(_checked_threshold(self.threshold, len(self.threshold)))
        return self._binary_cut

    @cached_property
    def _binary_cut(self) -> Floats:
        return np.array([logit(self.threshold)])

    def margins(self, scores: Floats, block: Block, start: int, stop: int) -> Floats:
        """Some rows' log-odds less their threshold's, from their raw scores."""
        log_odds = self.calibration(scores)
        if self.costs is None:
            return log_odds - self.cuts
        regrets = self.costs.of_rows(block, slice(start, stop))
        return row_costs.margins(log_odds[:, 0], regrets)[:, np.newaxis]

    def with_threshold(self, threshold: Any) -> Self:
        if threshold is None and self.threshold is None:
            return self
        checked = _checked_threshold(threshold, len(self.calibration.offsets))
        if np.array_equal(checked, self.threshold):
            return self
        return replace(self, threshold=checked, evidence=None, costs=None)

    def with_metric(self, metric: Metric, costs: RowCosts | None) -> Self:
        curve = self.kept_curve
        if self.calibration.is_identity:  # a published method's, whose odds are not the real ones
            return self.of(curve, curve.class_totals, metric, costs)
        return self._on_curve(self.calibration, curve, metric, costs)

    @property
    def kept_curve(self) -> Curve:
        if self.curve is None:
            raise ValueError(
                "This model has no held-out scores, as it comes from a format 1 file or from a "
                "published method. Fit it with cv=5, or call recalibrated(X, y) with rows that it "
                "was not fitted on."
            )
        return self.curve

    def estimate(self, confidence: float) -> dict[str, Array]:
        if self.evidence is not None:
            return self.evidence.table(confidence)
        curve = self._held_out_curve
        if self.costs is not None:
            raise ValueError(
                f"The model did not keep its training rows' amounts in {self.costs.names}. "
                "Call recalibrated(X, y) with rows that the model was not fitted on."
            )
        return Evidence.of(curve, winners(curve.values - self.cuts)).table(confidence)

    def operating_points(self) -> dict[str, Array]:
        """From the fewest alerts to the most."""
        curve = self._held_out_curve
        rates = rates_of(curve.counts(curve.weights, curve.labels))
        thresholds = expit([curve.cut(step) for step in range(1, len(curve.steps))])
        names = "alert_rate", "precision", "recall", "fpr", "f1", "gmean"
        return {"threshold": thresholds} | {name: rates[name][1:] for name in names}

    @property
    def _held_out_curve(self) -> Curve:
        if not self.kept_curve.is_held_out:
            raise ValueError(
                "This model has no held-out scores. Fit it with cv=5, on two or more rows of each "
                "class that are neither copies nor in one group; or call recalibrated(X, y)."
            )
        return self.kept_curve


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
    called = winners(curve.values - cuts)
    if (called != called[0]).any():
        return
    if np.allclose(curve.values, curve.values[0]):
        cause = "No column of X tells the classes apart"
    else:
        cause = f"No threshold does better by {metric!r} than one answer for all rows"
    warn(f"{cause}, so the model predicts one class.")
