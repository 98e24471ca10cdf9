"""How much less the members' average varies on new rows than one member does.

Held-out scores are single members', and alignment maps them to the average's by way of training
rows. Members that have memorised those rows agree on them, and on no others. Rows with each
feature shuffled apart are new to all members, and need no labels.
"""

from collections.abc import Sequence

import numpy as np

from rarefit._decision.scores import Scores
from rarefit._kernels.bins import PANEL_ROWS
from rarefit._kernels.forest import VOTE_UNIT
from rarefit.boosted.members import Member
from rarefit.boosted.problem import BinnedSample

# Shuffled rows are not real ones. On public tables they give the spread to within 2%.
_ALLOWANCE = 1.05


def spread_of_average(
    members: Sequence[Member], final: Sequence[Member], binned: BinnedSample, seed: int
) -> float:
    """A bound on the standard deviation of the `final` members' mean. `members` are the folds'."""
    if not members:
        return np.inf
    held_out = np.concatenate([member.scores[member.test] for member in members]) * VOTE_UNIT
    features = np.arange(len(binned.binning))[:, np.newaxis]
    rng = np.random.default_rng(seed)
    rows = rng.integers(len(binned.examples), size=(len(features), PANEL_ROWS))
    panel = binned.bins[rows // PANEL_ROWS, features, rows % PANEL_ROWS][np.newaxis]
    single = np.var([member.log_odds(panel) for member in members])
    change = np.mean([member.log_odds(panel) for member in final], axis=0).var() - single
    # Shuffling loses the variance of features that act together. A rise, from training on more
    # rows, applies to that too; a fall, from averaging out noise, does not.
    base = single if change > 0 else max(single, held_out.var())
    return float(_ALLOWANCE * held_out.std() * np.sqrt(max(1 + change / (base or 1), 0)))


def narrowed(scores: Scores, spread: float) -> Scores:
    """Two classes' scores, drawn in about their mean if they vary by more than `spread`."""
    values = scores.values
    if scores.n_classes > 2 or values.std() <= spread:
        return scores
    return scores.with_values(values.mean() + (values - values.mean()) * spread / values.std())
