"""Boosted models that grow in step, stop together, and are averaged."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy.special import expit

from rarefit._kernels import threads
from rarefit._kernels.booster import Booster
from rarefit._kernels.forest import VOTE_UNIT
from rarefit._kernels.grower import Grower
from rarefit._types import Array, Floats, Indices
from rarefit._validation.settings import Settings
from rarefit.boosted.problem import Problem
from rarefit.boosted.start import Start
from rarefit.boosted.trees import Trees

# Rounds go on to this multiple of the last that helped, and a few more. They are all kept, since
# an average overfits later than its members do.
_PATIENCE, _EXTRA_ROUNDS = 1.15, 10
# To help is to lower the held-out loss by this share of it, and by this much of one rare row's.
_SHARE_GAINED, _LEAST_GAIN = 0.002, 0.05
_FEWEST_IN_A_BATCH, _BATCH_SHARE = 4, 0.1  # rounds between checks, which cost about one
_MOST_ROUNDS = 1500  # bounds the time to fit and to predict
_UNCHECKED_ROUNDS = 100  # at most, with no rows held out


class Member:
    """It learns from the sample with these `weights`, and is judged on the rows of its `test`."""

    def __init__(
        self, problem: Problem, start: Start, weights: Floats, test: Indices, seed: int
    ) -> None:
        binned, recipe = problem.binned, problem.recipe
        self._weights, self.test = problem.signed(weights), test
        self.intercept, self._start = start.fit(weights)
        self._start_forest = self._start.forest(len(binned.binning))
        # Each row's log-odds, in votes.
        self._start_scores = self._start_forest.sums(binned.bins)
        self.scores = self._start_scores + np.int32(round(self.intercept / VOTE_UNIT))
        self._test_weights, self._factors = problem.signed_weights[test], np.ones(2)
        grower = Grower(binned.is_nominal, binned.directions, binned.columns, recipe, seed)
        rows = binned.bins, binned.n_bins, self._weights, problem.signed_weights, self.scores
        self._booster = Booster(grower, *rows, recipe, seed + 1)

    @property
    def start_log_odds(self) -> Floats:
        """Of the start's leaves."""
        return self._start.votes * (self._factors[0] * VOTE_UNIT)

    @property
    def trees(self) -> Trees:
        """Those that were grown."""
        trees = Trees(*self._booster.forest.arrays(), self._booster.totals())
        return trees.with_votes(trees.votes * self._factors[1])

    def log_odds(self, bins: Array) -> Floats:
        """Of the rows in some panels."""
        of_start, of_trees = self._factors * VOTE_UNIT
        votes = of_start * self._start_forest.sums(bins)
        return self.intercept + votes + of_trees * self._booster.forest.sums(bins)

    def parts(self, rows: Indices) -> Floats:
        """[part, row]: the log-odds from the intercept, the start and the trees."""
        start = self._start_scores[rows] * VOTE_UNIT
        rest = self.scores[rows] * VOTE_UNIT - start
        return np.array([np.full(len(rows), self.intercept), start, rest - self.intercept])

    def derivatives(self) -> tuple[Floats, Floats]:
        """Each training row's weighted residual and Hessian."""
        errors = expit(-np.sign(self._weights) * self.scores * VOTE_UNIT)
        return self._weights * errors, abs(self._weights) * errors * (1 - errors)

    def rescale(self, shift: float, factors: Floats) -> None:
        """Move the intercept, and multiply the start's votes and the trees'. It ends boosting."""
        of_start, of_trees = self._factors = factors
        offset = (shift + (1 - of_trees) * self.intercept) / VOTE_UNIT
        start = (of_start - of_trees) * self._start_scores
        self.scores[:] = of_trees * self.scores + start + offset
        self.intercept += shift

    def boost(self, n_rounds: int, step: float) -> float:
        """Add trees, and return the `loss`."""
        self._booster.boost(n_rounds, step)
        return self.loss()

    def loss(self, added: Floats | float = 0) -> float:
        """The held-out rows' negative log-likelihood, with some log-odds `added`."""
        scores = (self.scores[self.test] * VOTE_UNIT + added).astype(np.float32)
        errors = -np.sign(self._test_weights) * scores
        losses = errors.clip(0) + np.log(1 + np.exp(-abs(errors)))
        return float((losses * abs(self._test_weights)).sum(dtype=float))


def boost(members: Sequence[Member], problem: Problem, settings: Settings) -> tuple[int, float]:
    """Add rounds until the held-out loss stops falling. Returns their number, and its fall."""
    first = best = sum(member.loss() for member in members)
    n_rounds, last = 0, _EXTRA_ROUNDS
    if not any(len(member.test) for member in members):
        last = max(last, min(int(problem.n_rare), _UNCHECKED_ROUNDS))
    settings.expect(last)
    while n_rounds < last:
        batch = min(max(_FEWEST_IN_A_BATCH, int(_BATCH_SHARE * n_rounds)), last - n_rounds)
        task = partial(Member.boost, n_rounds=batch, step=problem.recipe.step(n_rounds))
        loss = sum(threads.run(task, members, problem.examples.block.n_threads))
        n_rounds += batch
        if loss < best - max(_SHARE_GAINED * best, _LEAST_GAIN):
            further = min(int(_PATIENCE * n_rounds) + _EXTRA_ROUNDS, _MOST_ROUNDS)
            settings.expect(further - last)
            best, last = loss, further
        settings.advance(batch)
    return n_rounds, first - best
