"""The solver as Guo et al. give it."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from rarefit._fitting.settings import Settings
from rarefit._table.training import TrainingData
from rarefit.linear.model import LinearModel
from rarefit.linear.objective import Objective

_START_SPREAD = 0.01
_SMALLEST_CHANGE = 0.001
_WIDEST = 5000  # BFGS keeps a full matrix


def train_published(data: TrainingData, settings: Settings) -> LinearModel:
    """BFGS from a random start and H = I, with no penalty, until the objective stalls."""
    if data.schema.width > _WIDEST:
        raise ValueError(
            f"The published solver takes at most {_WIDEST} columns and categories, not "
            f"{data.schema.width}. Use MetricLogisticRegression with its default algorithm."
        )
    spread = data.spread
    objective = Objective(
        spread.scales, spread.mean_squares, 1, np.zeros(2), settings.metric, np.inf
    )
    loss = objective.loss(data)
    start = settings.rng.normal(0, _START_SPREAD, len(spread.scales))
    values = [loss(start)[0]]

    def stop_if_stalled(intermediate_result: OptimizeResult) -> None:
        settings.expect(1)
        settings.advance()
        values.append(intermediate_result.fun)
        if abs(values[-1] - values[-2]) <= _SMALLEST_CHANGE:
            raise StopIteration

    result = minimize(loss, start, jac=True, method="BFGS", callback=stop_if_stalled)
    return LinearModel(objective.weights(result.x), np.inf, int(result.nit))
