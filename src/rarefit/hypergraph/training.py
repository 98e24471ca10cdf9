"""How the default hypergraph is trained.

Each fold learns its own rates, weights and hyperedges, and votes on the rows that it holds out.
Those votes choose the radius, the calibration and the threshold. The final model takes the
folds' mean weights, and grows from the whole sample.
"""

from dataclasses import replace

import numpy as np

from rarefit._fitting.calibration import Calibration
from rarefit._fitting.decision import Decision, decide
from rarefit._fitting.folds import Folds, make_folds
from rarefit._fitting.scored import Scored
from rarefit._fitting.settings import Settings
from rarefit._kernels import neighbours
from rarefit._kernels.search import search
from rarefit._table.examples import Examples
from rarefit._table.training import TrainingData
from rarefit._types import Floats
from rarefit.hypergraph import radius
from rarefit.hypergraph.growth import ROUNDS, Growth
from rarefit.hypergraph.model import SmoothVote, scores_of
from rarefit.hypergraph.space import Space
from rarefit.linear.pilot import Pilot

MOST_EDGES = 3000  # for max_edges="auto"
_RARE_ROWS, _COMMON_ROWS = 8000, 12000  # in the sample
_PLENTY = 4000  # rare rows, of which a quarter can be spared
_USUAL_RADIUS = 0.025  # where too few rows are known to choose one


def train(
    data: TrainingData, relative_radius: float | None, max_edges: int | None, settings: Settings
) -> tuple[SmoothVote, Decision]:
    """The calibrated model and its threshold. None stands for "auto"."""
    sample = _draw(data, max_edges or MOST_EDGES, settings)
    builder = _Builder(Space(data, sample, settings.rng), max_edges, settings)
    # Hyperedges grown anew score a little differently, which on a large table is more than a
    # limit's margin. There the model that was validated is the one to keep.
    is_large = np.bincount(sample.labels).min() >= _PLENTY and len(sample) > 2 * (max_edges or 0)
    keeps_fold = is_large and settings.has_limit and settings.cv is None
    folds = make_folds(data, sample, replace(settings, cv=4) if keeps_fold else settings)
    folds.folds = folds.folds[: 1 if keeps_fold else None]
    settings.expect(len(folds.folds) + 1)

    models: list[SmoothVote] = []
    held_out = None
    if folds.folds:
        models, held_out = _validate(builder, sample, folds, relative_radius)
    if not models:
        weights = builder.space.learn_weights(sample, folds.units, 1)
        model = builder.build(sample, weights, relative_radius or _USUAL_RADIUS)[0]
    elif keeps_fold:
        [model] = models
    else:
        weights = np.sqrt(np.mean([model.embedding.weights**2 for model in models], axis=0))
        model = builder.build(sample, weights, models[0].relative_radius)[0]

    def own_scores() -> Scored:
        points = model.embedding.place(builder.space.scaled)
        return Scored.in_sample(sample, scores_of(builder.vote(model, points)[..., 0]))

    decision = decide(held_out, own_scores, settings.metric, data.class_totals)
    return replace(model, calibration=decision.calibration), decision


def _draw(data: TrainingData, max_edges: int, settings: Settings) -> Examples:
    # A long table earns a larger sample, as far as it is narrow enough to keep that small.
    factor = np.clip(min(data.n_weighted_rows / 100_000, 50 / data.schema.n_columns), 1, 2.5)
    rare = max(factor * _RARE_ROWS / (data.n_classes - 1), 1.2 * max_edges)
    common = max(factor * _COMMON_ROWS, 1.2 * max_edges)
    sample = Pilot(data, settings.seed).draw(rare, common, at_least=1.2 * max_edges)
    return replace(sample, block=sample.block.take(slice(None), dense=True))


class _Builder:
    def __init__(self, space: Space, max_edges: int | None, settings: Settings) -> None:
        self.space, self.settings, self._max_edges = space, settings, max_edges

    def build(
        self, train: Examples, weights: Floats, relative_radius: float
    ) -> tuple[SmoothVote, Floats]:
        """An uncalibrated model, and the points of all the sample's rows."""
        embedding = self.space.embedding(train, weights)
        points = embedding.place(self.space.scaled)
        budget = self._max_edges or min(
            MOST_EDGES, max(int(np.count_nonzero(train.masses)) // 2, 100)
        )
        growth = Growth(train, points, max(budget, train.n_classes), self.settings.rng)
        for _ in range(ROUNDS):
            growth.replace_poor()
        edges = growth.edges()
        positions = embedding.points(edges.block(like=train.block))
        self.settings.advance()
        arguments = positions, train.n_classes, relative_radius, ROUNDS, Calibration(1, np.zeros(1))
        return SmoothVote(embedding, edges, *arguments), points

    def vote(self, model: SmoothVote, queries: Floats, all_rungs: bool = False) -> Floats:
        arguments = model.points, queries, model.bandwidths(queries)
        n_threads = self.space.scaled.n_threads
        return search(neighbours.votes, *arguments, n_threads=n_threads, all_rungs=all_rungs)


def _validate(
    builder: _Builder, sample: Examples, folds: Folds, relative_radius: float | None
) -> tuple[list[SmoothVote], Scored]:
    """The folds' models at the chosen radius, and their held-out scores."""
    trials = []
    for fold in folds.folds:
        weights = builder.space.learn_weights(fold.train, folds.units, len(folds.folds))
        model, points = builder.build(fold.train, weights, radius.WIDEST)
        trials.append((model, points[fold.test]))

    def held_out(at: float, *, all_rungs: bool) -> list[Scored]:
        votes = [builder.vote(replace(m, relative_radius=at), q, all_rungs) for m, q in trials]
        rungs = np.moveaxis(np.concatenate(votes), 2, 0)
        return [Scored.held_out(sample, folds.rows, scores_of(rung)) for rung in rungs]

    if relative_radius is None:
        ladder = held_out(radius.WIDEST, all_rungs=True)
        relative_radius = radius.choose_radius(ladder, builder.settings.metric)
    [scored] = held_out(relative_radius, all_rungs=False)
    models = [replace(model, relative_radius=relative_radius) for model, _ in trials]
    return models, folds.allow_for_units(scored)
