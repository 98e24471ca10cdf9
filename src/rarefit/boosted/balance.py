"""How much the linear start and the trees each count, as the held-out rows find best.

Where the log-odds are linear, the trees add mostly noise. Far from that, the start does.
"""

from collections.abc import Sequence

import numpy as np

from rarefit._data.block import Block
from rarefit._data.examples import Examples
from rarefit._logistic import layout, solver
from rarefit._logistic.sums import gain
from rarefit._types import Floats
from rarefit.boosted.members import Member
from rarefit.boosted.problem import Problem

# Of a normal prior that nothing changes: on the intercept, the start's factor and the trees'. The
# last is firmest, since an average has less noise than the members that are judged here; but only
# as far as the trees have gained any likelihood.
_PRECISIONS, _LEAST_PRECISION = np.array([0.1, 2.5, 10]), 0.1
_UNCHANGED = np.array([0, 1.0, 1.0])
_TOLERANCE = 1e-3  # of the log-likelihood, far below any evidence


def rebalance(members: Sequence[Member], problem: Problem, gained: float) -> None:
    """Neither factor is negative, so monotone members stay so."""
    rows = np.concatenate([member.test for member in members])
    if not len(rows):
        return
    parts = np.hstack([member.parts(member.test) for member in members]).T
    block = Block(len(rows), parts, [], [], np.zeros(3), 3, n_threads=1)
    examples = Examples(block, problem.examples.labels[rows], 2, problem.examples.weights[rows])

    precisions = np.append(_PRECISIONS[:2], np.clip(gained, _LEAST_PRECISION, _PRECISIONS[2]))

    def loss(point: Floats) -> tuple[float, Floats]:
        coefficients = layout.lay_out(point[0], np.array([[1, *point[1:]]]))
        value, by_slot = gain(examples, coefficients, None, np.ones(2))
        by_intercept, by_part = layout.take_apart(by_slot)
        gradient = precisions * (point - _UNCHANGED)
        value = float((gradient * (point - _UNCHANGED)).sum()) / 2 - value
        return value, gradient - [by_intercept, *by_part[1:]]

    inverse = solver.diagonal_inverse(precisions + examples.class_totals.min())
    found, _ = solver.minimize(loss, _UNCHANGED.copy(), inverse, _TOLERANCE)
    for member in members:
        member.rescale(found[0], found[1:].clip(0))
