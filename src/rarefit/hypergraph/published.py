"""N-HyperGraph as Hu et al. give it. docs/methods.md marks the steps that are our reading."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rarefit._data.block import UNSEEN, Block
from rarefit._data.examples import Examples
from rarefit._data.features import Features
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._kernels import confidence, neighbours
from rarefit._kernels.points import Points
from rarefit._kernels.search import search
from rarefit._logistic import layout
from rarefit._types import Floats, Indices, Record
from rarefit._validation.folds import Folds, Scorer
from rarefit._validation.sampling import draw_all
from rarefit._validation.settings import Settings
from rarefit.hypergraph import rates
from rarefit.hypergraph.edges import Edges
from rarefit.hypergraph.embedding import Embedding
from rarefit.hypergraph.model import Hypergraph, Voters
from rarefit.hypergraph.scaling import Scaling

# The paper's constants, and our readings where it has none.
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

    def to_record(self) -> Record:
        return super().to_record() | {"samples": self.samples}

    @cached_property
    def _sample_points(self) -> Points:
        return Points(self.samples, np.zeros(len(self.samples), int), 1)

    def scores(self, block: Block, start: int, stop: int) -> Floats:
        queries = self.embedding.points(block, start, stop)
        return imbalance_aware_vote(self._count(queries), self.edges.labels)

    def voters(self, queries: Floats, count: int) -> Voters:
        counts = self._count(queries)
        scores, counts = imbalance_aware_vote(counts, self.edges.labels), counts[..., np.newaxis]
        edges, distances = neighbours.nearest(self.points, queries, count=count)
        return Voters(scores, edges, (np.arange(count) < counts) / counts.clip(1), distances)

    def _count(self, queries: Floats) -> Floats:
        limits = squared_radii(
            neighbours.extremes(self._sample_points, queries), self.relative_radius
        )
        counts = neighbours.within(self.points, queries, limits)
        return or_five_nearest(counts, self.points, self.edges.masses, queries, 1)


def squared_radii(extremes: Floats, relative_radius: float) -> Floats:
    least, most = extremes.T
    return (least + relative_radius * (most - least)) ** 2 * _ROUNDING


def or_five_nearest(
    found: Floats, points: Points, masses: Floats, queries: Floats, n_threads: int | None
) -> Floats:
    """The `masses` `found` by class. Where there were none, those of the five nearest and ties."""
    empty = np.flatnonzero(~found.any(1))
    numbers, distances = search(
        neighbours.nearest, points, queries[empty], n_threads=n_threads, count=_NEAREST + 1
    )
    squares = distances.astype(np.float64) ** 2
    limits = np.sort(squares.reshape(-1, 2 * (_NEAREST + 1)))[:, _NEAREST - 1] * _ROUNDING
    is_inside = (squares <= limits[:, np.newaxis, np.newaxis]) & (numbers >= 0)
    found = found.copy()
    found[empty] = (masses[numbers] * is_inside).sum(2)
    tied = is_inside[..., -1].any(1)  # so there may be more than were listed
    found[empty[tied]] = search(
        neighbours.within, points, queries[empty[tied]], limits[tied], n_threads=n_threads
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
) -> tuple[CountedVote, Scores | None]:
    """The paper has no folds. Where the user asks for them, they only judge the model."""
    sample = draw_all(data)

    def fit(train: Examples) -> CountedVote:
        train = train.take(np.flatnonzero(train.weights))
        neighbourhoods = _Neighbourhoods(train, data.features, relative_radius, settings.rng)
        return _replace_failing(neighbourhoods, max_edges, min_confidence, settings)

    def scorer(model: CountedVote) -> Scorer:
        return lambda rows: model.scores(sample.block.take(rows), 0, len(rows))

    model = fit(sample)
    if settings.cv is None and not data.has_groups:
        return model, None
    folds = Folds(data, sample, settings)
    return model, folds.judge(list(map(scorer, folds.fit(fit))), scorer(model)(folds.shared))


def _replace_failing(
    neighbourhoods: "_Neighbourhoods",
    max_edges: int | None,
    min_confidence: float,
    settings: Settings,
) -> CountedVote:
    """Classify the samples, replace the hyperedges that fail, and repeat."""
    samples, sample = neighbourhoods.samples, neighbourhoods.sample
    seeds = np.tile(settings.rng.permutation(len(sample)), EDGES_PER_SAMPLE)[:max_edges]
    edges, positions = neighbourhoods.grow(seeds)
    counts = neighbourhoods.votes(positions, edges.labels)
    settings.expect(MOST_ROUNDS)
    for n_rounds in range(MOST_ROUNDS + 1):
        points = Points(positions, edges.labels, 2)
        voted = or_five_nearest(counts, points, edges.masses, samples, sample.block.n_threads)
        is_right = (imbalance_aware_vote(voted, edges.labels)[:, 0] > 0) == sample.labels
        failing = np.flatnonzero((edges.confidences < min_confidence) | (edges.confidences == 0))
        accuracy = np.average(is_right, weights=sample.weights)
        if accuracy > _GOOD_ACCURACY or not len(failing) or n_rounds == MOST_ROUNDS:
            break
        counts -= neighbourhoods.votes(positions[failing], edges.labels[failing])
        new, positions[failing] = neighbourhoods.grow(
            settings.rng.integers(len(sample), size=len(failing))
        )
        counts += neighbourhoods.votes(positions[failing], new.labels)
        edges.numbers[failing], edges.levels[:, failing] = new.numbers, new.levels
        edges.labels[failing], edges.confidences[failing] = new.labels, new.confidences
        settings.advance()
    embedding, radius = neighbourhoods.embedding, neighbourhoods.relative_radius
    return CountedVote(embedding, edges, positions, 2, radius, n_rounds, samples)


class _Neighbourhoods:
    """The training samples with their neighbourhoods, from which hyperedges grow."""

    def __init__(
        self, sample: Examples, features: Features, relative_radius: float, rng: np.random.Generator
    ) -> None:
        self._features, self._rng, self._n_threads = features, rng, sample.block.n_threads
        self.relative_radius = relative_radius
        self.sample, self.embedding = _embed(sample, features)
        self.samples = self.embedding.points(self.sample.block)
        numbers = self.sample.block.numbers
        self._ranges = numbers.min(0), numbers.max(0)
        self._levels = [np.unique(levels) for levels in self.sample.block.levels()]
        labels, masses = self.sample.labels, self.sample.weights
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
        related = or_five_nearest(
            related, self._plain, self.sample.weights, positions, self._n_threads
        )
        minority = int(totals[1] <= totals[0])
        shares = related / totals
        labels = (self._rng.random(len(seeds)) < totals[1] / totals.sum()).astype(np.uint8)
        labels[shares[:, minority] > shares[:, 1 - minority]] = minority
        confidences = confidence.confidence(related, labels, totals)
        return Edges(
            block.numbers, block.levels(), labels, np.ones(len(seeds)), confidences
        ), positions

    def votes(self, positions: Floats, labels: Indices) -> Floats:
        """How many of these hyperedges each sample's neighbourhood holds, by class."""
        points = Points(positions, labels, 2)
        return self._search(neighbours.within, points, self.samples, self._limits)

    def _inherit(self, seeds: Indices) -> Block:
        """Seven in ten attributes from the seed, and the rest drawn uniformly from their ranges."""
        parents, n_columns = self.sample.block.take(seeds), self._features.schema.n_columns
        pattern = np.arange(n_columns) >= round(_INHERITED * n_columns)
        is_drawn = self._rng.permuted(np.tile(pattern, (len(seeds), 1)), axis=1)
        drawn = self._rng.uniform(*self._ranges, parents.numbers.shape)
        numbers = np.where(is_drawn[:, self._features.schema.numeric], drawn, parents.numbers)
        inherited = parents.levels()
        for row, index, levels in zip(
            inherited, self._features.level_columns, self._levels, strict=True
        ):
            row[is_drawn[:, index]] = self._rng.choice(levels, is_drawn[:, index].sum())
        return parents.with_rows(numbers, inherited)

    def _search(self, *arguments: object) -> Floats:
        return search(*arguments, n_threads=self._n_threads)  # type: ignore[arg-type]


