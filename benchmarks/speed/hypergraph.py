"""The hypergraph's targets. `rows` scales a row count."""

from functools import partial

import numpy as np
from sklearn.model_selection import StratifiedKFold

from benchmarks import datasets
from benchmarks.speed import peers
from benchmarks.speed.measure import memory_line, race, real
from rarefit import HypergraphClassifier, papers
from rarefit.metrics import gmean_score


def votes(rows):
    n_edges, n_queries = rows(20_000), rows(20_000)
    for d in (8, 32, 128):
        X, y = datasets.correlated(n_edges + n_queries, d, "float32")
        points, labels, queries = X[:n_edges], y[:n_edges], X[n_edges:]
        for w in (0.005, 0.08):
            model = HypergraphClassifier(relative_radius=w, max_edges=n_edges).fit(points, labels)
            work = f"Predict, {n_queries:,} × {model.n_edges_:,} hyperedges, {d} columns, w = {w}"
            yield race(
                work, partial(model.predict, queries), peers.searches(points, labels, queries), 2
            )


def numpy_hypergraph(X, y, w, n_rounds, rng):
    """The published fit with matrix products, for as many rounds as ours took."""
    X = ((X - X.min(0)) / np.ptp(X, axis=0)).astype("float32")
    classes, (n, d) = np.eye(2, dtype="float32")[y], X.shape

    def squares(A, B):
        return (A * A).sum(1)[:, None] + (B * B).sum(1) - 2 * A @ B.T

    def count(distances, limits, members):
        counts = (distances <= limits) @ members
        lonely = np.flatnonzero(~counts.any(1))
        counts[lonely] = members[distances[lonely].argpartition(5)[:, :5]].sum(1)
        return counts

    def grow(seeds):
        is_kept = rng.random((len(seeds), d)).argsort() < round(0.7 * d)
        edges = np.where(is_kept, X[seeds], rng.random((len(seeds), d), "float32"))
        shares = count(squares(edges, X), limits, classes) / classes.sum(0)
        labels = ((shares[:, 1] > shares[:, 0]) | (rng.random(len(seeds)) < y.mean())).astype(int)
        return edges, labels, shares[np.arange(len(seeds)), labels] / shares.sum(1)

    among = squares(X, X).clip(0)
    most = np.sqrt(among.max(1))
    np.fill_diagonal(among, np.inf)
    limits = ((1 - w) * np.sqrt(among.min(1)) + w * most) ** 2
    edges, labels, confidences = grow(np.tile(np.arange(n), 5))
    for done in range(n_rounds + 1):
        counts = count(squares(X, edges), limits[:, None], np.eye(2, dtype="float32")[labels])
        if done < n_rounds:
            poor = np.flatnonzero(confidences < 0.75)
            edges[poor], labels[poor], confidences[poor] = grow(rng.integers(n, size=len(poor)))
    return counts


def published(rows):
    for d, w in [(10, 0.01), (30, 0.1)]:
        X, y = datasets.correlated(rows(5000), d, rate=0.1)
        model = papers.n_hypergraph(w).fit(X, y)
        plain = partial(numpy_hypergraph, X, y, w, model.n_iter_, np.random.default_rng(0))
        yield race(
            f"Published fit, {len(X):,} × {d}, w = {w}",
            partial(model.fit, X, y),
            {"NumPy": plain},
            10,
        )


def against_forest(work, splits):
    def run(model):
        return [model.fit(X, y).predict(new) for X, new, y, _ in splits]

    def score(calls):
        return np.mean(
            [gmean_score(split[3], called) for split, called in zip(splits, calls, strict=True)]
        )

    peer = {"balanced forest": partial(run, peers.forest())}
    return race(work, partial(run, HypergraphClassifier()), peer, 3, score)


def forest(rows):
    for name in datasets.names("large"):
        yield against_forest(f"Fit + predict, {name}", [real(name, rows)])
    splits = []
    for name in datasets.names("suite")[: max(rows(30_000) // 1000, 2)]:
        X, y = datasets.load(name)
        a, b = next(StratifiedKFold(5, shuffle=True, random_state=0).split(X, y))
        splits.append((X.iloc[a], X.iloc[b], y[a], y[b]))
    yield against_forest(f"Fit + predict, one fold of {len(splits)} small sets", splits)


def memory(rows):
    for dtype in ("float32", "float64"):
        X, y = datasets.correlated(rows(10**6), 50, dtype)
        yield memory_line(f"Memory in fit, {len(X):,} × 50 {dtype}", HypergraphClassifier(), X, y)


SECTIONS = {f"hypergraph-{s.__name__}": s for s in (votes, published, forest, memory)}
