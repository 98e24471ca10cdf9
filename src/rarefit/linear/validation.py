"""The choice of C, and of the likelihood's weight, by cross-validation along a path."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from rarefit._fitting.folds import Folds
from rarefit._fitting.scored import Scored
from rarefit._fitting.settings import Settings
from rarefit._fitting.thresholds import merit, plausibility, plausible_place
from rarefit._table.examples import Examples
from rarefit._types import Floats
from rarefit.linear.objective import Objective

_CS = (0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0)
# The likelihood uses every row, and is the better guide where the model is nearly right.
# The metric alone is the better one where it is not.
_LIKELIHOOD_FACTORS = (4.0, 1.0, 0.25)
# Two choices in a row that are this implausible end a path.
_HOPELESS = 1e-3


@dataclass
class Validated:
    objective: Objective
    point: Floats  # near its optimum
    held_out: Scored


def validate(
    objective: Objective, sample: Examples, folds: Folds, settings: Settings, *, tune: bool
) -> Validated:
    """Fit the folds. They start from zero: any better start would have seen their held-out rows."""
    path = _Path(objective, sample, folds, settings)
    if tune:
        objective = objective.with_C(path.follow(objective.with_C, _CS))
        objective = objective.with_likelihood(
            path.follow(objective.with_likelihood, _LIKELIHOOD_FACTORS)
        )
    else:
        path.follow(objective.with_C, [objective.C])
    return Validated(objective, path.points.mean(0), folds.allow_for_units(path.held_out))


class _Path:
    """Each fold's point, and the held-out scores that they give."""

    def __init__(
        self, objective: Objective, sample: Examples, folds: Folds, settings: Settings
    ) -> None:
        self._trains, self._settings = [fold.train for fold in folds.folds], settings
        self._tests = [sample.block.take(fold.test) for fold in folds.folds]
        self.points = np.tile(objective.origin(), (len(self._tests), 1))
        self.held_out = Scored.held_out(sample, folds.rows, np.zeros((0, objective.n_scores)))

    def follow(self, objective_at: Callable[[float], Objective], values: Sequence[float]) -> float:
        """Try the values in turn, and settle at their plausible middle."""
        self._settings.expect(len(values) * len(self._tests))
        n_rare = float(self.held_out.effective_rows.min())
        points, scores, merits = [self.points], [], []
        for value in values:
            objective = objective_at(value)
            points.append(self._fit(objective, points[-1]))
            by_fold = zip(self._tests, map(objective.weights, points[-1]), strict=True)
            scores.append(np.concatenate([test.scores(weights) for test, weights in by_fold]))
            merits.append(merit(self.held_out.rescored(scores[-1]), self._settings.metric))
            odds = plausibility(np.array(merits), n_rare)
            if odds[-2:].max() < _HOPELESS:
                break
        place = plausible_place(odds)
        self.points = _interpolate(points[1:], place)
        self.held_out = self.held_out.rescored(_interpolate(scores, place))
        return float(np.exp(np.interp(place, range(len(values)), np.log(values))))

    def _fit(self, objective: Objective, starts: Floats) -> Floats:
        curvature = objective.curvature(self._trains[0], starts[0])
        estimates = curvature.estimates(objective.penalty, len(starts))
        points = []
        for train, start, estimate in zip(self._trains, starts, estimates, strict=True):
            points.append(objective.minimize(train, start, estimate, slack=4)[0])
            self._settings.advance()
        return np.array(points)


def _interpolate(items: list[Floats], place: float) -> Floats:
    """What lies at a fractional place in a list."""
    before, part = min(int(place), len(items) - 1), place % 1
    return (1 - part) * items[before] + part * items[min(before + 1, len(items) - 1)]
