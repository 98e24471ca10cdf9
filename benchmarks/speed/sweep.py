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
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.inspection import permutation_importance
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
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


def boosted(rows):
    for n, d in SHAPES[:5]:
        X, y = datasets.correlated(rows(n), d, rate=0.06, seed=n + d)
        for kind, convert in INPUTS.items():
            if n < 10**6 or kind == "pandas":
                theirs = {"LightGBM": peers.lightgbm()}
                label = f"boosted, {len(y):,} × {d}, {kind}"
                yield from calls(
                    rarefit.BoostedHypergraphClassifier(), theirs, convert(X), y, label
                )


def fitted_pairs(X, y):
    """Each model with its nearest peer, and a name for them."""
    for name, ours, theirs in [
        ("linear", rarefit.MetricLogisticRegression(), peers.balanced("lbfgs")["lbfgs"]),
        ("boosted", rarefit.BoostedHypergraphClassifier(), peers.lightgbm()),
        ("hypergraph", rarefit.HypergraphClassifier(), peers.forest()[-1]),
    ]:
        yield name, ours.fit(X, y), theirs.fit(X, y)


def terms_by_peer(model, X):
    if hasattr(model, "booster_"):
        return model.predict(X, pred_contrib=True)
    return pd.DataFrame((np.asarray(X) - np.asarray(X).mean(0)) * model.coef_)


def after_fit_calls(ours, theirs, X, y):
    """For each method: our call, and the name and call of what one would use in its place."""
    frozen, some = FrozenEstimator(theirs), X[:100]
    tuned = TunedThresholdClassifierCV(theirs, scoring="f1", cv="prefit", refit=False)

    def curve():
        return metrics.precision_recall_curve(y, theirs.predict_proba(X)[:, 1])

    yield "score", partial(ours.score, X, y), "score", partial(theirs.score, X, y)
    calibrated = partial(CalibratedClassifierCV(frozen).fit, X, y)
    yield "recalibrated", partial(ours.recalibrated, X, y), "CalibratedClassifierCV", calibrated
    yield (
        "with_metric",
        partial(ours.with_metric, "f1"),
        "tuned threshold",
        partial(tuned.fit, X, y),
    )
    yield "operating_points", ours.operating_points, "precision_recall_curve", curve
    yield "estimate", ours.estimate, "precision_recall_curve", curve
    shuffled = partial(permutation_importance, theirs, some, y[:100], n_repeats=1)
    importances = partial(getattr, ours, "feature_importances_")
    yield "feature_importances_", importances, "shuffling 100 rows", shuffled
    if hasattr(ours, "reasons"):
        terms = partial(terms_by_peer, theirs, X)
        yield "contributions", partial(ours.contributions, X), "its terms", terms
        yield "reasons", partial(ours.reasons, X), "sorting those", lambda: np.argsort(terms())


def after_fit(rows):
    for n, d in [(1000, 7), (100_000, 30)]:
        X, y = datasets.correlated(rows(n), d, rate=0.06, seed=n + d)
        for kind in ("C order", "pandas", "Polars") if n <= 1000 else ["pandas"]:
            table = INPUTS[kind](X)
            for name, *pair in fitted_pairs(table, y):
                for method, ours, peer, theirs in after_fit_calls(*pair, table, y):
                    work = f"{method}, {name}, {len(y):,} × {d}, {kind}"
                    yield race(work, ours, {peer: theirs}, target(len(y)))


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
    with tempfile.TemporaryDirectory() as folder:
        path, other = Path(folder, "ours"), Path(folder, "theirs")
        for name, ours, theirs in fitted_pairs(X, y):
            peer = f"joblib, {type(theirs).__name__}"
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


SECTIONS = {
    f"sweep-{section.__name__.replace('_', '-')}": section
    for section in (linear, hypergraph, boosted, after_fit, others)
}
