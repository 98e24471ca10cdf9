"""How much each column moves the scores, by giving rows other rows' values of it."""

import numpy as np

from rarefit._data.block import Block
from rarefit._data.features import Features
from rarefit._types import Floats, Indices
from rarefit.hypergraph.model import Hypergraph

# Rows that are scored for each column: as many as take about a second, within these bounds.
_PRODUCTS, _FEWEST_ROWS, _MOST_ROWS = 2**33, 32, 512
_DONORS = 16  # the same for every row, so that their noise only shifts a column's effects


def score_changes(model: Hypergraph, features: Features) -> Floats:
    """For each column, the mean change in a score between two random values of it.

    Both are other hyperedges' values, so that neither row has its own hyperedge's vote in full.
    """
    block, n_columns = model.edges.block(features.empty_block()), features.schema.n_columns
    n_rows = min(max(_PRODUCTS // (model.positions.size * n_columns), _FEWEST_ROWS), _MOST_ROWS)
    picks = np.random.default_rng(0).integers(block.n_rows, size=(3, n_rows))
    rows, donors = np.tile(picks[0], 2), picks[1:].ravel()
    scores = (_swapped(model, features, block, rows, donors, index) for index in range(n_columns))
    return np.array([abs(found[:n_rows] - found[n_rows:]).mean() for found in scores])


def effects(
    model: Hypergraph, features: Features, factor: float, block: Block, start: int, stop: int
) -> Floats:
    """[row, column]: `factor` times a row's score, less its mean with other values of the column.

    For a score that is a sum over the columns, those would be its contributions.
    """
    own, found = (
        model.scores(block, start, stop),
        np.empty((stop - start, features.schema.n_columns)),
    )
    block = block.take(slice(None), dense=True)
    rows = np.arange(start, stop).repeat(_DONORS)
    donors = np.tile(np.arange(_DONORS) * block.n_rows // _DONORS, stop - start)
    for index, column in enumerate(found.T):
        others = _swapped(model, features, block, rows, donors, index).reshape(-1, _DONORS)
        column[:] = factor * (own[:, 0] - others.mean(1))
    return found


def _swapped(
    model: Hypergraph, features: Features, block: Block, rows: Indices, donors: Indices, index: int
) -> Floats:
    """The scores of a compact block's `rows`, with one column's values from the `donors`."""
    numbers, levels = block.numbers, block.levels().T
    is_number, is_level = (
        np.equal(c, index) for c in (features.schema.numeric, features.level_columns)
    )
    numbers = np.where(is_number, numbers[donors], numbers[rows])
    levels = np.ascontiguousarray(np.where(is_level, levels[donors], levels[rows]).T)
    return model.scores(block.with_rows(numbers, levels), 0, len(rows))
