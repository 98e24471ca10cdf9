"""The folds' fits along a path of penalties, each starting from the one before."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from rarefit._data.examples import Examples
from rarefit._kernels.quasi_newton import InverseHessian
from rarefit._logistic import layout, solver
from rarefit._logistic.curvature import Curvature
from rarefit._logistic.objective import Objective
from rarefit._logistic.sums import recentred
from rarefit._types import Floats
from rarefit._validation import selection
from rarefit._validation.folds import Folds, Scorer
from rarefit._validation.settings import Settings

_SLACK = 4  # times the tolerance: the folds' errors average out
_ROWS_TO_SHARE = 5  # a coefficient; with fewer, one fold's curvature leaks the others' test rows


def at_C(objective: Objective, C: float) -> Objective:
    """The likelihood and the penalty both steady a fit to the metric, and both fade as C grows.

    The likelihood fades more slowly, as it also keeps a gradient where the sigmoid saturates.
    """
    return replace(objective, C=C, class_shares=objective.class_shares / C ** (1 / 3))


def scorer(sample: Examples, coefficients: Floats) -> Scorer:
    return lambda rows: layout.scores(sample.block, coefficients)[rows]


def follow_path(
    base: Objective, Cs: Sequence[float], folds: Folds, settings: Settings
) -> tuple[float, Floats, list[Scorer]]:
    """The best C, which may lie between two of `Cs`, a point near its optimum, and its folds.

    The folds start from zero, since any better start would have seen their held-out rows.
    """
    steps = [np.tile(base.origin(), (len(folds), 1))]  # [step][fold, slot]
    folds.trains = list(map(recentred, folds.trains))

    def scorers(points: Floats) -> list[Scorer]:
        return list(map(scorer, folds.trains, map(base.coefficients, points)))

    def merit(C: float) -> float:
        objective, starts = at_C(base, C), steps[-1]
        steps.append(fit_folds(objective, folds, starts, _inverses(objective, folds, starts)))
        if len(Cs) == 1:
            return 0
        held_out = folds.held_out(folds.predict(scorers(steps[-1])))
        return selection.merit_by_metric(held_out, settings.metric)

    before, part = divmod(selection.choose(map(merit, Cs)), 1)
    first, second = int(before), min(int(before) + 1, len(steps) - 2)
    points = (1 - part) * steps[first + 1] + part * steps[second + 1]
    return Cs[first] ** (1 - part) * Cs[second] ** part, points.mean(0), scorers(points)


def fit_folds(
    objective: Objective, folds: Folds, starts: Iterable[Floats], inverses: list[InverseHessian]
) -> Floats:
    """[fold, slot]: each fold's optimum."""

    def fit(train: Examples, start: Floats, inverse: InverseHessian) -> Floats:
        tolerance = _SLACK * objective.tolerance
        return solver.minimize(objective.loss(train), start, inverse, tolerance)[0]

    return np.array(folds.fit(fit, starts, inverses))


def _inverses(objective: Objective, folds: Folds, starts: Floats) -> list[InverseHessian]:
    """One fold's curvature serves all, if it tells nothing of the rows that the others hold out.

    That takes many rows, and no feature that only a few of them have.
    """
    block = folds.trains[0].block
    if block.n_features == len(block.centres) <= block.n_rows / _ROWS_TO_SHARE:
        curvature = Curvature.at(starts[0], objective, folds.trains[0])
        return curvature.inverses(objective.penalty, len(folds))
    pairs = zip(starts, folds.trains, strict=True)
    return [
        Curvature.at(start, objective, train).inverses(objective.penalty)[0]
        for start, train in pairs
    ]
