"""How the default linear model is trained.

1. A balanced logistic regression on a small sample finds the metric's operating point.
2. On a sample that is rich near that point, folds choose C, and the model is fitted.
3. If the sample was not all of the rows, a few passes over them finish the fit.
"""

from dataclasses import replace

import numpy as np

from rarefit._fitting.decision import Decision, decide
from rarefit._fitting.folds import make_folds
from rarefit._fitting.scored import Scored
from rarefit._fitting.settings import Settings
from rarefit._fitting.thresholds import operating_point
from rarefit._kernels.rows import INTERCEPT_SLOT
from rarefit._table.examples import Examples
from rarefit._table.training import TrainingData
from rarefit._types import Floats
from rarefit.linear.model import LinearModel
from rarefit.linear.objective import Objective
from rarefit.linear.penalty import CANDIDATES, USUAL_C, Validated, validate
from rarefit.linear.pilot import Pilot
from rarefit.metrics import Metric

# The weight of the log-likelihood beside the metric. It keeps far-off rows from going numb.
_LIKELIHOOD = 0.025
# With this many rare rows a weight, C hardly matters and a model does not overfit.
_PLENTY = 25
_SAMPLE_ROWS = 8000


def train(data: TrainingData, C: float | None, settings: Settings) -> tuple[LinearModel, Decision]:
    """The calibrated model and its threshold. `C` is None if it is to be chosen."""
    settings.expect(2)
    pilot = Pilot(data, settings.seed)
    objective, point = _aim(pilot, settings.metric)
    sample = pilot.draw(max(_SAMPLE_ROWS, _PLENTY * data.schema.width))
    settings.advance()
    validated = _validate(data, objective, C, sample, settings)
    if validated is not None:
        C, point = validated.C, validated.point
    objective = objective.with_C(C or USUAL_C)

    [estimate] = objective.curvature(sample, point).estimates(objective.penalty)
    point, n_iter = objective.minimize(sample, point, estimate)
    settings.advance()
    if len(sample) < data.n_weighted_rows:
        point, n_passes = objective.minimize(data, point, estimate, slack=20)
        n_iter += n_passes

    model = LinearModel(objective.weights(point), objective.C, n_iter)

    def own_scores() -> Scored:
        return Scored.in_sample(sample, sample.block.scores(model.weights))

    held_out = None if validated is None else validated.held_out
    decision = decide(
        held_out, own_scores, settings.metric, data.class_totals, keep_zero=held_out is None
    )
    return model.calibrated(decision.calibration), decision


def _aim(pilot: Pilot, metric: Metric) -> tuple[Objective, Floats]:
    """The objective, whose likelihood cuts the classes where the metric does, and a start."""
    scored = Scored.in_sample(pilot.sample, pilot.sample.block.scores(pilot.weights))
    cuts, pulls = operating_point(scored, metric)
    start, balanced = pilot.point.copy(), pilot.objective
    start[INTERCEPT_SLOT :: len(balanced.scales)] -= cuts
    shares = _LIKELIHOOD * balanced.class_shares * pulls
    # Training on a metric sharpens the scores about threefold.
    return replace(balanced, metric=metric, class_shares=shares), 3 * start


def _validate(
    data: TrainingData, objective: Objective, C: float | None, sample: Examples, settings: Settings
) -> Validated | None:
    """Cross-validate, unless there is nothing to choose and the model's own scores will do."""
    rows_per_weight = objective.n_rare / np.count_nonzero(objective.scales)
    has_structure = data.has_groups or settings.cv is not None
    is_choice = C is None and (rows_per_weight < _PLENTY or has_structure)
    if not (is_choice or has_structure or rows_per_weight < 1 or settings.wants_all_folds):
        return None
    folds = make_folds(data, sample, settings)
    candidates = CANDIDATES if is_choice else (C or USUAL_C,)
    return validate(objective, candidates, sample, folds, settings) if folds.folds else None
