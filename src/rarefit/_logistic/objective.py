"""What a logistic model minimises, in coordinates where every feature has unit size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._checks import check_coefficients
from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._kernels.quasi_newton import dot
from rarefit._kernels.view import INTERCEPT_SLOT
from rarefit._logistic import layout, solver
from rarefit._logistic.sums import gain
from rarefit._types import Floats
from rarefit.metrics import Metric

# Sampling leaves an error of about (coefficients / rare rows) in the objective. Less than the
# lower bound does not show in any metric, and the penalty keeps it under the upper one.
_NOISE_RANGE = 0.002, 0.2
_PRECISION = 2e-4  # of that error; so each coefficient is within 2% of its standard error


@dataclass
class Objective:
    """``-(metric's objective) - (weighted log-likelihood) + |point|² / (2·C·n_rare)``.

    A point is the flattened coefficients, divided by `scales`. Intercepts are not penalised.
    """

    scales: Floats  # by slot
    mean_squares: Floats  # by slot, after scaling
    n_rare: float
    class_shares: Floats  # the weight of each class's mean log-likelihood
    metric: Metric | None = None
    C: float = 1.0

    @classmethod
    def balanced(cls, data: TrainingData) -> Self:
        """Logistic regression in which every class counts alike."""
        n_classes = data.n_classes
        check_coefficients(len(data.features) * (n_classes if n_classes > 2 else 1))
        # The rows of the rare class, or what is as noisy when several classes are rare.
        n_rare = n_classes**2 / (4 * float((1 / data.effective_rows).sum()))
        scales, mean_squares = layout.lay_out(1, data.scales), layout.lay_out(1, data.mean_squares)
        return cls(scales, mean_squares, n_rare, np.full(n_classes, 2 / n_classes))

    @property
    def n_scores(self) -> int:
        return 1 if len(self.class_shares) == 2 else len(self.class_shares)

    @property
    def penalty(self) -> float:
        return 1 / (self.C * self.n_rare)

    @property
    def metric_weight(self) -> float:
        return 0 if self.metric is None else self.metric.training_weight

    @property
    def tolerance(self) -> float:
        """What is not worth gaining, beside the error that sampling leaves anyway."""
        low, high = _NOISE_RANGE
        noise = min(max(self.n_scores * len(self.scales) / self.n_rare, low), high)
        return _PRECISION * noise * min(max(self.metric_weight, self.class_shares.min()), 1)

    def origin(self) -> Floats:
        return np.zeros(self.n_scores * len(self.scales))

    def coefficients(self, point: Floats) -> Floats:
        """A point as the kernels take it: for the centred features, in their own units."""
        return point.reshape(self.n_scores, -1) * self.scales

    def loss(self, data: Examples | TrainingData) -> solver.Loss:
        # The metric's weight is applied to the whole gain, so the likelihood's makes up for it.
        factor = self.metric_weight or 1
        class_weights = self.class_shares / (factor * data.class_totals)
        penalty, n_slots, gain_scales = self.penalty, len(self.scales), factor * self.scales

        def evaluate(point: Floats) -> tuple[float, Floats]:
            value, by_slot = gain(data, self.coefficients(point), self.metric, class_weights)
            gradient = penalty * point
            gradient[INTERCEPT_SLOT::n_slots] = 0
            value = dot(gradient, point) / 2 - factor * value
            gradient -= (by_slot * gain_scales).ravel()
            return value, gradient

        return evaluate
