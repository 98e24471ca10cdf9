"""The confusion matrix as a function of the threshold, in a few thousand points at most."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from rarefit._decision.scores import Scores
from rarefit._types import Floats, Indices, Labels, Record
from rarefit.metrics import Confusion

_POINTS_PER_ERROR = 3  # so merging moves a count by a sixth of its standard error at most
_MOST_CELLS = 2**18  # points times classes; it matters from about ten classes
_FEWEST_POINTS = 8  # of each class
_ROUNDING = 1e-5  # of a float32 score: closer ones are ties, which another layout may swap


@dataclass
class Curve(Scores):
    """Scores in which each point stands for a run of one class's rows that score alike.

    With two classes the points descend, so a threshold alerts on the first so many.
    """

    @classmethod
    def of(cls, scores: Scores) -> Self:
        values, labels, n_classes = scores.values, scores.labels, scores.n_classes
        keys = values[:, 0] if n_classes == 2 else _margins(values, labels)
        order = keys.argsort()
        order = order[labels[order].argsort(kind="stable")]
        sizes = np.bincount(labels, minlength=n_classes)
        most = max(_MOST_CELLS // n_classes**2, _FEWEST_POINTS)
        firsts = (sizes.cumsum() - sizes).tolist()
        starts = np.concatenate([a + _runs(n, most) for a, n in zip(firsts, sizes, strict=True)])
        middles = order[(starts + np.append(starts[1:], len(order))) // 2]
        weights = np.add.reduceat(scores.weights[order], starts)
        variances = np.add.reduceat(scores.variances[order], starts)
        ranks = (-keys[middles]).argsort(kind="stable")
        rows = middles[ranks]
        return cls(values[rows], labels[rows], weights[ranks], variances[ranks], scores.is_held_out)

    def to_record(self) -> Record:
        return {
            "log_odds": self.values,
            "labels": self.labels,
            "weights": self.weights,
            "variances": self.variances,
            "is_held_out": self.is_held_out,
        }

    @classmethod
    def from_record(cls, record: Record) -> Self:
        names = "log_odds", "labels", "weights", "variances", "is_held_out"
        return cls(*(record[name] for name in names))

    @cached_property
    def steps(self) -> Indices:
        """The numbers of points that a threshold can alert on, from none to all."""
        values = self.values[:, 0]
        is_gap = values[:-1] - values[1:] > _ROUNDING * (1 + abs(values[1:]))
        return np.flatnonzero(np.concatenate([[True], is_gap, [True]]))

    def gap(self, step: int) -> tuple[float, float]:
        """The thresholds between which the alerts are those of `steps[step]`."""
        n_alerts, values = self.steps[step], self.values[:, 0]
        low = values[n_alerts] if n_alerts < len(values) else -np.inf
        return float(low), float(values[n_alerts - 1] if n_alerts else np.inf)

    def cut(self, step: int) -> float:
        """A threshold whose alerts are those of `steps[step]`, which has some."""
        low, high = self.gap(step)
        return high - 1 if low == -np.inf else (low + high) / 2

    def counts(self, amounts: Floats, positive_shares: Floats | Labels) -> Confusion:
        """At each of `steps`, the sums of `amounts`, of which these shares are positive."""
        sums = np.zeros((2, len(amounts) + 1))
        (amounts * positive_shares).cumsum(out=sums[0, 1:])
        (amounts * (1.0 - positive_shares)).cumsum(out=sums[1, 1:])
        tp, fp = sums[:, self.steps]
        return Confusion(tp, fp, tp[-1] - tp, fp[-1] - fp)


def _margins(values: Floats, labels: Labels) -> Floats:
    """By how much each row's own class leads the best of the others."""
    is_own = labels[:, np.newaxis] == np.arange(values.shape[1])
    return values[is_own] - np.where(is_own, -np.inf, values).max(1)


def _runs(n_rows: int, most: int) -> Indices:
    """Where runs of sorted rows start: evenly on the arcsine scale, as a count's errors are."""
    count = min(int(_POINTS_PER_ERROR * np.pi * n_rows**0.5), most)
    if count >= n_rows:
        return np.arange(n_rows)
    starts = (n_rows * np.sin(np.arange(count) * (np.pi / 2 / count)) ** 2).astype(np.intp)
    return starts[np.concatenate([[True], starts[1:] > starts[:-1]])]
