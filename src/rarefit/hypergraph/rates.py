"""Categories as coordinates: the value difference metric.

With two classes, the VDM distance between two categories is the gap between their values of
2·P(positive | category). With K, it is the Euclidean distance between their K rates.
"""

import numpy as np

from rarefit._data.block import UNSEEN
from rarefit._data.examples import Examples
from rarefit._types import Array, Floats, Indices


def level_totals(examples: Examples) -> Floats:
    """[feature, class]: the weight of each class's rows in each category; unseen ones last."""
    n_classes, n_places = examples.n_classes, examples.block.n_features + 1
    totals = np.zeros(n_places * n_classes)
    for levels in examples.block.levels():
        cells = (levels - UNSEEN) * np.intp(n_classes) + examples.labels
        totals += np.bincount(cells, examples.stored_weights, len(totals))
    return np.roll(totals.reshape(n_places, n_classes), UNSEEN, axis=0)


def coordinates(totals: Floats, prior: Floats, smoothing: float) -> Floats:
    """The place of categories with these totals by class, after adding `smoothing` × `prior`.

    A category with no weight lies at the prior.
    """
    totals = totals + smoothing * prior
    sums = totals.sum(-1, keepdims=True)
    rates = np.where(sums > 0, totals, prior) / np.where(sums > 0, sums, 1)
    return 2 * rates[..., 1:] if len(prior) == 2 else rates


def totals_without_own(
    totals: Floats, examples: Examples, levels: Array, units: Indices, rows: Indices
) -> Floats:
    """For some `rows`, their category's totals by class, less those of their own unit."""
    members = np.flatnonzero(np.isin(units, units[rows]))
    cells = units[members] * np.intp(len(totals)) + levels[members]
    places = np.unique(cells, return_inverse=True)[1]
    own = np.zeros((len(members), examples.n_classes))
    np.add.at(own, (places, examples.labels[members]), examples.weights[members])
    return (totals[levels[rows]] - own[places[members.searchsorted(rows)]]).clip(0)
