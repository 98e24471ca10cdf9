"""Factors on the variance of held-out counts, for all that makes rows weaker evidence."""

import numpy as np

from rarefit._decision.scores import Scores
from rarefit._types import Floats, Indices, Labels

# A few units cannot show how alike their rows are. The prior, worth this many, is that they are
# exactly alike.
_PRIOR_UNITS = 2

# Wide tables put the final model's rates about this much further off than sampling alone does.
# It applies in full once training rows score this many standard deviations better than new ones.
_OVERFIT_EFFECT, _MEMORISED = 0.75, 4.0


def weight_effects(scores: Scores) -> Floats:
    """For each class. A variance that rests on a few heavy rows is mostly too low.

    So it is widened as Student's t would be, with Satterthwaite's degrees of freedom.
    """
    by_class = np.bincount(scores.labels, scores.variances).clip(1e-300)
    shares = scores.variances / by_class[scores.labels]
    return 1 + 3 * np.bincount(scores.labels, shares**2, scores.n_classes)


def overfit_effect(scores: Scores, own: Floats, labels: Labels) -> float:
    """Alignment says little of a final model that has memorised its rows, which scored `own`."""
    rare = scores.class_totals.argmin()
    if scores.n_classes > 2 or rare not in labels:
        return 1
    held_out = scores.values[scores.labels == rare]
    optimism = abs(own[labels == rare].mean() - held_out.mean()) / (scores.values.std() or 1)
    return 1 + _OVERFIT_EFFECT * min(optimism / _MEMORISED, 1) ** 2


def design_effects(scores: Scores, units: Indices) -> Floats:
    """For each class, from the rows of a unit (a group, or twins) being alike."""
    n_classes, labels, weights = scores.n_classes, scores.labels, scores.weights
    effects = np.ones(n_classes)
    if np.bincount(units).max() == 1:
        return effects
    for label in np.flatnonzero(scores.class_totals):
        is_member = labels == label
        values = scores.values[is_member, label % scores.values.shape[1]]
        order, ranks = values.argsort(), np.empty(len(values))  # which no outlier moves
        ranks[order] = values[order].searchsorted(values[order])
        own_units, own_weights = units[is_member], weights[is_member]
        own_variances = scores.variances[is_member]
        sizes = np.bincount(own_units, own_weights)
        most = (sizes**2).sum() / own_variances.sum()  # if a unit's rows are exactly alike
        of_scores = _effect(ranks, own_units, own_weights, own_variances)
        of_labels = _effect(is_member, units, weights, scores.variances)
        found = max(of_scores, of_labels)
        degrees = sizes.sum() ** 2 / (sizes**2).sum() - 1
        pooled = degrees * min(found, most) + _PRIOR_UNITS * most
        effects[label] = pooled / (degrees + _PRIOR_UNITS)
    return effects.clip(1)


def _effect(values: Floats, units: Indices, weights: Floats, variances: Floats) -> float:
    """The cluster-robust variance of a weighted mean, over its variance with independent rows."""
    deviations = values - np.average(values, weights=weights)
    apart = (variances * deviations**2).sum()
    return float((np.bincount(units, weights * deviations) ** 2).sum() / apart) if apart else np.inf
