"""How the boosted model is trained.

The folds are the model: a member grows on each, and their votes are averaged. So the held-out
scores cost nothing more, and the noise of random rows, features and cuts averages out.
"""

from functools import partial

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._kernels import threads
from rarefit._kernels.forest import VOTE_UNIT
from rarefit._types import Array, Floats, Indices
from rarefit._validation import sampling
from rarefit._validation.folds import Folds, Plan
from rarefit._validation.pilot import Pilot
from rarefit._validation.settings import Settings
from rarefit.boosted.averaging import narrowed, spread_of_average
from rarefit.boosted.balance import rebalance
from rarefit.boosted.binning import Binning
from rarefit.boosted.members import Member, boost
from rarefit.boosted.model import BoostedModel, Ensemble, scores_of
from rarefit.boosted.problem import BinnedSample, Problem
from rarefit.boosted.rare_levels import vote_on_rare_levels
from rarefit.boosted.scorecard import as_scorecard
from rarefit.boosted.start import Start
from rarefit.boosted.trees import Trees

# Each member learns from nine tenths of the rows. Four gain most of what averaging can, and a few
# hundred rare rows are enough to stop by.
_PLAN = Plan(n_folds=10, fewest_used=4, enough_held_out=180, at_once=2)
_LEAST_COVER = 2 / 3  # of the folds train on each row, or else their average underweights it
# The sample: rows of the commonest class, and of the others together; and its cells.
COMMON_ROWS, RARE_ROWS, MOST_CELLS = 250_000, 150_000, 2**27


def train(
    data: TrainingData, max_order: int | None, directions: Array, settings: Settings
) -> tuple[BoostedModel, Scores]:
    """With a monotone direction, or 0, for each column."""
    sample = _draw(data, settings)
    folds = Folds(data, sample, settings, _PLAN)
    binning = Binning.of(sample, data.features, settings.rng)
    bins = binning.bin(sample.block, 0, len(sample), data.n_threads)
    shared = sample.block.take(folds.shared)
    sample.block.release_numbers()
    binned = BinnedSample(
        sample, data.features, binning, bins, data.n_weighted_rows, max_order, directions
    )
    model = BoostedModel(binning, [], 0)
    labels = [1] if data.n_classes == 2 else range(data.n_classes)
    added = [_add_ensemble(model, Problem(binned, label), folds, settings) for label in labels]
    held_out, spreads = zip(*added, strict=True)
    for ensemble in model.ensembles:  # in rows of the whole table
        trees = ensemble.trees
        trees.totals *= data.n_weighted_rows * len(trees) / (trees.totals.sum() or 1)

    def of_fold(fold: int, rows: Indices) -> Floats:
        return scores_of(np.column_stack([scores[fold][rows] for scores in held_out]) * VOTE_UNIT)

    spans = threads.spans(shared.n_rows, model.row_work(shared), data.n_threads)
    final = np.concatenate(threads.run(lambda s: model.scores(shared, *s), spans, data.n_threads))
    scores = folds.judge([partial(of_fold, fold) for fold in range(len(folds))], final)
    return model, narrowed(scores, spreads[0])


def _draw(data: TrainingData, settings: Settings) -> Examples:
    affordable = MOST_CELLS / data.schema.n_columns
    if data.n_weighted_rows <= min(COMMON_ROWS + RARE_ROWS, affordable):
        return sampling.draw_all(data)
    rare = min(RARE_ROWS, affordable / 2) / (data.n_classes - 1)
    return Pilot(data, settings.seed).draw(rare, min(COMMON_ROWS, affordable / 2))


def _add_ensemble(
    model: BoostedModel, problem: Problem, folds: Folds, settings: Settings
) -> tuple[list[Array], float]:
    """Boost one class against the rest.

    Returns each fold's sums of votes for the sample, and the spread of the ensemble's.
    """
    start = Start(problem, settings.rng)
    members, final = _members(problem, start, folds, settings)
    n_rounds, gained = boost(members, problem, settings)
    model.n_iter = max(model.n_iter, n_rounds)
    rebalance(members, problem, gained)
    trees = Trees.concatenate([member.trees for member in final])
    intercept = np.mean([member.intercept for member in final])
    ensemble = Ensemble(trees, float(intercept), VOTE_UNIT / len(final))
    ensemble = ensemble.with_trees(start.trees, np.mean([m.start_log_odds for m in final], axis=0))
    if problem.binned.max_order == 1:
        ensemble = as_scorecard(ensemble, problem)
    for source in range(len(problem.binned.features.schema.levels)):
        if found := vote_on_rare_levels(source, members, final, problem):
            groups, tree, log_odds = found
            tree.features[:] = len(model.binning)
            model.binning = model.binning.with_groups(source, groups)
            ensemble = ensemble.with_trees(tree, log_odds)
    model.ensembles.append(ensemble)
    of_folds = members[: len(folds)]
    spread = spread_of_average(of_folds, final, problem.binned, settings.seed)
    return [member.scores for member in of_folds], spread


def _members(
    problem: Problem, start: Start, folds: Folds, settings: Settings
) -> tuple[list[Member], list[Member]]:
    """All members, starting with the folds'; and those that make the final model.

    A splitter may seldom train on some rows, such as the newest. Then further members learn from
    all rows, for as many rounds as the folds do.
    """
    rows = list(zip((train.weights for train in folds.trains), folds.tests, strict=True))
    cover = sum((train.weights > 0).astype(np.int32) for train in folds.trains)
    is_covered = len(folds) > 1 and np.min(cover) >= _LEAST_COVER * len(folds)
    if not is_covered:
        rows += [(problem.binned.examples.weights, np.zeros(0, np.intp))] * _PLAN.fewest_used
    seeds = settings.rng.integers(2**62, size=len(rows)).tolist()

    def begin(k: int) -> Member:
        weights, test = rows[k]
        return Member(problem, start, weights / problem.unit, test, seeds[k])

    members = threads.run(begin, range(len(rows)), problem.examples.block.n_threads)
    return members, members if is_covered else members[len(folds) :]
