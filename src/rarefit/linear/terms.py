"""A linear score as a sum over the columns, each of which averages zero in training."""

import numpy as np

from rarefit._data.block import Block
from rarefit._data.training import TrainingData
from rarefit._kernels.terms import terms
from rarefit._logistic import layout
from rarefit._logistic.sums import feature_means
from rarefit._types import Floats, Indices


def term_means(data: TrainingData, by_feature: Floats) -> Floats:
    """Of each column's terms in the first score, over the training rows."""
    features = data.features
    if features.schema.is_sparse or (features.levels and data.has_weights):
        means = feature_means(data, len(features))
    else:  # the dense features are centred, and a level's mean square is its share of the rows
        means = np.append(np.zeros(features.n_dense), data.mean_squares[features.n_dense :])
    return np.bincount(features.columns(), by_feature[0] * means, features.schema.n_columns)


def column_terms(
    columns: Indices,
    coefficients: Floats,
    means: Floats,
    block: Block,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    """Fill [row, column], from one score's coefficients by slot.

    `columns` has the column behind each dense feature, and then behind each list of levels.
    """
    if not terms(block.view, start, stop, block.centres, coefficients, columns, -means, out.T):
        layout.some_scores(block, coefficients[np.newaxis], start, stop)  # which finds the row
