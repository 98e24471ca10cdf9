"""One fit's claims beside the truth, and tests of them over many fits."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.simulation.tables import POPULATIONS
from rarefit import (
    BoostedHypergraphClassifier,
    HypergraphClassifier,
    InfeasibleConstraintError,
    MetricLogisticRegression,
)
from rarefit.metrics import (
    MCC,
    Confusion,
    Constraint,
    Cost,
    FBeta,
    GMean,
    PrecisionAtRecall,
    RecallAtAlertRate,
    RecallAtFPR,
    RecallAtPrecision,
)

ESTIMATORS = {
    "linear": MetricLogisticRegression,
    "hypergraph": HypergraphClassifier,
    "boosted": BoostedHypergraphClassifier,
}
METRICS = {
    "gmean": GMean(),
    "f1": FBeta(),
    "mcc": MCC(),
    "cost": Cost(fp=1, fn=5),
    "precision": RecallAtPrecision(0.6),
    "recall": PrecisionAtRecall(0.8),
    "fpr": RecallAtFPR(0.05),
    "alerts": RecallAtAlertRate(0.1),
}
RATES = ["precision", "recall", "f1", "gmean", "alert_rate", "fpr"]

# What the manual promises.
COVERAGE, LIMIT_HOLDS, PROBABILITY_TOLERANCE = 0.9, 0.8, 0.05
FALSE_ALARMS = 0.05  # the chance that a whole grid of true promises fails somewhere


def applies(table, metric):
    return len(POPULATIONS[table].class_rows) == 2 or metric in ("gmean", "f1", "mcc")


def trial(table, estimator, metric, seed):
    """What one fit claimed, beside what new rows show."""
    population, rng, goal = POPULATIONS[table], np.random.default_rng(seed), METRICS[metric]
    record = {"table": table, "estimator": estimator, "metric": metric}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*predicts one class")
        try:
            model = ESTIMATORS[estimator](goal, n_threads=1, random_state=seed)
            model.fit(*population.training_table(rng))
        except InfeasibleConstraintError:
            return record | {"refused": 1.0}
    X, y, weights = population.new_rows(rng)
    probabilities, n_classes = model.predict_proba(X), len(population.shares)
    called = model.decision_function(X)
    called = called > 0 if n_classes == 2 else called.argmax(1)
    matrix = np.bincount(y * n_classes + called, weights, n_classes**2).reshape(n_classes, -1)
    counts = Confusion.of(matrix)
    truth = [np.mean(counts.precision), np.mean(counts.recall)]
    truth += [FBeta().of_matrix(matrix), GMean().of_matrix(matrix)]
    if n_classes == 2:
        truth += [matrix[:, 1].sum() / matrix.sum(), 1 - counts.specificity]
    estimate = model.estimate()
    is_covered = (estimate["low"] <= np.add(truth, 1e-9)) & (
        np.add(truth, -1e-9) <= estimate["high"]
    )
    record |= dict(zip(estimate["metric"], np.asarray(is_covered, float), strict=True))
    record["width"] = np.mean(estimate["high"] - estimate["low"])
    record["probability"] = (weights @ probabilities / population.shares)[1]
    if not population.has_signal:
        record["skill"] = np.asarray(estimate["estimate"])[3]
    if isinstance(goal, Constraint):
        record |= {"refused": 0.0, "held": float(goal.value(counts) >= 0)}
    return record


def shortfalls(records):
    """The cells that fall significantly short of a promise, allowing for how many there are.

    Each table and estimator is also tested over all metrics at once, which has more power.
    """
    frame = pd.DataFrame(records).reindex(
        columns=["table", "estimator", "metric", *RATES, "probability", "held", "skill"]
    )
    found = []
    for key, cell in frame.groupby(["table", "estimator", "metric"]):
        found += [(*key, *test) for test in _tests(cell)]
    for key, cell in frame.groupby(["table", "estimator"]):
        found += [(*key, "all", *test) for test in _tests(cell)]
    tests = pd.DataFrame(found, columns=["table", "estimator", "metric", "check", "mean", "p"])
    return tests[tests["p"] < FALSE_ALARMS / len(tests)]


def _tests(cell):
    """Each check's mean, and its one-sided p-value."""
    for check, promised in [*((rate, COVERAGE) for rate in RATES), ("held", LIMIT_HOLDS)]:
        if len(hits := cell[check].dropna()):
            yield check, hits.mean(), stats.binom.cdf(hits.sum(), len(hits), promised)
    bounds = [
        ("probability", 1 - PROBABILITY_TOLERANCE, "less"),
        ("probability", 1 + PROBABILITY_TOLERANCE, "greater"),
        ("skill", 0.5, "greater"),
    ]
    for check, bound, side in bounds:
        if len(values := cell[check].dropna()) > 2:
            t = (values.mean() - bound) / (values.sem() + 1e-12)
            yield check, values.mean(), stats.t.cdf(t if side == "less" else -t, len(values) - 1)


def grid(tables, estimators, metrics, n_seeds):
    """The arguments of each trial. Every trial of a table has a seed of its own."""
    return [
        (table, estimator, metric, seed * len(METRICS) + list(METRICS).index(metric))
        for table in tables
        for estimator in estimators
        for metric in metrics
        for seed in range(n_seeds)
        if applies(table, metric)
    ]
