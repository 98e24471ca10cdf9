"""A factor on each coordinate, by how much it helps neighbours to predict the class.

This is neighbourhood components analysis with a diagonal metric.
"""

import numpy as np

from rarefit._data.examples import Examples
from rarefit._kernels import relevance
from rarefit._kernels.points import Points
from rarefit._kernels.search import total
from rarefit._logistic import solver
from rarefit._types import Floats, Indices

_SPREAD = 8.0  # the points' starting spread, in bandwidths: a few dozen neighbours then vote
_FLOOR = 0.03  # added to each probability, so that a mislabelled row has a bounded influence
_BIAS = 1e-4  # added to each squared distance, which has no slope at zero
_MOST_STEPS, _TOLERANCE = 15, 1e-3  # the relevances are noisy well before either
_LOG_RANGE = 9  # of a relevance, which keeps squared distances within float32
# Time is quadratic in the rows. These are of each class, and twice as many of the commonest.
_ROWS_IN_A_FOLD, _ROWS_IN_ALL = 300, 900
_CURVATURE = 0.3  # of the likelihood in the log of the bandwidth, as a first guess for the solver


def choose_rows(
    train: Examples, n_folds: int, rng: np.random.Generator
) -> tuple[Indices, Floats, Indices]:
    """The voters, their masses with each class adding up to 1, and which of them are voted on."""
    size = max(_ROWS_IN_A_FOLD, _ROWS_IN_ALL // n_folds) * 2 // train.n_classes + 1
    # Priority sampling, which keeps the sums of uneven weights unbiased.
    priorities = train.weights / (1 - rng.random(len(train)))
    order = np.argsort(-priorities)[: np.count_nonzero(train.weights)]
    by_class = [order[train.labels[order] == label] for label in range(train.n_classes)]
    commonest = max(by_class, key=len)
    n_queries = max(size // 2, min(size, *map(len, by_class)))
    voters, masses, is_query = [], [], []
    for ranked in by_class:
        count = 2 * size if ranked is commonest else size
        voters.append(ranked[:count])
        mass = train.weights[voters[-1]].clip(priorities[ranked[count : count + 1]].sum())
        masses.append(mass / mass.sum())
        is_query.append(np.arange(len(mass)) < n_queries)
    return np.concatenate(voters), np.concatenate(masses), np.flatnonzero(np.concatenate(is_query))


def fit_relevances(
    voters: Floats,
    queries: Floats,
    chosen: tuple[Indices, Floats, Indices],
    train: Examples,
    units: Indices,
) -> Floats:
    """Maximise the class-balanced leave-one-out likelihood, under a prior of equal relevances.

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
        scales = (start * np.exp(logs.clip(-_LOG_RANGE, _LOG_RANGE))).astype(np.float32)
        points = Points(
            voters * scales, labels, train.n_classes, masses, units, bias, may_round=False
        )
        arguments = relevance.likelihood, points, queries * scales, *by_query
        sums = total(*arguments, n_threads=train.block.n_threads, floor=_FLOOR)
        # The relevances' common size is only a bandwidth, so it is held loosely.
        shrinkage = penalty * (logs - logs.mean() * (1 - 0.5 / n_coordinates))
        return float((shrinkage * logs).sum() / 2 - sums[-1]), shrinkage - sums[:-1]

    inverse = solver.diagonal_inverse(np.full(n_coordinates, penalty + _CURVATURE / n_coordinates))
    logs, _ = solver.minimize(loss, np.zeros(n_coordinates), inverse, _TOLERANCE, _MOST_STEPS)
    return np.exp(logs.clip(-_LOG_RANGE, _LOG_RANGE))
