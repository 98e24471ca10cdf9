"""The boosted model on long tables, its predictions, and its pairs."""

from functools import partial

import numpy as np
from sklearn.metrics import average_precision_score

from benchmarks import datasets
from benchmarks.speed import peers
from benchmarks.speed.measure import Line, peak_memory, race, synthetic
from rarefit import BoostedHypergraphClassifier

NEAR = 0.005  # in average precision, for a peer's model to be worth timing


def precision_on(new, truth):
    return lambda model: average_precision_score(truth, model.predict_proba(new)[:, 1])


def long(rows):
    for n_rows in (rows(2_000_000), rows(10_000_000)):
        X, new, y, truth = synthetic(n_rows, make=datasets.trends_and_interactions)
        ours, peer = BoostedHypergraphClassifier(), peers.lightgbm()
        fits = partial(ours.fit, X, y), {"LightGBM": partial(peer.fit, X, y)}
        yield race(f"Fit, {len(y):,} × 30", *fits, 5, precision_on(new, truth))
        yield Line(f"Memory, {len(y):,} × 30", peak_memory(fits[0]), "X", X.nbytes, 2, unit="B")


def predict(rows):
    splits = {"synthetic": synthetic(rows(200_000), make=datasets.trends_and_interactions)}
    splits |= {name: datasets.split(name, rows(10**5)) for name in ("credit", "letter_h", "bank")}
    for name, (X, new, y, truth) in splits.items():
        ours, precision = BoostedHypergraphClassifier().fit(X, y), precision_on(new, truth)
        models = {peer: model.fit(X, y) for peer, model in peers.boosters(X).items()}
        near = [peer for peer in models if precision(models[peer]) >= precision(ours) - NEAR]
        for n_rows, target in ((rows(10**6), 2), (1, 3)):
            batch = new.take(np.arange(n_rows) % len(new), axis=0)
            calls = {peer: partial(models[peer].predict, batch) for peer in near or ["CatBoost"]}
            yield race(
                f"predict, {n_rows:,} of {name}", partial(ours.predict, batch), calls, target
            )


def pairs(rows):
    from interpret.glassbox import ExplainableBoostingClassifier

    for name in ("bank", "credit"):
        X, new, y, truth = datasets.split(name, rows(200_000))
        peer = ExplainableBoostingClassifier(n_jobs=-1, outer_bags=max(rows(14_000) // 1000, 1))
        ours = BoostedHypergraphClassifier(max_order=2)
        fits = partial(ours.fit, X, y), {"EBM": partial(peer.fit, X, y)}
        yield race(f"Fit with max_order=2, {name}", *fits, 100, precision_on(new, truth))


SECTIONS = {f"boosted-{section.__name__}": section for section in (long, predict, pairs)}
