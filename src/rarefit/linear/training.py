"""How the default linear model is trained.

1. A balanced logistic regression on a small sample shows how the metric weighs the classes.
2. On a sample that is rich in high-scoring negatives, folds choose C, and the model is fitted.
3. If the sample was not all of the rows, a few passes over them finish the fit.
"""

from dataclasses import replace

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._kernels.view import INTERCEPT_SLOT
from rarefit._logistic import layout, solver
from rarefit._logistic.curvature import Curvature
from rarefit._logistic.objective import Objective
from rarefit._types import Floats
from rarefit._validation import selection
from rarefit._validation.folds import Folds
from rarefit._validation.pilot import Pilot
from rarefit._validation.settings import Settings
from rarefit._warnings import warn
from rarefit.linear.model import LinearModel
from rarefit.linear.path import at_C, fit_folds, follow_path, scorer

_LIKELIHOOD = 0.07  # its weight beside the metric at C = 1; see `path.at_C`
_SHARPENING = 3  # a fit on a metric has about this many times a logistic regression's scores
_CS = 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0  # from near the class means to near separation
# With this many rare rows a coefficient, a model does not overfit, and any C in that range will do.
_PLENTY, _USUAL_C = 25, 10.0
# With fewer than this, the classes are separable, so a model's own scores calibrate nothing.
_SCARCE = 0.5
_SAMPLE_ROWS = 8000  # rare ones, which pin a rate down to half a percentage point
_COMMON_PER_RARE = 6  # more add under a tenth to the precision of a coefficient
# Times the tolerance, so a tenth of the sampling error. The last step gains most of that too.
_FULL_PASS_SLACK = 500


def train(data: TrainingData, C: float | None, settings: Settings) -> tuple[LinearModel, Scores]:
    """`C` is None if it is to be chosen."""
    settings.expect(2)
    pilot = Pilot(data, settings.seed)
    base, point = _base_objective(pilot, settings)
    sample = pilot.draw(*_sample_sizes(data))
    settings.advance()

    rows_each = base.n_rare / int(np.count_nonzero(base.scales))
    has_structure = data.has_groups or settings.cv is not None
    is_plenty = rows_each >= _PLENTY and not has_structure
    folds, scorers = None, None
    if C is None or has_structure or rows_each < _SCARCE or settings.needs_all_folds:
        folds = Folds(data, sample, settings)
    if folds and not is_plenty:
        C, point, scorers = follow_path(base, _CS if C is None else [C], folds, settings)

    objective = at_C(base, C or _USUAL_C)
    [inverse] = Curvature.at(point, objective, sample).inverses(objective.penalty)
    point, n_iter = solver.minimize(objective.loss(sample), point, inverse, objective.tolerance)
    settings.advance()
    on_sample = point
    if len(sample) < data.n_weighted_rows:
        tolerance = _FULL_PASS_SLACK * objective.tolerance
        point, n_passes = solver.minimize(objective.loss(data), point, inverse, tolerance)
        n_iter += n_passes
    if folds and is_plenty:  # with nothing to memorise, a step or two undoes the held-out rows
        points = fit_folds(objective, folds, [on_sample] * len(folds), [inverse] * len(folds))
        scorers = [scorer(sample, objective.coefficients(each)) for each in points]
    if n_iter >= solver.MOST_STEPS:
        warn(
            f"The fit for {settings.metric!r} did not converge in {n_iter} steps. Try a lower C.",
            ConvergenceWarning,
        )
    model = LinearModel.on(data, objective.coefficients(point), objective.C, n_iter)
    if folds and scorers:
        return model, folds.judge(scorers, scorer(sample, model.coefficients)(folds.shared))
    return model, Scores.in_sample(sample, layout.scores(sample.block, model.coefficients))


def _sample_sizes(data: TrainingData) -> tuple[float, float]:
    """Of the rare classes and the common one; a wide table needs more."""
    enough = _PLENTY * len(data.features)
    common = np.clip(_COMMON_PER_RARE * data.class_rows.min(), _SAMPLE_ROWS / 2, 2 * _SAMPLE_ROWS)
    return max(_SAMPLE_ROWS, enough), max(common, 2 * enough)


def _base_objective(pilot: Pilot, settings: Settings) -> tuple[Objective, Floats]:
    """The objective at C = 1, with the classes weighed as the metric does, and a start."""
    scores = Scores.in_sample(pilot.sample, layout.scores(pilot.sample.block, pilot.coefficients))
    weights, balanced = selection.class_weights(scores, settings.metric), pilot.objective
    start, logs = pilot.point.copy(), np.log(weights)
    start[INTERCEPT_SLOT :: len(balanced.scales)] += np.diff(logs) if len(logs) == 2 else logs
    shares = _LIKELIHOOD * balanced.class_shares * weights
    return replace(balanced, metric=settings.metric, class_shares=shares), _SHARPENING * start
