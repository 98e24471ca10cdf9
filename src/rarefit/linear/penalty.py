"""The choice of C, by cross-validation along a path."""

from dataclasses import dataclass

import numpy as np

from rarefit._fitting.folds import Folds
from rarefit._fitting.scored import Scored
from rarefit._fitting.settings import Settings
from rarefit._fitting.thresholds import merit, plausibility
from rarefit._table.examples import Examples
from rarefit._types import Floats
from rarefit.linear.objective import Objective

CANDIDATES = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
USUAL_C = 10.0

# A choice this much less plausible than the best ends the path, where the best lies behind.
_HOPELESS = 1e-3


@dataclass
class Validated:
    C: float
    point: Floats  # near the optimum for that C
    held_out: Scored


def validate(
    objective: Objective, candidates: tuple[float, ...], sample: Examples, folds: Folds,
    settings: Settings,
) -> Validated:  # fmt: skip
    """Fit each fold for each C, from the strongest penalty on, and take the plausible middle.

    Folds start from zero: any better start would have seen their held-out rows.
    """
    settings.expect(len(candidates) * len(folds.folds))
    tests = [sample.block.take(fold.test) for fold in folds.folds]
    scored = Scored.held_out(sample, folds.rows, np.zeros((0, objective.n_scores)))
    n_rare = max(float(scored.effective_rows.min()), 1)
    points = [objective.origin()] * len(tests)
    means, scores, merits = [], [], []
    for C in candidates:
        objective = objective.with_C(C)
        curvature = objective.curvature(folds.folds[0].train, points[0])
        for k, estimate in enumerate(curvature.estimates(objective.penalty, len(tests))):
            points[k] = objective.minimize(folds.folds[k].train, points[k], estimate)[0]
            settings.advance()
        means.append(sum(points) / len(points))
        by_fold = zip(tests, map(objective.weights, points), strict=True)
        scores.append(np.concatenate([test.scores(weights) for test, weights in by_fold]))
        merits.append(merit(scored.rescored(scores[-1]), settings.metric, at_zero=True))
        if plausibility(np.array(merits), n_rare)[-2:].max() < _HOPELESS:
            break

    place = float((plausibility(np.array(merits), n_rare) * np.arange(len(merits))).sum())
    shares = (1 - abs(np.arange(len(merits)) - place)).clip(0)  # of the two neighbours

    def between(items: list[Floats]) -> Floats:
        return sum(share * item for share, item in zip(shares, items, strict=True) if share)  # type: ignore[return-value]

    C = float(np.prod(np.power(candidates[: len(shares)], shares)))
    return Validated(C, between(means), folds.allow_for_units(scored.rescored(between(scores))))  # type: ignore[arg-type]
