"""Fast classifiers for rare classes, trained on the measure that you are judged by."""

from rarefit import metrics, papers
from rarefit._loading import load
from rarefit.boosted.estimator import BoostedHypergraphClassifier
from rarefit.comparison import compare
from rarefit.hypergraph.encoder import ValueDifferenceEncoder
from rarefit.hypergraph.estimator import HypergraphClassifier
from rarefit.linear.estimator import MetricLogisticRegression
from rarefit.metrics import InfeasibleConstraintError
from rarefit.plotting import EffectDisplay, OperatingPointDisplay

__all__ = [
    "BoostedHypergraphClassifier",
    "EffectDisplay",
    "HypergraphClassifier",
    "InfeasibleConstraintError",
    "MetricLogisticRegression",
    "OperatingPointDisplay",
    "ValueDifferenceEncoder",
    "compare",
    "load",
    "metrics",
    "papers",
]
