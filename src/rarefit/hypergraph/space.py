"""Learns the default embedding from some rows of a sample."""

from dataclasses import replace

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._logistic import layout
from rarefit._logistic.curvature import rough_fit
from rarefit._logistic.objective import Objective
from rarefit._logistic.sums import recentred
from rarefit._types import Floats, Indices
from rarefit.hypergraph import rates, relevance
from rarefit.hypergraph.embedding import Embedding, write_coordinates
from rarefit.hypergraph.scaling import Scaling

_SMOOTHING = 3.0  # rows' worth of the prior in each category's rate
_RATE_GAIN = 2.0  # makes a category that tells much about as wide as a standardised number
_LINEAR_SHARE = 0.5  # the linear score's spread within a class, beside that of all the rest
_LEAST_SPREAD = 0.1  # of log-odds; scores that vary less tell nothing, and are not inflated
_ROWS_TO_MEASURE = 2048  # which give a spread to 2%


class Space:
    """What the embeddings of all folds share: the scaled sample."""

    def __init__(self, data: TrainingData, sample: Examples, rng: np.random.Generator) -> None:
        self.scaling = Scaling.robust(sample.block, data.features.fills, rng)
        self.scaled = self.scaling.apply(sample.block)
        balanced = Objective.balanced(data)
        scales, mean_squares = data.scales.copy(), data.mean_squares.copy()
        dense = slice(data.features.n_dense)  # which are scaled already
        scales[dense], mean_squares[dense] = scales[dense] > 0, 1
        # A category that one row has could only memorise that row.
        self._is_usable = np.append(scales > 0, False)
        self._objective = replace(
            balanced, scales=layout.lay_out(1, scales), mean_squares=layout.lay_out(1, mean_squares)
        )
        self._rng = rng

    def learn_relevances(self, train: Examples, units: Indices, n_folds: int) -> Floats:
        """With no row voted on through a rate that holds its label."""
        chosen = rows, _, asked = relevance.choose_rows(train, n_folds, self._rng)
        totals = self._totals(train)
        voters = self._coordinates(rows, self._rates(totals, train))
        queries = voters[asked]
        if by_column := [
            self._rates(rates.totals_without_own(totals, train, levels, units, rows[asked]), train)
            for levels in self.scaled.levels()
        ]:
            queries[:, self.scaled.numbers.shape[1] :] = np.hstack(by_column)
        return relevance.fit_relevances(voters, queries, chosen, train, units)

    def embedding(self, train: Examples, relevances: Floats) -> Embedding:
        """With these relevances, scaled so that the rows have unit spread."""
        table = self._rates(self._totals(train), train)
        rows = np.flatnonzero(train.weights)
        variances = self._coordinates(rows[:: len(rows) // _ROWS_TO_MEASURE + 1], table).var(0)
        relevances = relevances / (np.sqrt((variances * relevances**2).sum()) or 1)
        return Embedding(self.scaling, table, self._linear(train), relevances)

    def _totals(self, train: Examples) -> Floats:
        return rates.level_totals(train) * self._is_usable[:, np.newaxis]

    def _rates(self, totals: Floats, train: Examples) -> Floats:
        """The classes are balanced first, or a rare one's rates would all be near zero."""
        n_classes = train.n_classes
        smoothing = _SMOOTHING * n_classes / np.count_nonzero(train.weights)
        prior = np.full(n_classes, 1 / n_classes)
        return _RATE_GAIN * rates.coordinates(totals / train.class_totals, prior, smoothing)

    def _coordinates(self, rows: Indices, table: Floats) -> Floats:
        block = self.scaled.take(rows)
        width = block.numbers.shape[1] + len(block.categories) * table.shape[1]
        result = np.empty((len(rows), width), np.float32)
        write_coordinates(block, table, result)
        return result

    def _linear(self, train: Examples) -> Floats:
        """A balanced logistic regression: neighbours miss a weak trend over many columns."""
        examples = recentred(replace(train, block=self.scaled))
        rarest = float(np.bincount(train.labels, train.weights > 0).min())
        objective = replace(self._objective, n_rare=min(self._objective.n_rare, 2 * rarest))
        coefficients = objective.coefficients(rough_fit(objective, examples))
        scores = layout.scores(self.scaled, coefficients)
        shares = train.weights / train.class_totals[train.labels]
        means = np.array([np.bincount(train.labels, shares * column) for column in scores.T]).T
        # Not a matrix product, after which BLAS's threads would spin beside ours.
        variance = (shares * ((scores - means[train.labels]) ** 2).sum(1)).sum() / train.n_classes
        by_feature = layout.take_apart(coefficients)[1]
        return layout.lay_out(0, by_feature * _LINEAR_SHARE / max(variance**0.5, _LEAST_SPREAD))