def _embed(sample: Examples, features: Features) -> tuple[Examples, Embedding]:
    """The rows with their gaps filled, and the paper's distance: range scaling and plain VDM."""
    block = sample.block.take(slice(None), dense=True)
    stand_ins = _modes_for_gaps(features, rates.level_totals(sample).sum(1))
    numbers = np.where(np.isnan(block.numbers), features.fills, block.numbers)
    sample = replace(sample, block=block.with_rows(numbers, stand_ins[block.levels()]))
    prior = sample.class_totals / sample.class_totals.sum()
    table = rates.coordinates(rates.level_totals(sample), prior, 0)[stand_ins]
    # The paper has no gap indicators, and no linear score.
    counts = features.n_numbers, len(features.indicators), len(features.level_ranges)
    no_scores = layout.lay_out(0, np.zeros((0, len(features))))
    scaling = Scaling.by_range(numbers, features.fills)
    return sample, Embedding(scaling, table, no_scores, np.repeat([1.0, 0, 1], counts))


def _modes_for_gaps(features: Features, totals: Floats) -> Indices:
    """Each feature itself, but a column's most frequent category in place of its gaps."""
    stand_ins = np.array([*range(len(features)), UNSEEN], np.int32)
    for levels, places in zip(features.levels, features.level_ranges, strict=True):
        if len(levels) > 1 and levels[-1] is None:
            stand_ins[places[-1]] = places[0] + totals[places[0] : places[-1]].argmax()
    return stand_ins
