"""Metrics that maximise one rate while another keeps to a limit."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from rarefit._checks import check_number
from rarefit.metrics._base import Confusion, Metric, ratio

# The objective gives up this much log-goal for each unit of log-odds beyond the limit. Along a
# concave ROC curve the goal gains less than that, so the optimum stays at the limit.
_PENALTY = 2.0
_HINGE_WIDTH = 0.25  # in log-odds: it rounds the penalty's corner, which L-BFGS needs smooth


class InfeasibleConstraintError(ValueError):
    """No threshold keeps to the constraint on held-out rows, allowing for their noise.

    Attributes
    ----------
    best : float
        The closest limit that is within reach.
    """

    def __init__(self, message: str, best: float) -> None:
        super().__init__(message, best)
        self.best = best

    def __str__(self) -> str:
        return self.args[0]


@dataclass(frozen=True)
class Constraint(Metric):
    """Base class of the constraints: maximise `goal` while `rate` keeps to `limit`.

    The score is the goal where the limit holds, and minus the shortfall where it does not.

    Parameters
    ----------
    limit : float
        The floor or ceiling, between 0 and 1.
    on_infeasible : {"raise", "closest"}
        What `fit` does when the limit is out of reach: raise `InfeasibleConstraintError`, or
        settle for the closest limit within reach, as a search over settings needs.
    """

    limit: float
    _: KW_ONLY
    on_infeasible: Literal["raise", "closest"] = "raise"

    # The objective is steep and turns on the few rows near the limit, so it must not lead.
    training_weight = 0.125
    rate_name: ClassVar[str]
    sign: ClassVar[int]  # 1 for a floor, -1 for a ceiling

    def __post_init__(self) -> None:
        self._widen_numbers()
        check_number(f"The {self.rate_name}", self.limit, 0, 1)
        if self.on_infeasible not in ("raise", "closest"):
            raise ValueError(
                f'on_infeasible must be "raise" or "closest", not {self.on_infeasible!r}.'
            )

    @abstractmethod
    def split(self, counts: Confusion) -> tuple[Any, Any]:
        """The sums of cells, `part` and `rest`, whose ``part / (part + rest)`` is limited."""

    def goal(self, counts: Confusion) -> Any:
        """The rate to maximise."""
        return counts.recall

    def rate(self, counts: Confusion) -> Any:
        """The rate that is limited."""
        part, rest = self.split(counts)
        return ratio(part, part + rest)

    def value(self, counts: Confusion) -> Any:
        slack = self.sign * (self.rate(counts) - self.limit)
        return np.where(slack > -1e-12, self.goal(counts), slack)

    def objective(self, counts: Confusion) -> Any:
        part, rest = self.split(counts)
        slack = self.sign * np.log(part / rest * ((1 - self.limit) / self.limit))
        shortfall = (np.sqrt(slack * slack + _HINGE_WIDTH**2) - slack) / 2
        return np.log(self.goal(counts)) - _PENALTY * shortfall


class RecallAtPrecision(Constraint):
    """Catch the most positives while at least `limit` of the alerts are real.

    Examples
    --------
    >>> from rarefit.metrics import RecallAtPrecision
    >>> RecallAtPrecision(0.75).score([1, 1, 0, 0], [1, 0, 0, 0])  # holds: the recall
    0.5
    >>> RecallAtPrecision(0.75).score([1, 1, 0, 0], [1, 0, 1, 0])  # broken: minus the shortfall
    -0.25
    """

    training_weight = 0.02  # or a fit may buy precision by shrinking onto a handful of rows
    rate_name = "precision"
    sign = 1

    def split(self, counts: Confusion) -> tuple[Any, Any]:
        return counts.tp, counts.fp


class PrecisionAtRecall(Constraint):
    """Raise the cleanest alerts while catching at least `limit` of the positives."""

    rate_name = "recall"
    sign = 1

    def split(self, counts: Confusion) -> tuple[Any, Any]:
        return counts.tp, counts.fn

    def goal(self, counts: Confusion) -> Any:
        return counts.precision


class RecallAtFPR(Constraint):
    """Catch the most positives while at most `limit` of the negatives raise an alert."""

    rate_name = "false-positive rate"
    sign = -1

    def split(self, counts: Confusion) -> tuple[Any, Any]:
        return counts.fp, counts.tn


class RecallAtAlertRate(Constraint):
    """Catch the most positives while at most `limit` of all rows raise an alert."""

    rate_name = "alert rate"
    sign = -1

    def split(self, counts: Confusion) -> tuple[Any, Any]:
        return counts.tp + counts.fp, counts.fn + counts.tn
