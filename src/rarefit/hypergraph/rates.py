"""Categories as coordinates: the value difference metric.

With two classes, the VDM distance between two categories is the gap between their values of
2·P(positive | category). With K, it is the Euclidean distance between their K rates.
"""

import numpy as np

from rarefit._table.examples import Examples
from rarefit._types import Array, Floats, Indices


def class_masses(examples: Examples) -> Floats:
    """[slot, class]: the weight of each class's rows in each category."""
    n_classes, width = examples.n_classes, examples.block.width
    masses = np.zeros(width * n_classes)
    for slots in examples.block.slots():
        cells = slots * np.intp(n_classes) + examples.labels
        masses += np.bincount(cells, examples.weights, len(masses))
    return masses.reshape(width, n_classes)


def coordinates(masses: Floats, prior: Floats, smoothing: float) -> Floats:
    """The place of categories with these masses by class, after adding `smoothing` × `prior`.

    A category with no mass lies at the prior.
    """
    masses = masses + smoothing * prior
    totals = masses.sum(-1, keepdims=True)
    rates = np.where(totals > 0, masses, prior) / np.where(totals > 0, totals, 1)
    return 2 * rates[..., 1:] if len(prior) == 2 else rates


def masses_without_own(
    masses: Floats, examples: Examples, slots: Array, units: Indices, rows: Indices
) -> Floats:
    """For some `rows`, their category's masses by class, less those of their own unit."""
    kin = np.flatnonzero(np.isin(units, units[rows]))
    pairs = np.unique(units[kin] * np.intp(len(masses)) + slots[kin], return_inverse=True)[1]
    own = np.zeros((len(kin), examples.n_classes))
    np.add.at(own, (pairs, examples.labels[kin]), examples.masses[kin])
    return (masses[slots[rows]] - own[pairs[kin.searchsorted(rows)]]).clip(0)
