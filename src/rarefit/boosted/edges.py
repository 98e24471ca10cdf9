"""The trees' leaves as hyperedges. Leaves with the same conditions are one, whose votes add up."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._data.features import Features
from rarefit._types import Array, Floats, Indices
from rarefit.boosted.conditions import Conditions, possible_bins
from rarefit.boosted.model import BoostedModel
from rarefit.boosted.trees import Trees


@dataclass
class Edges:
    """Those that move the training rows most come first."""

    conditions: list[Conditions]
    scores: Indices  # the one that each votes on
    votes: Floats
    totals: Floats  # [edge, class]: the rows of the other classes, and of the score's own
    shares: Floats  # the same, as shares of all such rows
    of_leaves: Indices  # each leaf's edge; -1 if an earlier leaf has it, or it has no vote

    @classmethod
    def of(cls, model: BoostedModel, features: Features) -> Self:
        possible = possible_bins(model.binning, features)
        trees = [ensemble.trees for ensemble in model.ensembles]
        keys = [(s, leaf) for s, t in enumerate(trees) for leaf in _leaf_conditions(t, possible)]
        first_of: dict[tuple[int, Conditions | None], int] = {}
        firsts = np.array([first_of.setdefault(key, i) for i, key in enumerate(keys)], np.intp)
        units = np.repeat([e.unit for e in model.ensembles], [len(t.votes) for t in trees])
        votes = np.bincount(firsts, np.concatenate([t.votes for t in trees]), len(keys)) * units
        totals = np.concatenate([t.totals for t in trees])
        shares = np.concatenate([t.totals * len(t) / t.totals.sum(0).clip(1e-300) for t in trees])
        kept = np.flatnonzero(votes * np.array([leaf is not None for _, leaf in keys], bool))
        kept = kept[np.argsort(-(votes[kept] ** 2) * shares[kept].sum(1), kind="stable")]
        of_leaves = np.full(len(keys), -1)
        of_leaves[kept] = np.arange(len(kept))
        conditions, scores = [keys[i][1] or () for i in kept], [keys[i][0] for i in kept]
        return cls(
            conditions,
            np.array(scores, np.intp),
            votes[kept],
            totals[kept],
            shares[kept],
            of_leaves,
        )

    def __len__(self) -> int:
        return len(self.votes)

    def largest(self, model: BoostedModel, bins: Array, count: int) -> Indices:
        """[row, rank]: the hyperedges of each row with the largest votes, or -1 for no more."""
        found, first = [np.full((count, bins.shape[0] * bins.shape[2]), -1)], 0
        for ensemble, forest in zip(model.ensembles, model.forests, strict=True):
            leaves = forest.leaves(bins) + (first + ensemble.trees.first_leaves)[:, np.newaxis]
            found.append(self.of_leaves.take(leaves))
            first += len(ensemble.trees.votes)
        by_size = np.append(np.argsort(-abs(self.votes), kind="stable"), -1)
        ranks = np.append(by_size[:-1].argsort(), len(self)).astype(np.int32)
        ranks = np.ascontiguousarray(ranks[np.concatenate(found)].T)
        return by_size[np.sort(np.partition(ranks, count - 1)[:, :count])]


def _leaf_conditions(trees: Trees, possible: list[int]) -> list[Conditions | None]:
    """None for a leaf that no row can reach."""
    sets = (int.from_bytes(members, "little") for members in map(bytes, trees.sets))
    splits = zip(trees.features.tolist(), trees.parents.tolist(), sets, strict=True)
    leaves: list[dict[int, int]] = []
    for size in trees.sizes.tolist():
        first = len(leaves)
        leaves.append({})
        for _, (feature, parent, members) in zip(range(size), splits, strict=False):
            kept = leaves[first + parent]
            bins = kept.get(feature, possible[feature])
            leaves.append(kept | {feature: bins & members})
            kept[feature] = bins & ~members
    return [
        tuple(sorted(c for c in leaf.items() if c[1] != possible[c[0]]))
        if all(leaf.values())
        else None
        for leaf in leaves
    ]
