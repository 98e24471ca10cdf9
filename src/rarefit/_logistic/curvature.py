"""A positive stand-in for an objective's Hessian, which preconditions the solver."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, softmax

from rarefit._data.examples import Examples
from rarefit._kernels.gram import gram
from rarefit._kernels.quasi_newton import InverseHessian, cholesky
from rarefit._kernels.view import FIRST_SLOT, INTERCEPT_SLOT
from rarefit._logistic import layout, solver
from rarefit._logistic.objective import Objective
from rarefit._types import Floats

_LARGEST_HEAD = 512  # slots with a full matrix; beyond that it costs more than the steps it saves
# A Gram matrix of this many rows a slot has a condition number of about 4 against the true one.
_ROWS_PER_SLOT = 8
_FEWEST_ROWS = 2000  # fewer would save no time
_LEAST_SLOPE = 1e-4  # of the sigmoid, so that separable classes still give a positive matrix
_ROUGH = 30  # times the tolerance, for a fit that only guides another


@dataclass
class Curvature:
    """Without the penalty: a full matrix over the leading slots, and a diagonal over all."""

    head: Floats
    diagonal: Floats

    @classmethod
    def at(cls, point: Floats, objective: Objective, sample: Examples) -> Self:
        block, weights = sample.block, _row_weights(point, objective, sample)
        n_slots, n_dense = len(objective.scales), FIRST_SLOT + len(block.centres)
        diagonal = weights.sum() * objective.mean_squares
        head = n_slots if n_slots <= _LARGEST_HEAD else n_dense
        if not FIRST_SLOT < head <= _LARGEST_HEAD:
            return cls(np.zeros((0, 0)), diagonal)
        n_wanted = max(_FEWEST_ROWS, _ROWS_PER_SLOT * head)
        is_thinned, quantum = len(sample) > 2 * n_wanted, weights.sum() / n_wanted
        if is_thinned:  # systematic sampling, in proportion to the weights
            weights = np.diff(weights.cumsum() // quantum, prepend=0) * quantum
            rows = np.flatnonzero(weights)
            block, weights = block.take(rows), weights[rows]
        arguments = block.centres, objective.scales[:head], weights
        matrix = block.total(gram, *arguments, passes=1 + head // 16, size=head * head)
        # A rare category may have been missed, which must not make it look free to move.
        matrix.ravel()[n_dense * (head + 1) :: head + 1] += is_thinned * quantum / 4
        return cls(matrix, diagonal)

    def inverses(self, penalty: float, count: int = 1) -> list[InverseHessian]:
        """A fresh one for each solve. They share one factorisation."""
        floor = 1e-9 * self.diagonal[INTERCEPT_SLOT]
        factor = self.head.copy()
        factor.ravel()[len(factor) + 1 :: len(factor) + 1] += penalty
        cholesky(factor, floor)
        diagonal = self.diagonal + (penalty + floor)
        return [InverseHessian(factor, diagonal) for _ in range(count)]


def rough_fit(objective: Objective, sample: Examples) -> Floats:
    """The optimum from zero, to a precision that will do for a guide."""
    origin = objective.origin()
    [inverse] = Curvature.at(origin, objective, sample).inverses(objective.penalty)
    return solver.minimize(objective.loss(sample), origin, inverse, _ROUGH * objective.tolerance)[0]


def _row_weights(point: Floats, objective: Objective, sample: Examples) -> Floats:
    """Each row's part in the Hessian."""
    slopes: Floats | float = 0.25
    if point.any():
        scores = layout.scores(sample.block, objective.coefficients(point))
        p = expit(scores) if objective.n_scores == 1 else softmax(scores, axis=1)
        slopes = (p * (1 - p)).mean(1) + _LEAST_SLOPE
    # The metric weighs the classes much as the likelihood does, with a quarter of its curvature.
    shares = objective.class_shares
    shares = shares * (1 + objective.metric_weight / (4 * shares[-objective.n_scores :].mean()))
    return slopes * sample.weights * (shares / sample.class_totals)[sample.labels]
