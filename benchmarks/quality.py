"""Measure quality on the public sets: scores, calibration and limits."""

import argparse
import warnings
from dataclasses import replace
from unittest import mock

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedKFold,
    StratifiedShuffleSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks import datasets
from benchmarks.speed.peers import encoded
from rarefit import (
    BoostedHypergraphClassifier,
    HypergraphClassifier,
    InfeasibleConstraintError,
    MetricLogisticRegression,
)
from rarefit._decision.curve import Curve
from rarefit._decision.limits import limited_cut
from rarefit._decision.scores import Scores
from rarefit.hypergraph import growth, training
from rarefit.metrics import (
    Confusion,
    Cost,
    FBeta,
    PrecisionAtRecall,
    RecallAtAlertRate,
    RecallAtFPR,
    RecallAtPrecision,
    get_metric,
)

OURS = {
    "linear": MetricLogisticRegression,
    "hypergraph": HypergraphClassifier,
    "boosted": BoostedHypergraphClassifier,
}
LIMITS = {
    "precision 0.5": RecallAtPrecision(0.5),
    "precision 0.8": RecallAtPrecision(0.8),
    "recall 0.8": PrecisionAtRecall(0.8),
    "FPR 0.05": RecallAtFPR(0.05),
    "alert rate 0.02": RecallAtAlertRate(0.02),
}
METRICS = {name: name for name in ("gmean", "f1", "mcc")} | {"cost 1:10": Cost(fp=1, fn=10)}
METRICS |= {name: replace(limit, on_infeasible="closest") for name, limit in LIMITS.items()}
FOLDS = RepeatedStratifiedKFold(n_splits=5, n_repeats=2, random_state=0)


def logistic(**parameters):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    model = LogisticRegression(solver="newton-cholesky", **parameters)
    return encoded(model, OneHotEncoder(handle_unknown="ignore"), numbers)


class Runner:
    def __init__(self, is_quick):
        self.is_quick = is_quick

    def __call__(self, measure, names, splitter=FOLDS):
        """The records that `measure` yields for each split of each set."""
        kept = slice(1 if self.is_quick else None)
        jobs = (delayed(self._records)(measure, name, splitter, kept) for name in names[kept])
        return pd.DataFrame([record for part in Parallel(-1)(jobs) for record in part])

    @staticmethod
    def _records(measure, name, splitter, kept):
        warnings.filterwarnings("ignore", ".*predicts one class")
        X, y = datasets.load(name)
        splits = splitter(X) if callable(splitter) else list(splitter.split(X, y))[kept]
        return [
            {"set": name, **record}
            for a, b in splits
            for record in measure(X.iloc[a], y[a], X.iloc[b], y[b])
        ]


def scores_and_calibration(X, y, new, truth):
    def brier(model):
        return np.mean((model.predict_proba(new)[:, 1] - truth) ** 2)

    plain = brier(logistic().fit(X, y))
    for kind, Estimator in OURS.items():
        for name, metric in METRICS.items():
            model = Estimator(metric).fit(X, y)
            score = np.nan if name in LIMITS else model.score(new, truth)
            yield {
                "model": kind,
                "metric": name,
                "score": score,
                "Brier": brier(model),
                "plain": plain,
            }


def suite(run):
    """Each model's own metric, and its Brier score over plain logistic regression's."""
    records = run(scores_and_calibration, datasets.names("suite"))
    means = records.groupby(["model", "metric"], sort=False).mean(numeric_only=True)
    return means[["score"]].assign(**{"Brier ratio": means["Brier"] / means["plain"]})


def with_a_sentinel(X, y, new, truth):
    numbers = X.select_dtypes("number")
    if numbers.empty:
        return
    best = numbers.apply(lambda c: abs(roc_auc_score(y, c.fillna(c.median())) - 0.5)).idxmax()
    for kind, Estimator in OURS.items():
        record, rng = {"model": kind}, np.random.default_rng(len(y))
        for code in (None, 999_999, -999):
            share = 0.01 * (code is not None)
            train, test = (
                part.assign(**{best: part[best].mask(rng.random(len(part)) < share, code)})
                for part in (X, new)
            )
            record[str(code or "clean")] = Estimator("f1").fit(train, y).score(test, truth)
        yield record


def sentinels(run):
    """F1 on the suite, with 1% of each set's best numeric column set to a code."""
    return run(with_a_sentinel, datasets.names("suite")).groupby("model").mean(numeric_only=True)


def ranking_and_brier(X, y, new, truth):
    for name, metric in METRICS.items():
        for seed in range(5):
            model = MetricLogisticRegression(metric, random_state=seed).fit(X, y)
            p = model.predict_proba(new)[:, 1]
            yield {
                "metric": name,
                "AUC": roc_auc_score(truth, p),
                "Brier": np.mean((p - truth) ** 2),
            }


def credit(run):
    """The linear model on the raw credit table, over five seeds."""
    split = StratifiedShuffleSplit(1, test_size=0.3, random_state=0)
    by_metric = run(ranking_and_brier, ["credit"], split).groupby("metric", sort=False)
    return by_metric.agg({"AUC": "min", "Brier": "max"})


def truly_logistic(run):
    """F1 after 1,000 rows with 30 positives, over 30 seeds."""
    tuned = TunedThresholdClassifierCV(LogisticRegression(), scoring="f1")

    def scores(seed):
        X, y = datasets.correlated(21_000, 20, seed=seed)
        models = {"linear": MetricLogisticRegression("f1"), "tuned threshold": tuned}
        return {
            n: FBeta()(m.fit(X[:1000], y[:1000]), X[1000:], y[1000:]) for n, m in models.items()
        }

    return pd.DataFrame(Parallel(-1)(map(delayed(scores), range(1 if run.is_quick else 30)))).mean()


