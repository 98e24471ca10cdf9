"""How the default hypergraph is trained.

Each fold learns its own rates, relevances and hyperedges, and votes on the rows that it holds out.
Those votes choose the radius. The final model takes the folds' mean relevances, and grows from
the whole sample.
"""

from dataclasses import dataclass, replace

import numpy as np

from rarefit._data.examples import Examples
from rarefit._data.training import TrainingData
from rarefit._decision.scores import Scores
from rarefit._kernels.search import search
from rarefit._kernels.votes import votes
from rarefit._types import Floats, Indices
from rarefit._validation import selection
from rarefit._validation.folds import Folds
from rarefit._validation.pilot import Pilot
from rarefit._validation.settings import Settings
from rarefit.hypergraph.growth import Growth
from rarefit.hypergraph.model import SmoothVote, scores_of
from rarefit.hypergraph.space import Space

# For max_edges="auto": half of the rows, so that there are others to replace the poor ones with.
# Prediction time is in proportion, and beyond the most, quality hardly grows.
_FEWEST_EDGES, MOST_EDGES = 100, 3000
# The share of the hyperedges that each round replaces. Further rounds gain no G-mean. Among
# thousands, each has near neighbours to take over its rows, so one large round does as well.
_ROUNDS, _ROUNDS_AT_MOST_EDGES = (0.25, 0.25, 0.25), (0.45,)
# The sample: several rows for each hyperedge. A table of more than the usual cells' rows gets a
# larger one, as far as it is narrow enough to keep that within them.
_RARE_ROWS, _COMMON_ROWS = 8000, 12000
_USUAL_ROWS, _USUAL_COLUMNS, _LARGEST_FACTOR = 100_000, 50, 2.5
_SPARE_ROWS = 1.2  # for each hyperedge that is asked for, since the sample's size is random
_FENCE_REACH = 500**0.5  # quartiles: the scaling draws tails in already, and only codes lie beyond
_WIDEST_RADIUS = 0.16  # nearly the class means; each further rung of the ladder is half of that
_USUAL_RUNG = 2.7  # the mean choice on public sets, for tables too small to choose
# Log-odds against each halving: where the evidence is level, a smoother vote is the safer one.
_RUNG_PRIOR = 0.5


@dataclass
class _Grown:
    """A model, with the points of all the sample's rows."""

    model: SmoothVote
    points: Floats
    n_threads: int | None

    def scores(self, rows: Indices) -> Floats:
        return self.ladder(rows, all_rungs=False)[..., 0]

    def ladder(self, rows: Indices, *, all_rungs: bool = True) -> Floats:
        """[row, score, rung], with the radius halved at each rung."""
        queries = self.points[rows]
        arguments = self.model.points, queries, self.model.bandwidths(queries)
        return scores_of(search(votes, *arguments, n_threads=self.n_threads, all_rungs=all_rungs))


def train(
    data: TrainingData, relative_radius: float | None, max_edges: int | None, settings: Settings
) -> tuple[SmoothVote, Scores]:
    """None stands for "auto"."""
    sample = _draw(data, max_edges or MOST_EDGES, settings)
    space, folds = Space(data, sample, settings.rng), Folds(data, sample, settings)

    def grow(train: Examples, relevances: Floats | None = None) -> _Grown:
        if relevances is None:
            relevances = space.learn_relevances(train, folds.units, max(len(folds), 1))
        return _grow(space, train, relevances, max_edges, settings.rng)

    settings.expect(1)
    by_fold = folds.fit(grow)
    squares = [grown.model.embedding.relevances**2 for grown in by_fold]
    final = grow(sample, np.sqrt(np.mean(squares, axis=0)) if folds else None)
    relative_radius = relative_radius or _choose_radius(folds, by_fold, settings)
    for grown in (*by_fold, final):
        grown.model.relative_radius = relative_radius
    settings.advance()
    return final.model, folds.judge([grown.scores for grown in by_fold], final.scores(folds.shared))


def _draw(data: TrainingData, max_edges: int, settings: Settings) -> Examples:
    factor = min(data.n_weighted_rows / _USUAL_ROWS, _USUAL_COLUMNS / data.schema.n_columns)
    factor, fewest = np.clip(factor, 1, _LARGEST_FACTOR), _SPARE_ROWS * max_edges
    rare = max(factor * _RARE_ROWS / (data.n_classes - 1), fewest)
    common = max(factor * _COMMON_ROWS, fewest)
    sample = Pilot(data, settings.seed, _FENCE_REACH).draw(rare, common, at_least=fewest)
    return replace(sample, block=sample.block.take(slice(None), dense=True))


def _grow(
    space: Space,
    train: Examples,
    relevances: Floats,
    max_edges: int | None,
    rng: np.random.Generator,
) -> _Grown:
    embedding = space.embedding(train, relevances)
    points, n_rows = embedding.place(space.scaled), int(np.count_nonzero(train.weights))
    budget = max_edges or min(max(n_rows // 2, _FEWEST_EDGES), MOST_EDGES)
    growth = Growth(train, points, max(budget, train.n_classes), rng)
    rounds = _ROUNDS if len(growth.seeds) < MOST_EDGES else _ROUNDS_AT_MOST_EDGES
    for share in rounds:
        growth.replace_poor(share)
    edges = growth.edges()
    positions = embedding.points(edges.block(like=train.block))
    model = SmoothVote(embedding, edges, positions, train.n_classes, _WIDEST_RADIUS, len(rounds))
    return _Grown(model, points, train.block.n_threads)


def _choose_radius(folds: Folds, by_fold: list[_Grown], settings: Settings) -> float:
    rung = _USUAL_RUNG
    if folds:
        values = np.moveaxis(folds.predict([grown.ladder for grown in by_fold]), 2, 0)
        usual = folds.held_out(np.ascontiguousarray(values[int(rung)]))
        weights = selection.class_weights(selection.balanced_log_odds(usual), settings.metric)
        merits = (selection.merit_by_likelihood(usual.with_values(v), weights) for v in values)
        rung = selection.choose(merits, _RUNG_PRIOR)
    return _WIDEST_RADIUS / 2**rung
