"""A weight for each coordinate, by how much it helps neighbours to predict the class."""

from functools import reduce
from operator import add

import numpy as np

from rarefit._fitting import solver
from rarefit._kernels import relevance
from rarefit._kernels.points import Points
from rarefit._kernels.search import in_chunks
from rarefit._table.examples import Examples
from rarefit._types import Floats, Indices

_SPREAD = 8.0  # the points' starting spread, in bandwidths of the vote
_FLOOR = 0.03  # added to each probability, so that a mislabelled row has a bounded pull
_BIAS = 1e-4
_MOST_STEPS = 15
_ROWS = 300  # of each class, and twice that of the commonest
_MORE_ROWS = 900  # where there is only one fold to fit


def choose_rows(
    train: Examples, n_folds: int, rng: np.random.Generator
) -> tuple[Indices, Floats, Indices]:
    """The voters, their masses with each class adding up to 1, and which of them are voted on."""
    size = max(_ROWS, _MORE_ROWS // n_folds) * 2 // train.n_classes + 1
    # Priority sampling, which keeps the sums of uneven weights unbiased.
    priorities = train.masses / (1 - rng.random(len(train)))
    order = np.argsort(-priorities)[: np.count_nonzero(train.masses)]
    by_class = [order[train.labels[order] == label] for label in range(train.n_classes)]
    commonest = max(by_class, key=len)
    n_queries = max(size // 2, min(size, *map(len, by_class)))
    voters, masses, is_query = [], [], []
    for ranked in by_class:
        count = 2 * size if ranked is commonest else size
        voters.append(ranked[:count])
        mass = train.masses[voters[-1]].clip(priorities[ranked[count : count + 1]].sum())
        masses.append(mass / mass.sum())
        is_query.append(np.arange(len(mass)) < n_queries)
    return np.concatenate(voters), np.concatenate(masses), np.flatnonzero(np.concatenate(is_query))


def fit_weights(
    voters: Floats,
    queries: Floats,
    chosen: tuple[Indices, Floats, Indices],
    train: Examples,
    units: Indices,
) -> Floats:
    """Maximise the class-balanced leave-one-out likelihood, under a prior of equal weights.

    `voters` and `queries` are the coordinates of the rows that `choose_rows` has `chosen`.
    """
    rows, masses, asked = chosen
    labels, units = train.labels[rows], units[rows].astype(np.int32)
    weights = masses[asked] / np.bincount(labels[asked], masses[asked])[labels[asked]]
    weights *= 2 / train.n_classes
    penalty = float((weights**2).sum().clip(max=1))  # one over the rows that the evidence is worth
    by_query = units[asked], labels[asked], weights
    n_coordinates, bias = voters.shape[1], np.full(len(rows), _BIAS)
    start = _SPREAD / (np.sqrt(voters.var(0).sum()) or 1)

    def loss(logs: Floats) -> tuple[float, Floats]:
        scales = (start * np.exp(logs.clip(-9, 9))).astype(np.float32)
        points = Points(voters * scales, labels, train.n_classes, masses, units, bias)
        sums: Floats = reduce(add,
            in_chunks(
                relevance.likelihood, points, queries * scales, *by_query,
                n_threads=train.block.n_threads, floor=_FLOOR,
            )
        )  # fmt: skip
        # The weights' common size is only a bandwidth, so it is held loosely.
        pull = penalty * (logs - logs.mean() * (1 - 0.5 / n_coordinates))
        return float((pull * logs).sum() / 2 - sums[-1]), pull - sums[:-1]

    estimate = solver.diagonal_estimate(np.full(n_coordinates, penalty + 0.3 / n_coordinates))
    logs, _ = solver.minimize(loss, np.zeros(n_coordinates), estimate, 1e-3, _MOST_STEPS)
    return np.exp(logs.clip(-9, 9))
