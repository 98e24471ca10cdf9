"""The threshold that keeps to a constraint on new rows."""

import numpy as np

from rarefit._decision.curve import Curve
from rarefit._types import Floats
from rarefit.metrics import Constraint, InfeasibleConstraintError
from rarefit.metrics._base import ratio

# The margin is a tenth of the limited count, but within a range of standard errors. The fewest
# keep a limit four times in five, and more than the most would add nothing.
_MARGIN = 0.1
_FEWEST_ERRORS, _MOST_ERRORS = 1.25, 2.5
# Precision need not rise with the threshold, so each one is a fresh chance of a lucky count.
_FEWEST_ERRORS_IN_A_SEARCH = 1.5


def limited_cut(curve: Curve, constraint: Constraint) -> Floats:
    """The log-odds with the best goal, among those whose confidence bound keeps to the limit."""
    sign, name = constraint.sign, f"{constraint.rate_name.capitalize()} {constraint.limit:g}"
    counts = curve.counts(curve.weights, curve.labels)
    variances = curve.counts(curve.variances, curve.labels)
    assured = sign * _bound(*constraint.split(counts), *constraint.split(variances), sign)
    assured[0] = -np.inf  # never to alert keeps to any ceiling, but is no answer
    reach = float(assured.max())
    if constraint.on_infeasible == "raise":
        if not curve.is_held_out:
            raise InfeasibleConstraintError(
                f"{name} cannot be checked, because no rows could be held out: that takes two "
                "rows of each class that are neither copies nor in one group, and cv=5 if C is "
                'fixed. Or call recalibrated, or pass on_infeasible="closest" to set the threshold '
                "on the training rows.",
                float(sign < 0),
            )
        if reach < sign * constraint.limit:
            raise InfeasibleConstraintError(
                f"{name} is out of reach: allowing for the noise in held-out scores, the best is "
                f'{sign * reach:.3g}. Relax the limit, add data, or pass on_infeasible="closest".',
                sign * reach,
            )
    goals = np.where(assured >= min(sign * constraint.limit, reach), constraint.goal(counts), -1)
    best = np.flatnonzero(goals >= goals.max() - 1e-12)
    return np.array([curve.cut(best[len(best) // 2])])


def _bound(
    part: Floats, rest: Floats, part_variance: Floats, rest_variance: Floats, sign: int
) -> Floats:
    """Wilson's bound on ``part / (part + rest)``: from below if `sign` is 1, else from above."""
    total = part + rest
    rate = ratio(part, total)
    spread = (rate * (1 - rate)).clip(0)
    variance = ratio((1 - rate) ** 2 * part_variance + rate**2 * rest_variance, total**2)
    kish = ratio(total**2, part_variance + rest_variance)  # for a rate of 0 or 1
    n = np.where(variance > 1e-18, ratio(spread, variance), kish).clip(1e-9)
    is_search = np.ptp(total) > 1e-6 * total.max()
    fewest = _FEWEST_ERRORS_IN_A_SEARCH if is_search else _FEWEST_ERRORS
    z = (_MARGIN * np.sqrt(n * np.minimum(rate, 1 - rate).clip(0))).clip(fewest, _MOST_ERRORS)
    half_width = z * np.sqrt(spread / n + (z / (2 * n)) ** 2)
    return (rate + z**2 / (2 * n) - sign * half_width) / (1 + z**2 / n)
