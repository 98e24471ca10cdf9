"""Trees as arrays, with the training rows that each leaf holds."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from rarefit._kernels.bins import MOST_BINS
from rarefit._kernels.forest import Forest
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Array, Floats, Indices, Record


@dataclass
class Trees(PickledWithoutCaches):
    """All rows start in leaf 0. A tree's split k moves some of its parent's rows to leaf k + 1."""

    sizes: Array  # the splits of each tree
    features: Array  # binned ones, by split
    parents: Array
    sets: Array  # [split, byte]: a bit for each bin that moves, lowest first
    votes: Array  # by leaf, as integers
    totals: Floats  # [leaf, class]: the weight of the training rows

    def __len__(self) -> int:
        return len(self.sizes)

    def to_record(self) -> Record:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(*(record[field.name] for field in fields(cls)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @classmethod
    def of_groups(cls, features: Indices, groups: Indices, bins: Array, weights: Floats) -> Self:
        """A tree on each feature, whose [tree, bin] `groups` are its leaves. No leaf votes yet."""
        sizes = groups.max(1, initial=0).astype(np.int32)
        trees = np.arange(len(sizes)).repeat(sizes)
        leaves = np.arange(len(trees)) - (sizes.cumsum() - sizes)[trees] + 1
        members = (groups[trees] == leaves[:, np.newaxis]).reshape(-1, MOST_BINS)
        arrays = (
            sizes,
            features[trees].astype(np.int32),
            np.zeros(len(trees), np.uint8),
            np.packbits(members, axis=1, bitorder="little"),
            np.zeros(len(trees) + len(sizes), np.int16),
        )
        return cls(*arrays, Forest(bins.shape[1], *arrays).tally(bins, weights))

    def with_votes(self, votes: Floats) -> Self:
        """Rounded, and within what a vote can hold."""
        limits = np.iinfo(np.int16)
        return replace(self, votes=votes.round().clip(limits.min, limits.max).astype(np.int16))

    def forest(self, n_features: int) -> Forest:
        return Forest(n_features, self.sizes, self.features, self.parents, self.sets, self.votes)

    @cached_property
    def first_leaves(self) -> Indices:
        """Of each tree, among all leaves."""
        return (self.sizes + 1).cumsum() - (self.sizes + 1)

    @cached_property
    def split_trees(self) -> Indices:
        return np.arange(len(self)).repeat(self.sizes)

    @cached_property
    def shifts(self) -> tuple[Floats, Floats]:
        """[split, side]: the change in mean vote of rows that stay or move, and their weight."""
        weights = self.totals.sum(1) + 1e-300
        sums, first_splits = weights * self.votes, self.first_leaves - np.arange(len(self))
        shifts, sides = np.zeros((2, len(self.parents), 2))
        for k in reversed(range(self.sizes.max(initial=0))):  # undo split k of every tree
            trees = np.flatnonzero(self.sizes > k)
            splits, firsts = first_splits[trees] + k, self.first_leaves[trees]
            kept, moved = leaves = firsts + np.array([self.parents[splits], [k + 1] * len(trees)])
            means, sides[splits] = sums[leaves] / weights[leaves], weights[leaves].T
            sums[kept] += sums[moved]
            weights[kept] += weights[moved]
            shifts[splits] = (means - sums[kept] / weights[kept]).T
        return shifts, sides
