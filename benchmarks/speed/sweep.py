"""Every public call, for each kind of input, beside its nearest peer."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from scipy import sparse
from sklearn import metrics
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, TargetEncoder

import rarefit
from benchmarks import datasets
from benchmarks.speed import peers
from benchmarks.speed.measure import Line, race


def frame(X):
    return pd.DataFrame(X).add_prefix("x")


INPUTS = {
    "C order": np.ascontiguousarray,
    "F order": np.asfortranarray,
    "pandas": frame,
    "Polars": lambda X: pl.from_pandas(frame(X)),
    "Arrow": lambda X: pa.table(frame(X)),
    "CSR": lambda X: sparse.csr_array(X * (abs(X) > 1.2)),
}
SHAPES = [(1000, 7), (1000, 150), (100_000, 7), (100_000, 150), (5_000_000, 7), (5_000_000, 90)]


def target(n_rows):
    return 2 if n_rows >= 100_000 else 1


def calls(ours, theirs, X, y, label):
    """`theirs` has the peers for `fit`; the last one also predicts."""
    fits = {name: partial(model.fit, X, y) for name, model in theirs.items()}
    yield race(f"fit, {label}", partial(ours.fit, X, y), fits, target(len(y)))
    name, peer = theirs.popitem()
    for method, rows in [("predict", X[:1]), ("predict", X), ("predict_proba", X)]:
        call = {name: partial(getattr(peer, method), rows)}
        work = f"{method}, {label}" + ", one row" * (rows is not X)
        yield race(work, partial(getattr(ours, method), rows), call, target(rows.shape[0]))


def linear(rows):
    for n, d in SHAPES:
        X, y = datasets.correlated(rows(n), d, rate=0.06, seed=n + d)
        for kind, convert in INPUTS.items():
            theirs = peers.balanced("newton-cholesky", "lbfgs")
            label = f"linear, {len(y):,} × {d}, {kind}"
            yield from calls(rarefit.MetricLogisticRegression(C=1), theirs, convert(X), y, label)


def hypergraph(rows):
    for n, d in [*SHAPES[:4], (5_000_000, 7)]:
        X, y = datasets.correlated(rows(n), d, rate=0.06 if n < 10**6 else 0.005, seed=n + d)
        for kind, convert in INPUTS.items():
            if n <= 1000 or kind == "pandas":  # the forest takes minutes, and reading is little
                theirs, ours = (
                    {"balanced forest": peers.forest()[-1]},
                    rarefit.HypergraphClassifier(),
                )
                yield from calls(
                    ours, theirs, convert(X), y, f"hypergraph, {len(y):,} × {d}, {kind}"
                )
        ours, some = rarefit.HypergraphClassifier().fit(X, y), X[:100_000]
        search = {
            "five nearest of as many": partial(
                NearestNeighbors(algorithm="brute").fit(X[: ours.n_edges_]).kneighbors, some
            )
        }
        yield race(f"explain, {len(some):,} × {d}", partial(ours.explain, some), search, 1)


def others(rows):
    for n in map(rows, (1000, 100_000, 5_000_000)):
        X, y = datasets.correlated(n, 12, seed=n)
        called = (X[:, 0] > 1).astype(int)
        f1 = {"scikit-learn": partial(metrics.f1_score, y, called)}
        yield race(
            f"F1 of {n:,} labels", partial(rarefit.metrics.FBeta().score, y, called), f1, target(n)
        )
        levels = {f"x{j}": pd.cut(X[:, j], 10 * j).rename_categories(str) for j in range(1, 5)}
        table = frame(X).assign(**levels)
        theirs = peers.encoded(None, TargetEncoder(), StandardScaler())[0]
        for kind, data in [
            ("pandas", table),
            ("pandas text", table.astype(dict.fromkeys(levels, str))),
        ]:
            ours, peer = (
                rarefit.ValueDifferenceEncoder(),
                {"TargetEncoder": partial(theirs.fit_transform, data, y)},
            )
            yield race(
                f"Encoder, {n:,} × 12, {kind}",
                partial(ours.fit_transform, data, y),
                peer,
                target(n),
            )

    X, y = datasets.correlated(rows(100_000), 30)
    pairs = [
        (rarefit.MetricLogisticRegression(), peers.balanced("lbfgs")["lbfgs"]),
        (rarefit.HypergraphClassifier(), peers.forest()[-1]),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path, other = Path(folder, "ours"), Path(folder, "theirs")
        for ours, theirs in pairs:
            name, peer = type(ours.fit(X, y)).__name__, f"joblib, {type(theirs.fit(X, y)).__name__}"
            yield race(
                f"save, {name}",
                partial(ours.save, path),
                {peer: partial(joblib.dump, theirs, other)},
                1,
            )
            yield race(
                f"load, {name}", partial(rarefit.load, path), {peer: partial(joblib.load, other)}, 1
            )
            searches = [
                GridSearchCV(ours, {"metric": ["gmean", "f1", "mcc"]}, n_jobs=n) for n in (2, 1)
            ]
            searches[0].fit(X, y)  # starts the workers
            two, one = (partial(search.fit, X, y) for search in searches)
            yield race(f"GridSearchCV(n_jobs=2), {name}", two, {"n_jobs=1": one}, 1 / 1.2)
    yield Line(
        "import rarefit, after its dependencies",
        min(import_time() for _ in range(5)),
        "the limit",
        0.05,
        1,
    )


def import_time():
    code = (
        "import time, narwhals.stable.v2, sklearn.model_selection, tqdm; t = time.perf_counter();"
        "import rarefit; print(time.perf_counter() - t)"
    )
    return float(subprocess.check_output([sys.executable, "-c", code]))


SECTIONS = {f"sweep-{section.__name__}": section for section in (linear, hypergraph, others)}
