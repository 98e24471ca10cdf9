"""The methods as published: for two classes, with their own uncalibrated scores."""

from typing import Any

from rarefit.hypergraph.estimator import HypergraphClassifier
from rarefit.linear.estimator import MetricLogisticRegression
from rarefit.metrics._published import FM, GM

__all__ = ["ld_fm", "ld_gm", "n_hypergraph"]


def ld_gm(**parameters: Any) -> MetricLogisticRegression:
    """LD-GM of Guo et al. (2016), which maximises ``ln TP + ln TN`` on soft counts.

    `parameters` go to `MetricLogisticRegression`.
    """
    return MetricLogisticRegression(GM(), algorithm="published", **parameters)


def ld_fm(**parameters: Any) -> MetricLogisticRegression:
    """LD-FM of Guo et al. (2016), which maximises the F-measure on soft counts.

    `parameters` go to `MetricLogisticRegression`.
    """
    return MetricLogisticRegression(FM(), algorithm="published", **parameters)


def n_hypergraph(relative_radius: float, **parameters: Any) -> HypergraphClassifier:
    """N-HyperGraph of Hu et al. (2014), who take `relative_radius` from 0.001 to 0.6.

    `parameters`, such as ``min_confidence``, go to `HypergraphClassifier`.
    """
    return HypergraphClassifier(
        relative_radius=relative_radius, algorithm="published", **parameters
    )
