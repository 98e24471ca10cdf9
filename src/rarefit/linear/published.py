"""The solver as Guo et al. give it."""

from dataclasses import replace

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._logistic.objective import Objective
from rarefit._types import Floats
from rarefit._validation.folds import Folds
from rarefit._validation.sampling import draw_all
from rarefit._validation.settings import Settings
from rarefit.linear.model import LinearModel
from rarefit.linear.path import scorer

_START_SPREAD = 0.01  # our reading of the paper's random start
_SMALLEST_CHANGE = 0.001  # the paper's stopping rule
_WIDEST = 5000  # BFGS keeps a full matrix


def train_published(data: TrainingData, settings: Settings) -> tuple[LinearModel, Scores | None]:
    """The paper has no folds. Where the user asks for them, they only judge the model."""
    if len(data.features) > _WIDEST:
        raise ValueError(
            f"The published solver takes at most {_WIDEST} columns and categories, not "
            f"{len(data.features)}. Use MetricLogisticRegression with its default algorithm."
        )
    balanced = Objective.balanced(data)
    objective = replace(balanced, class_shares=np.zeros(2), metric=settings.metric, C=np.inf)
    coefficients, n_iter = _fit(objective, data, settings)
    model = LinearModel.on(data, coefficients, np.inf, n_iter)
    if settings.cv is None and not data.has_groups:
        return model, None
    folds = Folds(data, sample := draw_all(data), settings)
    scorers = folds.fit(lambda train: scorer(sample, _fit(objective, train, settings)[0]))
    return model, folds.judge(scorers, scorer(sample, model.coefficients)(folds.shared))


def _fit(
    objective: Objective, data: Examples | TrainingData, settings: Settings
) -> tuple[Floats, int]:
    """BFGS from a random start and H = I, with no penalty, until the objective stalls."""
    loss = objective.loss(data)
    start = settings.rng.normal(0, _START_SPREAD, len(objective.scales))
    values = [loss(start)[0]]

    def stop_if_stalled(intermediate_result: OptimizeResult) -> None:
        settings.expect(1)
        settings.advance()
        values.append(intermediate_result.fun)
        if abs(values[-1] - values[-2]) <= _SMALLEST_CHANGE:
            raise StopIteration

    result = minimize(loss, start, jac=True, method="BFGS", callback=stop_if_stalled)
    return objective.coefficients(result.x), int(result.nit)
