"""The confusion matrix of two classes as a function of the threshold."""

import numpy as np
from scipy.special import logit

from rarefit._fitting.scored import Scored
from rarefit._types import Floats, Mask
from rarefit.metrics import Confusion

# Points of equal mass under the logistic kernel, by which counts are smoothed.
_KERNEL = logit((np.arange(16) + 0.5) / 16)
_MARGIN = 1e-9  # keeps smoothed counts off zero, whose log is infinite


class Side:
    """The sorted scores of one class."""

    def __init__(self, scored: Scored, rows: Mask) -> None:
        chosen = np.flatnonzero(rows)
        self._rows = chosen[scored.scores[chosen, 0].argsort()]
        self._scored = scored
        self.scores = scored.scores[self._rows, 0]
        self._below = _running_total(scored.weights[self._rows])
        self.total = float(self._below[-1])

    def above(self, thresholds: Floats) -> Floats:
        return self.total - self._below[self.scores.searchsorted(thresholds, "right")]

    def variances(self, thresholds: Floats) -> tuple[Floats, Floats]:
        """Of the weight above each threshold, and of the weight below it."""
        running = _running_total(self._scored.squares[self._rows])
        below = running[self.scores.searchsorted(thresholds, "right")]
        return running[-1] - below, below

    def quantiles(self, shares: Floats) -> Floats:
        return self.scores[self._below[1:-1].searchsorted(shares * self.total)]

    def spread(self) -> float:
        """A standard deviation that outliers do not move."""
        low, lower, upper, high = self.quantiles(np.array([0.02, 0.16, 0.84, 0.98])).tolist()
        return (upper - lower) / 2 or (high - low) / 4


class Curve:
    """A row is predicted positive where its score is above the threshold."""

    def __init__(self, scored: Scored) -> None:
        self.negatives = Side(scored, scored.labels == 0)
        self.positives = Side(scored, scored.labels == 1)

    def counts(self, thresholds: Floats) -> Confusion:
        tp, fp = self.positives.above(thresholds), self.negatives.above(thresholds)
        return Confusion(tp, fp, self.positives.total - tp, self.negatives.total - fp)

    def variances(self, thresholds: Floats) -> Confusion:
        """The sampling variance of each count."""
        (tp, fn), (fp, tn) = (s.variances(thresholds) for s in (self.positives, self.negatives))
        return Confusion(tp, fp, fn, tn)

    def smooth_counts(self, thresholds: Floats, bandwidths: Floats) -> Confusion:
        """The counts if each class's scores were blurred by its bandwidth."""
        fp, tp = (
            side.above(thresholds[:, np.newaxis] + bandwidth * _KERNEL).sum(1)
            * ((1 - 2 * _MARGIN) / len(_KERNEL))
            + _MARGIN * side.total
            for side, bandwidth in zip((self.negatives, self.positives), bandwidths, strict=True)
        )
        return Confusion(tp, fp, self.positives.total - tp, self.negatives.total - fp)

    def spread(self) -> float:
        """The scores' spread within the classes, or else the gap between them."""
        within = float(np.hypot(self.negatives.spread(), self.positives.spread()) / np.sqrt(2))
        return within or abs(float(self.positives.scores[-1] - self.negatives.scores[0]))

    def landmarks(self) -> Floats:
        """A few thresholds that cover all recalls, and the negatives' upper tail."""
        recalls, tail = np.arange(0, 32) / 32, 1 - 0.5 ** np.arange(1, 17)
        return np.concatenate([self.positives.quantiles(recalls), self.negatives.quantiles(tail)])


def _running_total(values: Floats) -> Floats:
    totals = np.zeros(len(values) + 1)
    values.cumsum(out=totals[1:])
    return totals
