"""How much each column moves the scores, from the moments of the training rows."""

import numpy as np

from rarefit._data.features import Features
from rarefit._data.training import TrainingData
from rarefit._kernels.view import GAP_SIDE
from rarefit._types import Floats, Indices


def term_spreads(data: TrainingData, by_feature: Floats) -> Floats:
    """The standard deviation of the sum of each column's terms.

    A mark is an indicator or a level. No row has two marks of one set, and an indicator fixes its
    number's value. A date's sets count as independent of each other.
    """
    features, first = data.features, data.features.n_numbers
    if len(by_feature) > 1:  # adding one term to every class's score changes nothing
        by_feature = by_feature - by_feature.mean(0)
    numbers, marks = by_feature[:, :first], by_feature[:, first:]
    shares = np.concatenate([features.centres[first:], data.mean_squares[features.n_dense :]])
    offsets = np.zeros_like(marks)  # the number's own term, on the rows that are marked
    for place, (number, side) in enumerate(features.indicators):
        if side != GAP_SIDE and features.fences is not None:
            distance = features.fences[side, number] - features.centres[number]
            offsets[:, place] = numbers[:, number] * distance
    scales = np.where(data.scales[:first], data.scales[:first], np.inf)
    number_squares = (numbers / scales) ** 2 * data.mean_squares[:first]
    squares = np.hstack([number_squares, shares * marks * (marks + 2 * offsets)]).sum(0)

    columns, sets = features.columns(), _sets(features)
    variances = np.bincount(columns, squares, features.schema.n_columns)
    for means in shares * marks:  # each set's squared mean, as a sum over its marks
        of_set = np.bincount(sets, means)[sets]
        variances -= np.bincount(columns[first:], means * of_set, len(variances))
    return np.sqrt(variances.clip(0))


def _sets(features: Features) -> Indices:
    """A number for each mark, shared by one number's indicators or one list of levels."""
    numbers = np.array([number for number, _ in features.indicators], np.intp)
    sizes = np.array([len(levels) for levels in features.levels], np.intp)
    return np.concatenate([numbers, features.n_numbers + np.arange(len(sizes)).repeat(sizes)])
