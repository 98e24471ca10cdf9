"""Trees on one feature each, summed into a scorecard: a row is in one hyperedge of each feature."""

import numpy as np

from rarefit._kernels.bins import MOST_BINS
from rarefit.boosted.model import Ensemble
from rarefit.boosted.problem import Problem
from rarefit.boosted.trees import Trees

_POINT = 1 / 32  # log-odds: finer than a column's effect is ever known
_MOST_POINTS = 63  # on each side of zero, so that a tree has a leaf for each


def as_scorecard(ensemble: Ensemble, problem: Problem) -> Ensemble:
    """Each feature's votes are rounded to whole points, and average about zero."""
    n_features, n_numbers = len(problem.binned.binning), len(problem.binned.binning.cuts)
    used, forest = np.unique(ensemble.trees.features), ensemble.trees.forest(n_features)
    panel = np.zeros((1, n_features, MOST_BINS), np.uint8)
    base = forest.sums(panel)[0]
    intercept = ensemble.intercept + ensemble.unit * base
    groups, votes = np.zeros((len(used), MOST_BINS), np.intp), [np.zeros(0)]
    for leaves, feature in zip(groups, used, strict=True):
        panel[0, feature] = np.arange(MOST_BINS)
        effects = ensemble.unit * (forest.sums(panel) - base)[: problem.binned.n_bins[feature]]
        panel[0, feature] = 0
        weights = np.bincount(
            problem.binned.bins[:, feature].ravel(), abs(problem.signed_weights), len(effects)
        )
        mean = np.average(effects, weights=weights)
        width = np.ceil(abs(effects - mean).max() / (_POINT * _MOST_POINTS)) or 1
        points = ((effects - mean) / (_POINT * width)).round() * width
        if feature < n_numbers:  # gaps, and then runs of equal points
            starts = np.append([True, True], points[2:] != points[1:-1])
            values, leaves[: len(points)] = points[starts], starts.cumsum() - 1
        else:
            values, leaves[: len(points)] = np.unique(points, return_inverse=True)
        leaves[len(points) :] = leaves[len(points) - 1]
        votes.append(values)
        intercept += mean
    trees = Trees.of_groups(used, groups, problem.binned.bins, problem.signed_weights)
    return Ensemble(trees.with_votes(np.concatenate(votes)), float(intercept), _POINT)
