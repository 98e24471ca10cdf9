"""Votes for the categories that are too many to have a bin each, such as merchants or postcodes.

They come after the trees, which would otherwise learn to trust a rate that each row's own label
is part of. Held-out rows choose how far they are shrunk, and whether they are used at all.
"""

from collections.abc import Sequence

import numpy as np

from rarefit._kernels.bins import MOST_BINS
from rarefit._kernels.forest import VOTE_UNIT
from rarefit._types import Array, Floats
from rarefit.boosted.members import Member
from rarefit.boosted.problem import Problem
from rarefit.boosted.trees import Trees

_PENALTIES = 0.25 * 3.0 ** np.arange(5)  # for spreads of 2 down to 0.2 log-odds between categories
_LEAST_GAIN = 2  # in held-out log-likelihood; the best of the penalties seldom gains it by chance
_LARGEST_VOTE = 3  # log-odds; Newton's step overshoots where a category's Hessian is small
_GROUPS_A_SIDE = 15  # of like votes, so that all take two vector lookups


def vote_on_rare_levels(
    source: int, members: Sequence[Member], final: Sequence[Member], problem: Problem
) -> tuple[Array, Trees, Floats] | None:
    """For one of `Features.levels`: each feature's group, a tree on the groups, and their log-odds.

    Those are the mean of the `final` members' votes. Each member's scores gain its own.
    """
    places = problem.binned.features.level_ranges[source]
    if len(places) < MOST_BINS:
        return None
    sample = problem.examples
    levels = (sample.block.categories[source][0] - places.start + 1).clip(0)  # 0 if unseen
    sums = {member: _sums(member, levels, len(places) + 1) for member in members}

    def votes(member: Member, penalty: float) -> Floats:
        residuals, hessians = sums[member]
        return (residuals / (hessians + penalty)).clip(-_LARGEST_VOTE, _LARGEST_VOTE)

    losses = [sum(m.loss(votes(m, p)[levels[m.test]]) for m in members) for p in _PENALTIES]
    if min(losses) > sum(member.loss() for member in members) - _LEAST_GAIN:
        return None
    penalty = _PENALTIES[np.argmin(losses)]
    mean = np.mean([votes(member, penalty) for member in final], axis=0)
    for member in members:
        member.scores[: len(levels)] += (votes(member, penalty) / VOTE_UNIT).astype(int)[levels]

    # Most votes are small, so the groups are narrower there.
    largest = abs(mean).max() or 1
    rungs = (np.sign(mean) * np.sqrt(abs(mean) / largest) * _GROUPS_A_SIDE).round().astype(int)
    rungs, groups = np.unique(rungs % (2 * _GROUPS_A_SIDE + 1), return_inverse=True)  # 0 is first
    heights = np.bincount(groups, mean) / np.bincount(groups) * (rungs > 0)
    bins = np.zeros((len(problem.binned.bins), 1, problem.binned.bins.shape[2]), np.uint8)
    bins.ravel()[: len(levels)] = groups[levels]
    leaves = np.arange(MOST_BINS) * (np.arange(MOST_BINS) < len(rungs))
    tree = Trees.of_groups(np.zeros(1, np.intp), leaves[np.newaxis], bins, problem.signed_weights)
    by_feature = np.zeros(len(problem.binned.features), np.uint8)
    by_feature[places.start : places.stop] = groups[1:]
    return by_feature, tree, heights


def _sums(member: Member, levels: Array, n_levels: int) -> list[Floats]:
    """Of the residuals and the Hessians, by level. Unseen levels have none."""
    by_row = (values[: len(levels)] * (levels > 0) for values in member.derivatives())
    return [np.bincount(levels, values, n_levels) for values in by_row]
