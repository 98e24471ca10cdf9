"""How the default linear model is trained.

1. A balanced logistic regression on a small sample finds the metric's operating point.
2. On a sample that is rich near that point, folds choose C, and the model is fitted.
3. If the sample was not all of the rows, a few passes over them finish the fit.
"""

from dataclasses import replace

import numpy as np

from rarefit._fitting import sampling
from rarefit._fitting.decision import Decision, decide
from rarefit._fitting.folds import ENOUGH_HELD_OUT, make_folds
from rarefit._fitting.scored import Scored
from rarefit._fitting.settings import Settings
from rarefit._fitting.thresholds import best_thresholds
from rarefit._kernels.rows import INTERCEPT_SLOT
from rarefit._table.examples import Examples
from rarefit._table.training import TrainingData
from rarefit._types import Floats
from rarefit.linear.model import LinearModel
from rarefit.linear.objective import Objective
from rarefit.linear.penalty import CANDIDATES, USUAL_C, Validated, validate
from rarefit.metrics import Metric

# The weight of the log-likelihood beside the metric. It keeps far-off rows from going numb.
_LIKELIHOOD = 0.025
# With this many rare rows a weight, C hardly matters and a model does not overfit.
_PLENTY = 25
_PILOT_ROWS = 1500  # of each class
_SAMPLE_ROWS = 8000  # of each class
_SAMPLE_CELLS = 2**28


def train(data: TrainingData, C: float | None, settings: Settings) -> tuple[LinearModel, Decision]:
    """The calibrated model and its threshold. `C` is None if it is to be chosen."""
    settings.expect(2)
    objective, point, sample = _prepare(data, settings)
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
    in_sample = Scored.in_sample(sample, sample.block.scores(model.weights))
    held_out = None if validated is None else validated.held_out
    decision = decide(
        held_out, in_sample, settings.metric, data.class_totals, keep_zero=held_out is None
    )
    return model.calibrated(decision.calibration), decision


def _prepare(data: TrainingData, settings: Settings) -> tuple[Objective, Floats, Examples]:
    """The objective, a point to start from, and the sample to train on."""
    balanced = Objective.balanced(data)
    width = data.schema.width
    pilot_sizes = np.full(data.n_classes, min(max(_PILOT_ROWS, 4 * width), _SAMPLE_ROWS))
    pilot = sampling.draw_by_class(data, pilot_sizes, settings.seed)
    # The penalty is that of the rows at hand.
    rough = replace(balanced, n_rare=min(balanced.n_rare, pilot_sizes[0]))
    [estimate] = rough.curvature(pilot, rough.origin()).estimates(rough.penalty)
    point = rough.minimize(pilot, rough.origin(), estimate, slack=30)[0]
    weights = rough.weights(point)

    sizes = np.full(data.n_classes, max(_SAMPLE_ROWS, _PLENTY * width), float)
    sizes[data.class_rows.argmax()] *= 2
    sizes *= min(
        1, _SAMPLE_CELLS / (np.minimum(sizes, data.class_rows).sum() * pilot.block.row_work)
    )
    if len(pilot) == data.n_weighted_rows:
        sample = pilot
    elif data.n_classes == 2:
        sample = sampling.draw_by_score(data, sizes, settings.seed, pilot, weights)
    else:
        sample = sampling.draw_by_class(data, sizes, settings.seed)
    objective, start = _aim(
        balanced, point, Scored.in_sample(pilot, pilot.block.scores(weights)), settings.metric
    )
    return objective, start, sample


def _aim(
    balanced: Objective, point: Floats, scored: Scored, metric: Metric
) -> tuple[Objective, Floats]:
    """The metric's objective, with the likelihood weighted to cut the classes where it does."""
    cuts = best_thresholds(scored, metric, np.zeros(balanced.n_scores))
    start = point.copy()
    start[INTERCEPT_SLOT :: len(balanced.scales)] -= cuts
    pulls = np.exp((np.append(cuts, 0) if len(cuts) == 1 else cuts.max() - cuts).clip(-12, 12))
    shares = _LIKELIHOOD * balanced.class_shares * pulls / pulls.min()
    # Training on a metric sharpens the scores about threefold.
    return replace(balanced, metric=metric, class_shares=shares), 3 * start


def _validate(
    data: TrainingData, objective: Objective, C: float | None, sample: Examples, settings: Settings
) -> Validated | None:
    """Cross-validate, unless there is nothing to choose and the model's own scores will do."""
    rows_per_weight = objective.n_rare / np.count_nonzero(objective.scales)
    is_choice = C is None and rows_per_weight < _PLENTY
    if not (is_choice or rows_per_weight < 1 or settings.wants_all_folds or data.has_groups):
        return None
    # Where rare rows abound, one small fold is evidence enough.
    n_folds = 5 if settings.wants_all_folds else np.clip(objective.n_rare // ENOUGH_HELD_OUT, 5, 20)
    folds = make_folds(data, sample, settings.cv, int(n_folds), settings.rng)
    if not folds.folds:
        return None
    if not settings.wants_all_folds:
        folds = folds.first(ENOUGH_HELD_OUT)
    is_choice |= C is None and (data.has_groups or settings.cv is not None)
    return validate(
        objective, CANDIDATES if is_choice else (C or USUAL_C,), sample, folds, settings
    )
