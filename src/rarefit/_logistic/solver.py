"""Preconditioned L-BFGS.

SciPy's takes no preconditioner, and its overhead is several times a small table's pass.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from rarefit._kernels.quasi_newton import InverseHessian, dot
from rarefit._types import Floats

Loss: TypeAlias = Callable[[Floats], tuple[float, Floats]]

MOST_STEPS = 500  # ten times what a hard fit takes
# The Wolfe conditions' usual constants for a quasi-Newton method.
_SUFFICIENT_DECREASE, _CURVATURE = 1e-4, 0.9
_MOST_TRIALS = 12  # of a line search: enough to shorten a step until rounding hides its gain


def diagonal_inverse(curvatures: Floats) -> InverseHessian:
    return InverseHessian(np.zeros((0, 0)), curvatures)


def minimize(
    loss: Loss,
    start: Floats,
    inverse: InverseHessian,
    tolerance: float,
    max_steps: int = MOST_STEPS,
) -> tuple[Floats, int]:
    """The minimum, and the steps taken. `inverse` goes on learning, for the next call.

    It stops when the next step promises less than `tolerance`, and takes that step on trust:
    checking it would cost a pass over the data.
    """
    point = start
    value, gradient = loss(point)
    for n_steps in range(1, max_steps + 1):
        descent = inverse.times(gradient)
        slope = dot(descent, gradient)
        if slope < 2 * tolerance:
            return point - descent, n_steps
        found = _line_search(loss, point, value, descent, slope)
        if found is None:  # rounding has hidden what is left to gain
            break
        inverse.learn(found[0] - point, found[2] - gradient)
        point, value, gradient = found
    return point, n_steps


def _line_search(
    loss: Loss, point: Floats, value: float, descent: Floats, slope: float
) -> tuple[Floats, float, Floats] | None:
    """A point along `-descent` that meets the weak Wolfe conditions, or the best one seen."""
    length, too_short, too_long = 1.0, 0.0, np.inf
    best = None
    for _ in range(_MOST_TRIALS):
        trial = point - length * descent
        trial_value, trial_gradient = loss(trial)
        if trial_value <= value - _SUFFICIENT_DECREASE * length * slope:
            best = trial, trial_value, trial_gradient
            if too_long < np.inf or dot(descent, trial_gradient) <= _CURVATURE * slope:
                break
            too_short, length = length, 4 * length
        elif too_short:
            break
        else:
            too_long = length
            excess = trial_value - value + length * slope  # above the tangent: fit a parabola
            length *= max(0.1, 0.5 * length * slope / excess) if excess < np.inf else 0.1
    return best
