"""What follows a fit: reasons, a new threshold, and a row as a dict."""

from functools import partial

import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.speed import peers
from benchmarks.speed.measure import race
from rarefit import BoostedHypergraphClassifier, HypergraphClassifier, MetricLogisticRegression


def frame(n_rows):
    X, y = datasets.correlated(n_rows, 20)
    return pd.DataFrame(X).add_prefix("x"), y


def contributions(rows):
    tables = {"20 numbers": frame(rows(100_000))}
    tables |= {name: datasets.split(name, rows(150_000))[::2] for name in ("bank", "flights")}
    for name, (X, y) in tables.items():
        batch = X.take(np.arange(rows(100_000)) % len(X))
        work, peer = (
            f"contributions, {len(batch):,} of {name}",
            peers.lightgbm().fit(X, y),
        )
        ours = partial(BoostedHypergraphClassifier().fit(X, y).contributions, batch)
        yield race(
            f"{work}, boosted",
            ours,
            {"LightGBM": partial(peer.predict, batch, pred_contrib=True)},
            10,
        )
        ours = partial(MetricLogisticRegression().fit(X, y).contributions, batch)
        write = partial(np.full, (len(batch), X.shape[1] + 1), 1.0)
        yield race(f"{work}, linear", ours, {"writing the result": write}, 1 / 3)


def one_dict(rows):
    numbers, y = frame(rows(100_000))
    mixed = numbers.assign(
        **{f"x{j}": pd.qcut(numbers[f"x{j}"], 8, list("abcdefgh")) for j in range(8)}
    )
    for name, X in (("numbers", numbers), ("numbers and categories", mixed)):
        peer = {"LightGBM": partial(peers.lightgbm().fit(X, y).predict, X[:1])}
        for Estimator in (
            BoostedHypergraphClassifier,
            MetricLogisticRegression,
            HypergraphClassifier,
        ):
            ours = partial(Estimator().fit(X, y).predict, X[:1].to_dict("records")[0])
            yield race(f"A dict of 20 {name}, {Estimator.__name__}", ours, peer, 5)


def new_threshold(rows):
    X, _, y, _ = datasets.split("flights", rows(400_000))
    model, refit = BoostedHypergraphClassifier().fit(X, y), BoostedHypergraphClassifier("f1").fit
    for name, call in (
        ("with_metric", partial(model.with_metric, "f1")),
        ("operating_points", model.operating_points),
    ):
        yield race(f"{name}, flights", call, {"a refit": partial(refit, X, y)})


SECTIONS = {f"serving-{s.__name__}": s for s in (contributions, one_dict, new_threshold)}
