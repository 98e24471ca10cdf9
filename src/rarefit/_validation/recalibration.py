"""Held-out scores from new rows, in place of the folds'."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rarefit._data.block import Block
from rarefit._data.labels import as_vector, known_places, relative_weights
from rarefit._data.partition import length_error
from rarefit._data.target import Target
from rarefit._decision.row_costs import RowCosts
from rarefit._decision.scores import Scores
from rarefit._types import Floats
from rarefit._validation.effects import weight_effects


def scores_and_regrets(
    score: Callable[[Block, int, int], Floats],
    costs: RowCosts | None,
    block: Block,
    start: int,
    stop: int,
) -> Floats:
    """Side by side, so that one pass over a Dask collection keeps them with their rows."""
    scores = score(block, start, stop)
    if costs is None:
        return scores
    return np.hstack([scores, costs.of_rows(block, slice(start, stop))])


def labelled(found: Floats, y: Any, sample_weight: Any, target: Target) -> Scores:
    """From `scores_and_regrets`."""
    y, n_classes = as_vector(y, "y"), len(target.classes)
    if len(y) != len(found):
        raise length_error(len(found), "y", len(y))
    weights = relative_weights(sample_weight, len(y))
    rows = np.flatnonzero(weights)
    labels = known_places(y[rows], target.by_number).astype(np.uint8)
    if not (counts := np.bincount(labels, minlength=n_classes)).all():
        raise ValueError(
            f"recalibrated needs rows of every class, but y has none of "
            f"{target.by_number[counts == 0].tolist()} that carry weight."
        )
    weights = weights[rows]
    values, regrets = np.hsplit(found[rows], [1 if n_classes == 2 else n_classes])
    scores = Scores(np.ascontiguousarray(values), labels, weights, weights**2, is_held_out=True)
    variances = scores.variances * weight_effects(scores)[labels]
    return replace(scores, variances=variances, regrets=regrets if regrets.size else None)
