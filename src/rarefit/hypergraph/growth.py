"""Grows a bounded set of hyperedges, and replaces the poor ones.

A hyperedge starts at a sample. Every sample lends its weight to the nearest hyperedge of its
class, so few hyperedges can vote for many rows. Each round replaces those that are worth least
with new ones, grown where samples lie nearer to another class than to their own.
"""

import numpy as np

from rarefit._data.examples import Examples
from rarefit._kernels import confidence, neighbours
from rarefit._kernels.points import Points
from rarefit._kernels.search import search
from rarefit._types import Array, Floats, Indices
from rarefit.hypergraph.edges import Edges


def share_out(budget: int, available: Indices) -> Indices:
    """An equal part of the budget for each class, with what one cannot use going to the rest."""
    parts = np.zeros_like(available)
    for done, label in enumerate(np.argsort(available, kind="stable")):
        parts[label] = min(available[label], (budget - parts.sum()) // (len(available) - done))
    return parts


class Growth:
    """Hyperedges for the rows of `train` that have weight, whose `points` are given."""

    def __init__(
        self, train: Examples, points: Floats, budget: int, rng: np.random.Generator
    ) -> None:
        self._train, self._rng = train, rng
        self._rows = np.flatnonzero(train.weights)
        self._points = points if len(self._rows) == len(points) else points[self._rows]
        self._labels, self._weights = train.labels[self._rows], train.weights[self._rows]
        self._members = [np.flatnonzero(self._labels == k) for k in range(train.n_classes)]
        parts = share_out(budget, np.bincount(self._labels))
        self.seeds = np.concatenate(
            [rng.permutation(rows)[:part] for rows, part in zip(self._members, parts, strict=True)]
        )
        self.nearest, self.distances = self._search(slice(None), np.arange(parts.sum()))

    def replace_poor(self, share: float) -> None:
        """One round, which replaces this share of each class's hyperedges."""
        confidences, prototypes, difficulties = self._measure()
        is_spare = np.ones(len(difficulties), bool)
        is_spare[self.seeds] = False
        # A sample that lies right on a hyperedge needs no other, but does need that one.
        is_on_edge = is_spare & (self.distances[np.arange(len(is_spare)), self._labels] == 0)
        worth = confidences * np.bincount(prototypes, self._weights * (difficulties + is_on_edge))
        is_new = np.zeros(len(self.seeds), bool)
        for label, members in enumerate(self._members):
            edges, spare = (
                np.flatnonzero(self._labels[self.seeds] == label),
                members[is_spare[members]],
            )
            count = min(int(share * len(edges)), len(spare))
            poor = edges[worth[edges].argsort(kind="stable")[:count]]
            # Weighted sampling without replacement, by exponential keys.
            keys = self._rng.exponential(size=len(spare)) / (difficulties[spare] + 1e-12)
            self.seeds[poor], is_new[poor] = spare[keys.argsort()[:count]], True
        if is_new.any():
            self._update_nearest(is_new)

    def _update_nearest(self, is_new: Array) -> None:
        """Only a sample that lost its nearest, and has no nearer new one, searches the old ones."""
        nearest, distances = self._search(slice(None), np.flatnonzero(is_new))
        is_nearer = distances < self.distances
        is_lost = is_new[self.nearest] & ~is_nearer
        is_taken = is_nearer | is_lost
        self.nearest = np.where(is_taken, nearest, self.nearest)
        self.distances = np.where(is_taken, distances, self.distances)
        for label in range(self._train.n_classes):
            lost = np.flatnonzero(is_lost[:, label])
            old = np.flatnonzero(~is_new & (self._labels[self.seeds] == label))
            nearest, distances = (found[:, label] for found in self._search(lost, old))
            wins = distances <= self.distances[lost, label]
            self.nearest[lost[wins], label] = nearest[wins]
            self.distances[lost[wins], label] = distances[wins]

    def edges(self) -> Edges:
        """Each inherits its sample's categories, and the mean numbers of the rows nearest to it."""
        confidences, prototypes, _ = self._measure()
        block, labels = self._train.block, self._labels[self.seeds]
        seeds = block.take(self._rows[self.seeds])
        numbers = confidence.centre(
            block.numbers, self._rows, prototypes, self._weights, seeds.numbers.astype(np.float64)
        )
        masses = np.bincount(prototypes, self._weights) / self._train.class_totals[labels]
        return Edges(numbers, seeds.levels(), labels, masses.clip(1e-12, 1), confidences)

    def _measure(self) -> tuple[Floats, Indices, Floats]:
        own_edges = np.full(len(self._rows), -1)
        own_edges[self.seeds] = np.arange(len(self.seeds))
        related, prototypes, difficulties = confidence.relate(
            self.nearest, self.distances, own_edges, self._labels, self._weights, len(self.seeds)
        )
        labels, totals = self._labels[self.seeds], self._train.class_totals
        return confidence.confidence(related, labels, totals), prototypes, difficulties

    def _search(self, samples: Indices | slice, edges: Indices) -> tuple[Indices, Floats]:
        """The samples' nearest of these hyperedges in each class, their own aside."""
        seeds = self.seeds[edges]
        units = np.full(len(self._rows), -1, np.int32)
        units[seeds] = seeds
        labels, n_threads = self._labels[seeds], self._train.block.n_threads
        points = Points(self._points[seeds], labels, self._train.n_classes, units=units[seeds])
        found, distances = search(
            neighbours.nearest, points, self._points[samples], units[samples], n_threads=n_threads
        )
        return np.append(edges, -1)[found[..., 0]], distances[..., 0]
