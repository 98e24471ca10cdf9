"""Fast classifiers for rare classes, trained on the measure that you are judged by."""

from rarefit import metrics, papers
from rarefit.comparison import compare
from rarefit.linear.estimator import MetricLogisticRegression

__all__ = ["MetricLogisticRegression", "compare", "metrics", "papers"]
