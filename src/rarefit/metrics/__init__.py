"""Metrics: small functions of the confusion matrix.

One object serves as a training objective, as the rule that picks a threshold, as a score
(`Metric.score`) and as scikit-learn's ``scoring=``. Higher is always better.
"""

from rarefit.metrics._base import Confusion, Metric
from rarefit.metrics._constraints import (
    Constraint,
    InfeasibleConstraintError,
    PrecisionAtRecall,
    RecallAtAlertRate,
    RecallAtFPR,
    RecallAtPrecision,
)
from rarefit.metrics._cost import Cost
from rarefit.metrics._standard import MCC, Blend, FBeta, GMean, get_metric, gmean_score

__all__ = [
    "MCC",
    "Blend",
    "Confusion",
    "Constraint",
    "Cost",
    "FBeta",
    "GMean",
    "InfeasibleConstraintError",
    "Metric",
    "PrecisionAtRecall",
    "RecallAtAlertRate",
    "RecallAtFPR",
    "RecallAtPrecision",
    "get_metric",
    "gmean_score",
]
