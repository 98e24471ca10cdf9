"""N-HyperGraph as Hu et al. give it. docs/methods.md marks the steps that are our reading."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarefit._fitting.sampling import draw_all
from rarefit._fitting.settings import Settings
from rarefit._kernels import confidence, neighbours
from rarefit._kernels.points import Points
from rarefit._kernels.search import search
from rarefit._table.block import Block
from rarefit._table.examples import Examples
from rarefit._table.schema import Schema
from rarefit._table.training import TrainingData
from rarefit._types import Floats, Indices
from rarefit.hypergraph import rates
from rarefit.hypergraph.edges import Edges
from rarefit.hypergraph.embedding import Embedding
from rarefit.hypergraph.model import Hypergraph, Voters
from rarefit.hypergraph.scaling import Scaling

EDGES_PER_SAMPLE = 5
MOST_ROUNDS = 20
_INHERITED = 0.7
_NEAREST = 5
_GOOD_ACCURACY = 0.95
_ROUNDING = 1 + 1e-6  # a point exactly on the radius is inside


@dataclass
class CountedVote(Hypergraph):
    """The hyperedges within a row's radius vote. The radius comes from the training samples."""

    samples: Floats

    @cached_property
    def _sample_points(self) -> Points:
        return Points(self.samples, np.zeros(len(self.samples), int), 1)

    def log_odds(self, block: Block, start: int, stop: int) -> Floats:
        queries = self.embedding.points(block, start, stop)
        return imbalance_aware_vote(self._count(queries), self.edges.labels)

    def voters(self, queries: Floats, count: int) -> Voters:
        counts = self._count(queries)[..., np.newaxis]
        edges, distances = neighbours.nearest(self.points, queries, count=count)
        return Voters(edges, (np.arange(count) < counts) / counts.clip(1), distances)

    def _count(self, queries: Floats) -> Floats:
        limits = squared_radii(
            neighbours.extremes(self._sample_points, queries), self.relative_radius
        )
        counts = neighbours.within(self.points, queries, limits)
        return or_five_nearest(counts, self.points, queries, 1)


def squared_radii(extremes: Floats, relative_radius: float) -> Floats:
    least, most = extremes.T
    return (least + relative_radius * (most - least)) ** 2 * _ROUNDING


def or_five_nearest(
    found: Floats, points: Points, queries: Floats, n_threads: int | None
) -> Floats:
    """The masses `found` by class. Where there were none, those of the five nearest and ties."""
    is_lonely = ~found.any(1)
    lonely = queries[is_lonely]
    distances = search(neighbours.nearest, points, lonely, n_threads=n_threads, count=_NEAREST)[1]
    fifth = np.sort(distances.reshape(-1, 2 * _NEAREST).astype(np.float64))[:, _NEAREST - 1]
    found = found.copy()
    found[is_lonely] = search(
        neighbours.within, points, lonely, fifth**2 * _ROUNDING, n_threads=n_threads
    )
    return found


def imbalance_aware_vote(counts: Floats, edge_labels: Indices) -> Floats:
    """Positive where negatives / positives falls short of the hyperedges' imbalance, squared."""
    totals = np.bincount(edge_labels, minlength=2).clip(1)
    weighted = counts * (totals[::-1] / totals.max()) ** 2 + 1e-12
    return np.log(weighted[:, 1:] / weighted[:, :1])


def train_published(
    data: TrainingData,
    relative_radius: float,
    max_edges: int | None,
    min_confidence: float,
    settings: Settings,
) -> CountedVote:
    """Classify the samples, replace the hyperedges that fail, and repeat."""
    nursery = _Nursery(data, relative_radius, settings.rng)
    samples, sample = nursery.samples, nursery.sample
    seeds = np.tile(settings.rng.permutation(len(sample)), EDGES_PER_SAMPLE)[:max_edges]
    edges, positions = nursery.grow(seeds)
    counts = nursery.votes(positions, edges.labels)
    settings.expect(MOST_ROUNDS)
    for n_rounds in range(MOST_ROUNDS + 1):
        points = Points(positions, edges.labels, 2)
        voted = or_five_nearest(counts, points, samples, data.n_threads)
        is_right = (imbalance_aware_vote(voted, edges.labels)[:, 0] > 0) == sample.labels
        failing = np.flatnonzero((edges.confidences < min_confidence) | (edges.confidences == 0))
        accuracy = np.average(is_right, weights=sample.masses)
        if accuracy > _GOOD_ACCURACY or not len(failing) or n_rounds == MOST_ROUNDS:
            break
        counts -= nursery.votes(positions[failing], edges.labels[failing])
        new, positions[failing] = nursery.grow(
            settings.rng.integers(len(sample), size=len(failing))
        )
        counts += nursery.votes(positions[failing], new.labels)
        edges.numbers[failing], edges.slots[:, failing] = new.numbers, new.slots
        edges.labels[failing], edges.confidences[failing] = new.labels, new.confidences
        settings.advance()
    return CountedVote(nursery.embedding, edges, positions, 2, relative_radius, n_rounds, samples)


