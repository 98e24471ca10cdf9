"""How much each column moves the scores, by permutation among the hyperedges."""

import numpy as np

from rarefit._data.features import Features
from rarefit._types import Floats
from rarefit.hypergraph.model import Hypergraph

# Rows that are scored for each column: as many as take about a second, within these bounds.
_PRODUCTS, _FEWEST_ROWS, _MOST_ROWS = 2**33, 32, 512


def score_changes(model: Hypergraph, features: Features) -> Floats:
    """For each column, the mean change in a score between two random values of it.

    Both are other hyperedges' values, so that neither row has its own hyperedge's vote in full.
    """
    edges, schema, like = model.edges, features.schema, features.empty_block()
    n_rows = _PRODUCTS // (model.positions.size * schema.n_columns)
    n_rows = min(max(n_rows, _FEWEST_ROWS), _MOST_ROWS)
    picks = np.random.default_rng(0).integers(len(edges), size=(3, n_rows))
    rows, donors = np.tile(picks[0], 2), picks[1:].ravel()
    numeric, nominal = np.array(schema.numeric), np.array(features.level_columns)
    changes = np.zeros(schema.n_columns)
    for index in range(schema.n_columns):
        numbers = np.where(numeric == index, edges.numbers[donors], edges.numbers[rows])
        levels = np.where(nominal == index, edges.levels.T[donors], edges.levels.T[rows]).T
        scores = model.scores(like.with_rows(numbers, np.ascontiguousarray(levels)), 0, len(rows))
        changes[index] = abs(scores[:n_rows] - scores[n_rows:]).mean()
    return changes
