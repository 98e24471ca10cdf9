"""The threshold that keeps to a constraint on new rows."""

import numpy as np

from rarefit._fitting.curve import Curve
from rarefit._fitting.scored import Scored
from rarefit._types import Floats
from rarefit.metrics import Constraint, InfeasibleConstraintError
from rarefit.metrics._base import ratio

_MANY = 1000


def constrained_threshold(held_out: Scored, in_sample: Scored, constraint: Constraint) -> Floats:
    """The best threshold whose confidence bound keeps to the limit."""
    curve = Curve(held_out)
    distinct = np.unique(np.concatenate([held_out.scores, in_sample.scores]))
    # Scores that differ by rounding alone are ties: another layout may swap them.
    is_gap = np.diff(distinct) > 1e-5 * (1 + abs(distinct[1:]))
    thresholds = np.append(distinct[0] - 1, ((distinct[1:] + distinct[:-1]) / 2)[is_gap])
    counts, own = curve.counts(thresholds), Curve(in_sample).counts(thresholds)

    sign = constraint.sign
    rates = _bound(*constraint.split(counts), *constraint.split(curve.variances(thresholds)), sign)
    assured = sign * rates
    # The final model's own scores must keep to the limit too, if it ties rows that the folds
    # may have split, or if they are too many to be much flattered.
    if _has_ties(in_sample) or in_sample.effective_rows.min() > _MANY:
        assured = np.minimum(assured, sign * constraint.rate(own))
    assured[(counts.tp + counts.fp <= 0) | (own.tp + own.fp <= 0)] = -np.inf
    reach = float(assured.max())
    if reach < sign * constraint.limit and constraint.on_infeasible == "raise":
        raise InfeasibleConstraintError(
            f"{constraint.rate_name.capitalize()} {constraint.limit:g} is out of reach: allowing "
            f"for the noise in held-out scores, the best is {sign * reach:.3g}. Relax the limit, "
            'add data, or pass on_infeasible="closest".',
            sign * reach,
        )
    goals = np.where(assured >= min(sign * constraint.limit, reach), constraint.goal(counts), -1)
    best = np.flatnonzero(goals >= goals.max() - 1e-12)
    return thresholds[best[[len(best) // 2]]]


def _has_ties(scored: Scored) -> bool:
    """Whether one score is shared by enough of a class to move a rate."""
    for label in (0, 1):
        counts = np.unique(scored.scores[scored.labels == label], return_counts=True)[1]
        if counts.max() > max(2, counts.sum() / 200):
            return True
    return False


def _bound(
    part: Floats, rest: Floats, part_variance: Floats, rest_variance: Floats, sign: int
) -> Floats:
    """Wilson's bound on ``part / (part + rest)``: from below if `sign` is 1, else from above.

    Its margin costs much where events are few, and is half a standard error there. It grows to
    three at 400 events. Where the total varies with the threshold, as with precision, each
    threshold is a fresh chance to be lucky, so the margin starts wider.
    """
    total = part + rest
    rate = ratio(part, total)
    variance = ratio((1 - rate) ** 2 * part_variance + rate**2 * rest_variance, total**2)
    n = np.where(
        variance > 1e-18,
        ratio(rate * (1 - rate), variance),
        ratio(total**2, part_variance + rest_variance),
    ).clip(1e-9)
    least = 1.2 if np.ptp(total) > 1e-6 * total.max() else 0.5
    z = (0.15 * np.sqrt(n * np.minimum(rate, 1 - rate).clip(0))).clip(least, 3)
    half_width = z * np.sqrt((rate * (1 - rate)).clip(0) / n + (z / (2 * n)) ** 2)
    return (rate + z**2 / (2 * n) - sign * half_width) / (1 + z**2 / n)
