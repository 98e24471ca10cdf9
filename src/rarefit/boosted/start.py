"""The linear start: a logistic regression on the numbers, written as a staircase on each.

Trees need many rows to follow a smooth trend, or one along several columns at once. Each step of
a staircase is a hyperedge like any other, so the model has no other kind of term.
"""

import numpy as np

from rarefit._data.block import Block
from rarefit._data.examples import Examples
from rarefit._kernels.bins import MOST_BINS
from rarefit._kernels.forest import VOTE_UNIT
from rarefit._logistic import layout
from rarefit._logistic.curvature import rough_fit
from rarefit._logistic.objective import Objective
from rarefit._logistic.sums import recentred
from rarefit._types import Floats, Indices
from rarefit._validation.sampling import rows_by_class
from rarefit.boosted.problem import Problem
from rarefit.boosted.trees import Trees

_STEPS = 31  # with the gaps' leaf, two vector lookups; rounding to them loses under 1% of variance
_TAIL = 0.01  # of the rows on each side share the last step, so that no outlier sets the range
_ROWS_PER_CLASS = 20_000  # leave far less noise in the slopes than the trees will add
_MOST_CELLS = 2**21  # of those rows, which each member fits on again
_MOST_NUMBERS = 4096  # each staircase takes as long to score as a tree
_LARGEST_VOTE = 4  # log-odds, which bounds what the trees must undo of a wrong trend
_LEAST_SPREAD = 1e-9  # of its steps; with less, a number is constant


class Start:
    def __init__(self, problem: Problem, rng: np.random.Generator) -> None:
        self._problem, sample, cuts = problem, problem.examples, problem.binned.binning.cuts
        usable = [j for j in range(len(cuts)) if len(cuts[j])] if len(cuts) <= _MOST_NUMBERS else []
        self._numbers = np.array(usable, np.intp)
        self._class_rows = min(_ROWS_PER_CLASS, _MOST_CELLS // (2 * len(usable) + 1))
        self._rows = rows_by_class(sample, self._class_rows, rng)
        self._labels = sample.labels[self._rows]
        bins = problem.binned.take(self._rows, self._numbers)
        counts = np.array([np.bincount(row, minlength=MOST_BINS) for row in bins], float)
        groups, heights = _staircases([cuts[j] for j in usable], counts.reshape(-1, MOST_BINS))
        values = np.array(
            [row.take(found) for row, found in zip(heights, bins, strict=True)], np.float32
        )
        values = values.reshape(len(usable), len(self._rows))
        self._heights = heights[np.diff(groups, prepend=-1) > 0]  # by leaf
        self.trees = Trees.of_groups(
            self._numbers, groups, problem.binned.bins, problem.signed_weights
        )
        self._block = Block(
            len(self._rows), values.T, [], [], np.zeros(len(usable)), len(usable), n_threads=1
        )

    def fit(self, weights: Floats) -> tuple[float, Trees]:
        """The intercept and the staircases, for the sample's rows with these weights."""
        totals = np.bincount(self._problem.examples.labels, weights)
        prior = float(np.log(totals[1] / totals[0]))
        examples = Examples(self._block, self._labels, 2, weights[self._rows])
        if not len(self._numbers) or not examples.class_totals.all():
            return prior, self.trees
        ones = layout.lay_out(1, np.ones(len(self._numbers)))
        n_rare = min(self._problem.n_rare, self._class_rows)
        objective = Objective(ones, ones, n_rare, np.ones(2))
        _, slopes = layout.take_apart(rough_fit(objective, recentred(examples)))
        slopes *= self._problem.recipe.trust
        slopes[slopes * self._problem.binned.directions[self._numbers] < 0] = 0
        scores = layout.scores(self._block, layout.lay_out(0, slopes[np.newaxis]))[:, 0]
        # A likelihood ratio averages 1 over class 0, and its inverse does over class 1. The
        # common class has the rows to measure that.
        common = totals.argmax()
        sign, is_common = 1 - 2 * common, self._labels == common
        ratios = np.exp((sign * scores[is_common]).clip(-30, 30))
        offset = sign * np.log(np.average(ratios, weights=examples.weights[is_common]))
        votes = self._heights * slopes.repeat(self.trees.sizes + 1)
        votes = votes.clip(-_LARGEST_VOTE, _LARGEST_VOTE) / VOTE_UNIT
        return prior - offset, self.trees.with_votes(votes)


def _staircases(cuts: list[Floats], counts: Floats) -> tuple[Indices, Floats]:
    """[number, bin]: the leaf, and its standardised height. Gaps are in leaf 0, at the mean."""
    middles = np.zeros((len(cuts), MOST_BINS - 1))
    for row, places in zip(middles, cuts, strict=True):
        places = places / (max(-places[0], places[-1]) or 1)  # so that no difference overflows
        row[1 : len(places)] = (places[1:] + places[:-1]) / 2
        # An outer bin is as wide as its neighbour.
        row[0], row[len(places) :] = 2 * places[0] - row[1], 2 * places[-1] - row[len(places) - 1]
        if len(places) == 1:
            row[0], row[1:] = 0, 1
    shares = counts[:, 1:] / counts[:, 1:].sum(1, keepdims=True).clip(1)
    tails = (shares.cumsum(1)[..., np.newaxis] >= [_TAIL, 1 - _TAIL]).argmax(1)
    low, high = np.hsplit(np.take_along_axis(middles, tails, 1), 2)
    # Whole numbers would fall on the half steps, where rounding depends on their unit.
    steps = (middles.clip(low, high) - low) / (high - low).clip(1e-300) * (_STEPS - 1) + 0.499
    steps = np.floor(steps)
    leaves = (np.diff(steps, prepend=-1) > 0).cumsum(1)
    steps -= (shares * steps).sum(1, keepdims=True)
    spreads = np.sqrt((shares * steps**2).sum(1, keepdims=True))
    heights = steps / np.where(spreads > _LEAST_SPREAD, spreads, np.inf)
    return np.pad(leaves, ((0, 0), (1, 0))), np.pad(heights, ((0, 0), (1, 0)))
