"""The linear model's targets. `rows` scales a row count."""

from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV

from benchmarks import datasets
from benchmarks.speed import peers
from benchmarks.speed.measure import fit_race, memory_line, race, real, synthetic
from rarefit import MetricLogisticRegression
from rarefit._data.training import TrainingData
from rarefit._kernels import threads
from rarefit._logistic.objective import Objective
from rarefit.metrics import FBeta


def one_pass(rows):
    for dtype in ("float32", "float64"):
        X, y = datasets.correlated(rows(2_000_000), 64, dtype)
        for order in "CF":
            X = np.asarray(X, order=order)
            objective = Objective.balanced(data := TrainingData(X, y))
            ours = partial(objective.loss(data), objective.origin() + 0.1)
            read = partial(threads.run, np.max, np.array_split(X.ravel(order), 64), None)
            yield race(
                f"One pass, {len(X):,} × 64 {dtype}, {order} order",
                ours,
                {"reading X": read},
                1 / 1.3,
            )


def default_fit(rows):
    for n, d, dtype in [
        (10**6, 20, "float32"),
        (10**6, 20, "float64"),
        (2 * 10**6, 64, "float32"),
        (10**6, 200, "float64"),
    ]:
        split = synthetic(rows(n), d, dtype)
        yield fit_race(
            f"Default fit, {rows(n):,} × {d} {dtype}",
            MetricLogisticRegression(),
            peers.linear(),
            split,
            10,
        )


def frames(rows):
    for name in ("flights", "fars"):
        yield fit_race(
            f"Default fit, {name}",
            MetricLogisticRegression(),
            peers.linear_pipelines(),
            real(name, rows),
            5,
        )


def fixed_C(rows):
    for n, d in [(1000, 10), (1000, 20), (10_000, 20), (10_000, 100), (100_000, 50)]:
        split, target = synthetic(rows(n), d), 1 if n <= 1000 else 2
        yield fit_race(
            f"Fixed C, {rows(n):,} × {d}",
            MetricLogisticRegression(C=1),
            peers.linear(),
            split,
            target,
        )


def f1(rows):
    tuned = {"tuned threshold": TunedThresholdClassifierCV(LogisticRegression(), scoring="f1")}
    for n, d in [(1000, 20), (10_000, 50), (30_000, 100), (300_000, 50)]:
        model = MetricLogisticRegression("f1")
        yield fit_race(
            f"Fit for F1, {rows(n):,} × {d}", model, tuned, synthetic(rows(n), d), 10, FBeta()
        )


def classes(rows):
    for n, d, k in [(100_000, 20, 3), (100_000, 50, 6), (10**6, 30, 4)]:
        split, softmax = (
            synthetic(rows(n), d, n_classes=k),
            peers.balanced("lbfgs", "newton-cholesky"),
        )
        yield fit_race(
            f"{k} classes, {rows(n):,} × {d}", MetricLogisticRegression(), softmax, split, 2
        )


def predict(rows):
    for dtype in ("float32", "float64"):
        X, y = datasets.correlated(rows(2_000_000), 64, dtype)
        ours, theirs = (
            m.fit(X[:20_000], y[:20_000])
            for m in (MetricLogisticRegression(), LogisticRegression())
        )
        for some in (X[:1], X):
            peer = {"scikit-learn": partial(theirs.predict, some)}
            yield race(f"Predict, {len(some):,} × 64 {dtype}", partial(ours.predict, some), peer, 2)


def memory(rows):
    for dtype in ("float32", "float64"):
        X, y = datasets.correlated(rows(10**6), 50, dtype)
        yield memory_line(
            f"Memory in fit, {len(X):,} × 50 {dtype}", MetricLogisticRegression(), X, y
        )


SECTIONS = {
    f"linear-{section.__name__.replace('_', '-')}": section
    for section in (one_pass, default_fit, frames, fixed_C, f1, classes, predict, memory)
}
