"""The default model: a smooth vote of the hyperedges."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rarefit._fitting.calibration import Calibration
from rarefit._kernels import neighbours
from rarefit._kernels.points import Points
from rarefit._kernels.search import query_work
from rarefit._table.block import Block
from rarefit._types import Floats, Indices
from rarefit.hypergraph.edges import Edges
from rarefit.hypergraph.embedding import Embedding

_SURE = 3.0  # beyond this log-ratio of votes, more of it says less and less


class Voters(NamedTuple):
    """As [row, class, rank]: the hyperedges with the most say in each class's vote."""

    edges: Indices
    shares: Floats  # of their class's vote; 0 where the class has no more voters
    distances: Floats


@dataclass
class Hypergraph(ABC):
    """What the default and the published model share."""

    embedding: Embedding
    edges: Edges
    positions: Floats  # the hyperedges' points
    n_classes: int
    relative_radius: float
    n_iter: int

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def points(self) -> Points:
        return Points(self.positions, self.edges.labels, self.n_classes, self.edges.masses)

    def row_work(self, block: Block) -> float:
        return 30 * block.row_work + query_work(self.points)

    @abstractmethod
    def log_odds(self, block: Block, start: int, stop: int) -> Floats: ...

    @abstractmethod
    def voters(self, queries: Floats, count: int) -> Voters: ...


@dataclass
class SmoothVote(Hypergraph):
    """A hyperedge votes with mass × exp(-distance / (w × span)).

    The paper's span is the greatest distance less the least. Twice the root mean square distance
    is about as large, ignores a stray point, and is known before the search: one sweep will do.
    """

    calibration: Calibration

    @cached_property
    def _cloud(self) -> tuple[Floats, float]:
        return self.positions.mean(0), float(self.positions.var(0).sum())

    def bandwidths(self, queries: Floats) -> Floats:
        centre, variance = self._cloud
        offsets = queries - centre
        squares = np.einsum("ij,ij->i", offsets, offsets).astype(np.float64) + variance
        return 2 * self.relative_radius * np.sqrt(squares.clip(1e-12))

    def log_odds(self, block: Block, start: int, stop: int) -> Floats:
        queries = self.embedding.points(block, start, stop)
        votes = neighbours.votes(self.points, queries, self.bandwidths(queries))
        return self.calibration(scores_of(votes[..., 0]))

    def voters(self, queries: Floats, count: int) -> Voters:
        bandwidths = self.bandwidths(queries)
        totals = neighbours.votes(self.points, queries, bandwidths)
        edges, keys = neighbours.nearest(self.points, queries, None, bandwidths, count)
        widths = bandwidths[:, np.newaxis, np.newaxis]
        distances = (keys + widths * np.log(self.edges.masses[edges])).clip(0)
        return Voters(edges, np.exp((-keys / widths - totals).clip(max=0)), distances)


def scores_of(votes: Floats) -> Floats:
    """From each class's log vote to scores that one slope can calibrate."""
    if votes.shape[1] == 2:
        ratios = votes[:, 1:] - votes[:, :1]
    else:
        ratios = votes - votes.max(1, keepdims=True)
    return _SURE * np.arcsinh(ratios / _SURE)