class Unselected(growth.Growth):
    """A random sample of each class, voting as it is."""

    def edges(self):
        edges = super().edges()
        masses = 1 / np.bincount(edges.labels)[edges.labels]
        return replace(
            edges, numbers=self._train.block.numbers[self._rows[self.seeds]], masses=masses
        )


def a_tenth_of_the_rows(X, y, new, truth):
    variants = {
        "unselected sample": {"_ROUNDS": (), "Growth": Unselected},
        "grown, not replaced": {"_ROUNDS": ()},
        "grown and replaced": {"_ROUNDS": training._ROUNDS},
    }
    for name, changes in variants.items():
        with mock.patch.multiple(training, **changes):
            model = HypergraphClassifier(max_edges=len(y) // 10).fit(X, y)
        yield {"hyperedges": name, "G-mean": model.score(new, truth)}


def replacement(run):
    """With max_edges at a tenth of the rows."""
    records = run(a_tenth_of_the_rows, datasets.names("suite"))
    return records.groupby("hyperedges", sort=False).mean(numeric_only=True)


def under_limits(X, y, new, truth):
    """The peer's threshold follows our rule, so that the two keep to a limit as often."""
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    peer, ones = logistic().fit(X, y), np.ones(len(y))
    held_out = cross_val_predict(logistic(), X, y, cv=folds, method="decision_function")
    curve = Curve.of(Scores(held_out[:, None], y.view(np.uint8), ones, ones, is_held_out=True))
    peer_scores = peer.decision_function(new)

    def calls(kind, limit):
        if kind in OURS:
            return OURS[kind](limit).fit(X, y).predict(new)
        return peer_scores > limited_cut(curve, limit)

    for name, limit in LIMITS.items():
        for kind in [*OURS, "logistic + threshold"]:
            record = {"limit": name, "model": kind}
            try:
                counts = Confusion.of(confusion_matrix(truth, calls(kind, limit)))
            except InfeasibleConstraintError:
                yield record | {"refused": 1, "goal": 0}
            else:
                outcome = {"rate": limit.rate(counts), "held": float(limit.value(counts) >= 0)}
                yield record | {"refused": 0, **outcome, "goal": limit.goal(counts)}


def limits(run):
    """On the suite. A refusal has a goal of 0; a fold with no alert has a precision of 0."""
    records = run(under_limits, datasets.names("suite"))
    return records.groupby(["limit", "model"], sort=False).mean(numeric_only=True)


def ten_splits(run, measure):
    splits = StratifiedShuffleSplit(10, test_size=0.3, random_state=0)
    return run(measure, datasets.LARGE_TABLES, splits)


def within_a_budget(X, y, new, truth):
    for kind, Estimator in OURS.items():
        used = Estimator(RecallAtAlertRate(0.05)).fit(X, y).predict(new).mean() / 0.05
        yield {"model": kind, "used": used, "held": float(used <= 1)}


def budgets(run):
    """The share of a 5% alert budget that is used, on ten splits of each large table."""
    return by_set(ten_splits(run, within_a_budget))


def decile_gap(X, y, new, truth):
    for kind, Estimator in OURS.items():
        chances = Estimator().fit(X, y).predict_proba(new)[:, 1]
        deciles = np.array_split(chances.argsort(kind="stable"), 10)
        gaps = [abs(chances[rows].mean() - truth[rows].mean()) for rows in deciles]
        yield {"model": kind, "gap": np.mean(gaps) / truth.mean()}


def deciles(run):
    """The mean gap between predicted and observed by decile, over the base rate, likewise."""
    return by_set(ten_splits(run, decile_gap))


def by_set(records):
    table = records.pivot_table(index="set", columns="model", sort=False)
    return pd.concat([table, table.mean().to_frame("mean").T])


def forward_limits(run):
    """On flights, trained on January to September and judged on the rest of the year."""

    def by_month(X):
        return [(np.flatnonzero(X["month"] <= 9), np.flatnonzero(X["month"] > 9))]

    return (
        run(under_limits, ["flights"], by_month).set_index(["limit", "model"]).drop(columns="set")
    )


def beside_softmax(X, y, new, truth):
    peer = logistic(class_weight="balanced").fit(X, y)
    for metric in ("gmean", "f1"):
        ours = {
            kind: Estimator(metric).fit(X, y).score(new, truth) for kind, Estimator in OURS.items()
        }
        yield {"metric": metric, **ours, "balanced softmax": get_metric(metric)(peer, new, truth)}


def multiclass(run):
    """Three to six classes."""
    return run(beside_softmax, datasets.names("multiclass")).groupby(["metric", "set"]).mean()


def main():
    every = [suite, sentinels, credit, truly_logistic, replacement, multiclass]
    every += [limits, budgets, deciles, forward_limits]
    sections = {section.__name__: section for section in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections), help=", ".join(sections))
    parser.add_argument("--quick", action="store_true", help="one split of one set")
    options = parser.parse_args()
    for name in options.sections:
        table = sections[name](Runner(options.quick))
        print(f"\n{name}: {sections[name].__doc__}\n{table.round(4).to_string()}", flush=True)


if __name__ == "__main__":
    main()
