"""The choice of C, by cross-validation along a path."""

from dataclasses import dataclass

import numpy as np

from rarefit._fitting.folds import Folds
from rarefit._fitting.scored import Scored
from rarefit._fitting.settings import Settings
from rarefit._fitting.thresholds import interpolate, merit, plausibility, plausible_place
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
        means.append(np.mean(points, axis=0))
        by_fold = zip(tests, map(objective.weights, points), strict=True)
        scores.append(np.concatenate([test.scores(weights) for test, weights in by_fold]))
        merits.append(merit(scored.rescored(scores[-1]), settings.metric, at_zero=True))
        if plausibility(np.array(merits), n_rare)[-2:].max() < _HOPELESS:
            break

    place = plausible_place(plausibility(np.array(merits), n_rare))
    C = float(np.exp(np.interp(place, range(len(candidates)), np.log(candidates))))
    held_out = folds.allow_for_units(scored.rescored(interpolate(scores, place)))
    return Validated(
        C if len(candidates) > 1 else candidates[0], interpolate(means, place), held_out
    )