class _Nursery:
    """The training samples with their neighbourhoods, from which hyperedges grow."""

    def __init__(
        self, data: TrainingData, relative_radius: float, rng: np.random.Generator
    ) -> None:
        self._schema, self._rng, self._n_threads = data.schema, rng, data.n_threads
        self.sample, self.embedding = _embed(data)
        self.samples = self.embedding.points(self.sample.block)
        numbers = self.sample.block.numbers
        self._ranges = numbers.min(0), numbers.max(0)
        self._levels = [np.unique(slots) for slots in self.sample.block.slots()]
        labels, masses = self.sample.labels, self.sample.masses
        own = np.arange(len(labels), dtype=np.int32)
        self._plain = Points(self.samples, labels, 2, masses, own)
        extremes = self._search(neighbours.extremes, self._plain, self.samples, own)
        self._limits = squared_radii(extremes, relative_radius)
        # Less its squared radius, a sample's distance is negative to what its neighbourhood holds.
        self._holders = Points(self.samples, labels, 2, masses, bias=-self._limits)

    def grow(self, seeds: Indices) -> tuple[Edges, Floats]:
        """New hyperedges, and their points."""
        block, totals = self._inherit(seeds), self.sample.class_totals
        positions = self.embedding.points(block)
        related = self._search(neighbours.within, self._holders, positions, np.zeros(len(seeds)))
        related = or_five_nearest(related, self._plain, positions, self._n_threads)
        minority = int(totals[1] <= totals[0])
        shares = related / totals
        labels = (self._rng.random(len(seeds)) < totals[1] / totals.sum()).astype(np.uint8)
        labels[shares[:, minority] > shares[:, 1 - minority]] = minority
        confidences = confidence.confidence(related, labels, totals)
        return Edges(
            block.numbers, block.slot_matrix(), labels, np.ones(len(seeds)), confidences
        ), positions

    def votes(self, positions: Floats, labels: Indices) -> Floats:
        """How many of these hyperedges each sample's neighbourhood holds, by class."""
        points = Points(positions, labels, 2)
        return self._search(neighbours.within, points, self.samples, self._limits)

    def _inherit(self, seeds: Indices) -> Block:
        """Seven in ten attributes from the seed, and the rest drawn uniformly from their ranges."""
        parents, n_columns = self.sample.block.take(seeds), self._schema.n_columns
        pattern = np.arange(n_columns) >= round(_INHERITED * n_columns)
        is_drawn = self._rng.permuted(np.tile(pattern, (len(seeds), 1)), axis=1)
        drawn = self._rng.uniform(*self._ranges, parents.numbers.shape)
        numbers = np.where(is_drawn[:, self._schema.numeric], drawn, parents.numbers)
        slots = parents.slot_matrix()
        for row, index, levels in zip(slots, self._schema.nominal, self._levels, strict=True):
            row[is_drawn[:, index]] = self._rng.choice(levels, is_drawn[:, index].sum())
        return parents.with_rows(numbers, slots)

    def _search(self, *arguments: object) -> Floats:
        return search(*arguments, n_threads=self._n_threads)  # type: ignore[arg-type]


def _embed(data: TrainingData) -> tuple[Examples, Embedding]:
    """All rows with their gaps filled, and the paper's distance: range scaling and plain VDM."""
    schema, sample = data.schema, draw_all(data)
    block = sample.block.take(slice(None), dense=True)
    stand_ins = _modes_for_gaps(schema, rates.class_masses(sample).sum(1))
    numbers = np.where(np.isnan(block.numbers), schema.fills, block.numbers)
    sample = replace(sample, block=block.with_rows(numbers, stand_ins[block.slot_matrix()]))
    prior = sample.class_totals / sample.class_totals.sum()
    table = rates.coordinates(rates.class_masses(sample), prior, 0)[stand_ins]
    # The paper has no gap indicators.
    weights = np.repeat([1.0, 0, 1], [len(schema.numeric), len(schema.gaps), len(schema.nominal)])
    scaling = Scaling.by_range(numbers, schema.fills)
    return sample, Embedding(scaling, table, np.zeros((0, schema.width)), weights)


def _modes_for_gaps(schema: Schema, masses: Floats) -> Indices:
    """Each slot itself, but a column's most frequent category in place of its gaps."""
    stand_ins = np.arange(schema.width, dtype=np.int32)
    for levels, first in zip(schema.levels, schema.offsets, strict=False):
        if len(levels) > 1 and levels[-1] is None:
            gap = first + len(levels) - 1
            stand_ins[gap] = first + masses[first:gap].argmax()
    return stand_ins
