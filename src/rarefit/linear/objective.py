"""What the linear model minimises, in coordinates where every feature has unit size."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, softmax

from rarefit._fitting import solver
from rarefit._fitting.sums import Data, gain
from rarefit._kernels.gram import gram
from rarefit._kernels.quasi_newton import InverseHessian, cholesky, dot
from rarefit._kernels.rows import FIRST_SLOT, INTERCEPT_SLOT
from rarefit._table.examples import Examples
from rarefit._table.profile import check_width
from rarefit._table.training import TrainingData
from rarefit._types import Floats
from rarefit.metrics import Metric

# The preconditioner is a full matrix over this many slots at most, and diagonal over the rest.
_LARGEST_HEAD = 512
_FEWEST_GRAM_ROWS = 2000
_PRECISION = 2e-4
# Of the objective. Less does not show in any metric, and a penalty keeps it from being more.
_NOISE_RANGE = 0.002, 0.2


@dataclass
class Objective:
    """``-(metric's objective) - (weighted log-likelihood) + |point|² / (2·C·n_rare)``.

    A point is the flattened rows of weights, divided by `scales`. Intercepts are not penalised.
    """

    scales: Floats
    mean_squares: Floats
    n_rare: float
    class_shares: Floats  # the weight of each class's mean log-likelihood
    metric: Metric | None = None
    C: float = 1.0

    @classmethod
    def balanced(cls, data: TrainingData) -> "Objective":
        """Logistic regression in which every class counts alike."""
        n_classes = data.n_classes
        check_width(data.schema.width * (n_classes if n_classes > 2 else 1))
        # The rows of the rare class, or what is as noisy when several classes are rare.
        n_rare = n_classes**2 / (4 * float((1 / data.effective_rows).sum()))
        shares = np.full(n_classes, 2 / n_classes)
        return cls(data.spread.scales, data.spread.mean_squares, n_rare, shares)

    @property
    def n_scores(self) -> int:
        return 1 if len(self.class_shares) == 2 else len(self.class_shares)

    @property
    def penalty(self) -> float:
        return 1 / (self.C * self.n_rare)

    @property
    def _metric_weight(self) -> float:
        return 0 if self.metric is None else self.metric.training_weight

    def with_C(self, C: float) -> "Objective":
        return replace(self, C=C)

    def with_likelihood(self, factor: float) -> "Objective":
        return replace(self, class_shares=self.class_shares * factor)

    def origin(self) -> Floats:
        return np.zeros(self.n_scores * len(self.scales))

    def weights(self, point: Floats) -> Floats:
        """A point as the kernels take it: for the centred columns, in their own units."""
        return point.reshape(self.n_scores, -1) * self.scales

    def loss(self, data: Data) -> solver.Loss:
        # The metric's weight is applied to the whole gain, so the likelihood's makes up for it.
        factor = self._metric_weight or 1
        class_weights = self.class_shares / (factor * data.class_totals)
        penalty, width = self.penalty, len(self.scales)

        def evaluate(point: Floats) -> tuple[float, Floats]:
            value, gradient = gain(data, self.weights(point), self.metric, class_weights)
            pull = penalty * point
            pull[INTERCEPT_SLOT::width] = 0
            value = dot(pull, point) / 2 - factor * value
            pull -= factor * (gradient * self.scales).ravel()
            return value, pull

        return evaluate

    def minimize(
        self, data: Data, start: Floats, estimate: InverseHessian, slack: float = 1
    ) -> tuple[Floats, int]:
        """The optimum, to a small part of the error that sampling leaves in it anyway."""
        noise = np.clip(len(start) / self.n_rare, *_NOISE_RANGE).item()
        noise *= min(max(self._metric_weight, self.class_shares.min()), 1)
        return solver.minimize(self.loss(data), start, estimate, slack * _PRECISION * noise)

    def rough_fit(self, sample: Examples) -> Floats:
        """The optimum from zero, to a precision that will do for a guide."""
        [estimate] = self.curvature(sample, self.origin()).estimates(self.penalty)
        return self.minimize(sample, self.origin(), estimate, slack=30)[0]

    def curvature(self, sample: Examples, point: Floats) -> "Curvature":
        """A positive stand-in for the Hessian at a point, less the penalty."""
        if point.any():
            scores = sample.block.scores(self.weights(point))
            p = expit(scores) if self.n_scores == 1 else softmax(scores, axis=1)
            slopes = (p * (1 - p)).mean(1) + 1e-4
        else:
            slopes = np.full(len(sample), 0.25)
        shares = self.class_shares  # the metric weighs the classes much as the likelihood does
        shares = shares * (1 + 0.25 * self._metric_weight / shares[-self.n_scores :].mean())
        row_weights = slopes * sample.masses * (shares / sample.class_totals)[sample.labels]

        block, width = sample.block, len(self.scales)
        diagonal = row_weights.sum() * self.mean_squares
        head = width if width <= _LARGEST_HEAD else FIRST_SLOT + len(block.centres)
        if not FIRST_SLOT < head <= _LARGEST_HEAD:
            return Curvature(np.zeros((0, 0)), diagonal)
        quantum = row_weights.sum() / max(_FEWEST_GRAM_ROWS, 8 * head)
        is_thinned = len(sample) > 2 * row_weights.sum() / quantum
        if is_thinned:  # a preconditioner needs few rows: draw them in proportion to their weight
            row_weights = np.diff(row_weights.cumsum() // quantum, prepend=0) * quantum
            rows = np.flatnonzero(row_weights)
            block, row_weights = block.take(rows), row_weights[rows]
        arguments = block.centres, self.scales[:head], row_weights
        matrix = block.total(gram, *arguments, passes=1 + head // 16, size=head * head)
        # A rare category may have been missed, which must not make its weight look free to move.
        first = FIRST_SLOT + len(block.centres)
        matrix.ravel()[first * (head + 1) :: head + 1] += is_thinned * quantum / 4
        return Curvature(matrix, diagonal)


@dataclass
class Curvature:
    head: Floats
    diagonal: Floats

    def estimates(self, penalty: float, count: int = 1) -> list[InverseHessian]:
        """Fresh estimates for the solver, which share one factorisation."""
        floor = 1e-9 * self.diagonal[INTERCEPT_SLOT]
        factor = self.head.copy()
        factor.ravel()[len(factor) + 1 :: len(factor) + 1] += penalty
        cholesky(factor, floor)
        diagonal = self.diagonal + (penalty + floor)
        return [InverseHessian(factor, diagonal) for _ in range(count)]
