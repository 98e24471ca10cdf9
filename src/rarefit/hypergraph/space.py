"""Learns the default embedding from some rows of a sample."""

from dataclasses import replace

import numpy as np

from rarefit._kernels.rows import FIRST_SLOT, INTERCEPT_SLOT
from rarefit._table.examples import Examples
from rarefit._table.training import TrainingData
from rarefit._types import Floats, Indices
from rarefit.hypergraph import rates, relevance
from rarefit.hypergraph.embedding import Embedding, write_coordinates
from rarefit.hypergraph.scaling import Scaling
from rarefit.linear.objective import Objective

_SMOOTHING = 3.0  # rows' worth of the prior in each category's rate
_RATE_GAIN = 2.0  # makes a category that tells much about as wide as a standardised number
_LINEAR_SHARE = 0.5  # the linear score's spread within a class, beside that of all the rest


class Space:
    """What the embeddings of all folds share: the scaled sample."""

    def __init__(self, data: TrainingData, sample: Examples, rng: np.random.Generator) -> None:
        self.scaling = Scaling.robust(sample.block.numbers, data.schema.fills, rng)
        self.scaled = self.scaling.apply(sample.block)
        balanced = Objective.balanced(data)
        dense = slice(FIRST_SLOT, FIRST_SLOT + self.scaled.numbers.shape[1])
        scales, mean_squares = balanced.scales.copy(), balanced.mean_squares.copy()
        scales[dense], mean_squares[dense] = scales[dense] > 0, 1
        self._objective = replace(balanced, scales=scales, mean_squares=mean_squares)
        self._rng = rng

    def learn_weights(self, train: Examples, units: Indices, n_folds: int) -> Floats:
        """The coordinates' weights, with no row voted on through a rate that holds its label."""
        chosen = rows, _, asked = relevance.choose_rows(train, n_folds, self._rng)
        masses = self._masses(train)
        voters = self._coordinates(rows, self._rates(masses, train))
        queries = voters[asked]
        if by_column := [
            self._rates(rates.masses_without_own(masses, train, slots, units, rows[asked]), train)
            for slots in self.scaled.slots()
        ]:
            queries[:, self.scaled.numbers.shape[1] :] = np.hstack(by_column)
        return relevance.fit_weights(voters, queries, chosen, train, units)

    def embedding(self, train: Examples, weights: Floats) -> Embedding:
        """With these weights, scaled so that the rows have unit spread."""
        table = self._rates(self._masses(train), train)
        rows = np.flatnonzero(train.masses)
        variances = self._coordinates(rows[:: len(rows) // 2048 + 1], table).var(0)
        weights = weights / (np.sqrt((variances * weights**2).sum()) or 1)
        return Embedding(self.scaling, table, self._linear(train), weights)

    def _masses(self, train: Examples) -> Floats:
        # A category that one row has could only memorise that row.
        return rates.class_masses(train) * self._objective.scales[:, np.newaxis]

    def _rates(self, masses: Floats, train: Examples) -> Floats:
        """The classes are balanced first, or a rare one's rates would all be near zero."""
        n_classes = train.n_classes
        smoothing = _SMOOTHING * n_classes / np.count_nonzero(train.masses)
        prior = np.full(n_classes, 1 / n_classes)
        return _RATE_GAIN * rates.coordinates(masses / train.class_totals, prior, smoothing)

    def _coordinates(self, rows: Indices, table: Floats) -> Floats:
        block = self.scaled.take(rows)
        width = block.numbers.shape[1] + len(block.categories) * table.shape[1]
        result = np.empty((len(rows), width), np.float32)
        write_coordinates(block, table, result)
        return result

    def _linear(self, train: Examples) -> Floats:
        """A balanced logistic regression, which sees trends that are too faint for neighbours."""
        examples = replace(train, block=self.scaled)
        rarest = float(np.bincount(train.labels, train.masses > 0).min())
        objective = replace(self._objective, n_rare=min(self._objective.n_rare, 2 * rarest))
        weights = objective.weights(objective.rough_fit(examples))
        scores = self.scaled.scores(weights)
        shares = train.masses / train.class_totals[train.labels]
        means = np.array([np.bincount(train.labels, shares * column) for column in scores.T]).T
        variance = (shares @ (scores - means[train.labels]) ** 2).sum() / train.n_classes
        weights[:, INTERCEPT_SLOT] = 0
        # Scores that hardly vary tell nothing, and are not blown up.
        return weights * (_LINEAR_SHARE / max(np.sqrt(variance), 0.1))
