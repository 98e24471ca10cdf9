"""Units: rows that are not independent evidence, because they share a group or are twins."""

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.labels import factorize
from rarefit._decision.scores import Scores
from rarefit._types import Floats, Indices
from rarefit._validation.twins import find_twins

# A few units cannot show how alike their rows are. The prior, worth this many, is that they are
# exactly alike.
_PRIOR_UNITS = 2


def find_units(sample: Examples) -> Indices:
    """A number for each row, which the rows of one unit share."""
    if sample.groups is None:
        return find_twins(sample)
    return factorize(sample.groups, "groups")[1].astype(np.intp)


def design_effects(scores: Scores, units: Indices) -> Floats:
    """For each class, how many times as variable its counts are as if its rows were independent."""
    n_classes, labels, weights = scores.n_classes, scores.labels, scores.weights
    if np.bincount(units).max() == 1:
        return np.ones(n_classes)
    effects = np.ones(n_classes)
    for label in np.flatnonzero(scores.class_totals):
        is_member = labels == label
        values = scores.values[is_member, label % scores.values.shape[1]]
        ranks = np.sort(values).searchsorted(values)  # which no outlier moves
        own = units[is_member], weights[is_member], scores.variances[is_member]
        sizes = np.bincount(own[0], own[1])
        most = (sizes**2).sum() / own[2].sum()
        # A unit's rows may score alike, and may have one label.
        found = max(_effect(ranks, *own), _effect(is_member, units, weights, scores.variances))
        degrees = sizes.sum() ** 2 / (sizes**2).sum() - 1
        effects[label] = (degrees * min(found, most) + _PRIOR_UNITS * most) / (
            degrees + _PRIOR_UNITS
        )
    return effects.clip(1)


def _effect(values: Floats, units: Indices, weights: Floats, variances: Floats) -> float:
    """The cluster-robust variance of a weighted mean, over its variance with independent rows."""
    deviations = values - np.average(values, weights=weights)
    apart = (variances * deviations**2).sum()
    return float((np.bincount(units, weights * deviations) ** 2).sum() / apart) if apart else np.inf
