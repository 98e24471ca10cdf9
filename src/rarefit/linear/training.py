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
from rarefit.linear.pilot import Pilot
from rarefit.linear.validation import Validated, validate
from rarefit.metrics import Metric

_LIKELIHOOD = 0.1  # its weight beside the metric; it keeps far-off rows from going numb
_USUAL_C = 10.0
# With this many rare rows a weight, C hardly matters and a model does not overfit.
_PLENTY = 25
# With fewer than this, a model's own scores are too sure of themselves to calibrate by.
_SCARCE = 0.5
_SAMPLE_ROWS = 8000


def train(data: TrainingData, C: float | None, settings: Settings) -> tuple[LinearModel, Decision]:
    """The calibrated model and its threshold. `C` is None if it is to be chosen."""
    settings.expect(2)
    pilot = Pilot(data, settings.seed)
    objective, point = _aim(pilot, settings.metric)
    sample = pilot.draw(*_sample_sizes(data))
    settings.advance()
    objective = objective.with_C(C or _USUAL_C)
    validated = _validate(data, objective, C is None, sample, settings)
    if validated is not None:
        objective, point = validated.objective, validated.point

    [estimate] = objective.curvature(sample, point).estimates(objective.penalty)
    point, n_iter = objective.minimize(sample, point, estimate, slack=8 if validated else 1)
    settings.advance()
    if len(sample) < data.n_weighted_rows:
        point, n_passes = objective.minimize(data, point, estimate, slack=100)
        n_iter += n_passes

    model = LinearModel(objective.weights(point), objective.C, n_iter)

    def own_scores() -> Scored:
        return Scored.in_sample(sample, sample.block.scores(model.weights))

    held_out = None if validated is None else validated.held_out
    decision = decide(
        held_out, own_scores, settings.metric, data.class_totals, keep_zero=held_out is None
    )
    return model.calibrated(decision.calibration), decision


def _sample_sizes(data: TrainingData) -> tuple[float, float]:
    """Common rows beyond six for each rare one add little, unless the table is wide."""
    enough = _PLENTY * data.schema.width
    common = np.clip(6 * data.class_rows.min(), _SAMPLE_ROWS / 2, 2 * _SAMPLE_ROWS)
    return max(_SAMPLE_ROWS, enough), max(common, 2 * enough)


def _aim(pilot: Pilot, metric: Metric) -> tuple[Objective, Floats]:
    """The objective, whose likelihood cuts the classes where the metric does, and a start."""
    scored = Scored.in_sample(pilot.sample, pilot.sample.block.scores(pilot.weights))
    cuts, pulls = operating_point(scored, metric)
    start, balanced = pilot.point.copy(), pilot.objective
    start[INTERCEPT_SLOT :: len(balanced.scales)] -= cuts
    # A cut far out in the positives' tail must not cost the fit to all other rows.
    totals = scored.class_totals
    pulls = pulls.clip(max=2 * totals.max() / totals.min())
    shares = _LIKELIHOOD * balanced.class_shares * pulls
    # Training on a metric sharpens the scores about threefold.
    return replace(balanced, metric=metric, class_shares=shares), 3 * start


def _validate(
    data: TrainingData, objective: Objective, is_auto: bool, sample: Examples, settings: Settings
) -> Validated | None:
    """Cross-validate, unless there is nothing to choose and the model's own scores will do."""
    rows_per_weight = objective.n_rare / int(np.count_nonzero(objective.scales))
    has_structure = data.has_groups or settings.cv is not None
    is_choice = is_auto and (rows_per_weight < _PLENTY or has_structure)
    if not (is_choice or has_structure or rows_per_weight < _SCARCE or settings.wants_all_folds):
        return None
    folds = make_folds(data, sample, settings, usual=5 if is_choice else 3)
    return validate(objective, sample, folds, settings, tune=is_choice) if folds.folds else None
