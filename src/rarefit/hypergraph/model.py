"""The default model: a smooth vote of the hyperedges."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rarefit._data.block import Block
from rarefit._kernels.points import Points
from rarefit._kernels.search import query_work
from rarefit._kernels.votes import votes, votes_and_voters
from rarefit._pickling import PickledWithoutCaches
from rarefit._types import Floats, Indices, Record
from rarefit.hypergraph.edges import Edges
from rarefit.hypergraph.embedding import Embedding

# A small radius gives log-ratios with long tails. Beyond this one they grow as their log.
_SURE = 3.0
_EMBEDDING_WORK = 30  # in reads of the row


class Voters(NamedTuple):
    """Rows' scores and, as [row, class, rank], the largest voters of each class."""

    scores: Floats  # [row, score], of the whole vote
    edges: Indices
    shares: Floats  # of their class's vote; 0 where the class has no more voters
    distances: Floats


@dataclass
class Hypergraph(PickledWithoutCaches, ABC):
    """What the default and the published model share."""

    embedding: Embedding
    edges: Edges
    positions: Floats  # the hyperedges' points
    n_classes: int
    relative_radius: float
    n_iter: int
    may_round: bool = field(default=True, kw_only=True)  # its points to 16 bits, for speed

    def to_record(self) -> Record:
        return {
            "embedding": self.embedding.to_record(),
            "edges": self.edges.to_record(),
            "positions": self.positions,
            "n_classes": self.n_classes,
            "relative_radius": self.relative_radius,
            "n_iter": self.n_iter,
            "may_round": self.may_round,
            "samples": None,
        }

    @classmethod
    def from_record(cls, record: Record, **own_fields: Any) -> Self:
        fields: Record = {
            "embedding": Embedding.from_record(record["embedding"]),
            "edges": Edges.from_record(record["edges"]),
        }
        names = "positions", "n_classes", "relative_radius", "n_iter", "may_round"
        return cls(**({name: record[name] for name in names} | fields | own_fields))

    @cached_property
    def points(self) -> Points:
        by_edge = self.positions, self.edges.labels
        return Points(*by_edge, self.n_classes, self.edges.masses, may_round=self.may_round)

    def row_work(self, block: Block) -> float:
        return _EMBEDDING_WORK * block.row_work + query_work(self.points)

    @abstractmethod
    def scores(self, block: Block, start: int, stop: int) -> Floats: ...

    @abstractmethod
    def voters(self, queries: Floats, count: int) -> Voters: ...


@dataclass
class SmoothVote(Hypergraph):
    """A hyperedge votes with mass × exp(-distance / (w × span)).

    The paper's span is the greatest distance less the least. Twice the root mean square distance
    is about as large, ignores a stray point, and is known before the search: one sweep will do.
    """

    @cached_property
    def _cloud(self) -> tuple[Floats, float]:
        return self.positions.mean(0), float(self.positions.var(0).sum())

    def bandwidths(self, queries: Floats) -> Floats:
        centre, variance = self._cloud
        offsets = queries - centre
        squares = np.einsum("ij,ij->i", offsets, offsets).astype(np.float64) + variance
        return 2 * self.relative_radius * np.sqrt(squares.clip(1e-12))

    def scores(self, block: Block, start: int, stop: int) -> Floats:
        queries = self.embedding.points(block, start, stop)
        return scores_of(votes(self.points, queries, self.bandwidths(queries))[..., 0])

    def voters(self, queries: Floats, count: int) -> Voters:
        bandwidths = self.bandwidths(queries)
        totals, edges, keys = votes_and_voters(self.points, queries, bandwidths, count)
        widths = bandwidths[:, np.newaxis, np.newaxis]
        distances = (keys + widths * np.log(self.edges.masses[edges])).clip(0)
        shares = np.exp((-keys / widths - totals).clip(max=0))
        return Voters(scores_of(totals[..., 0]), edges, shares, distances)


def scores_of(totals: Floats) -> Floats:
    """From each class's log vote to scores that one slope can calibrate."""
    if totals.shape[1] == 2:
        ratios = totals[:, 1:] - totals[:, :1]
    else:
        ratios = totals - totals.max(1, keepdims=True)
    return _SURE * np.arcsinh(ratios / _SURE)
