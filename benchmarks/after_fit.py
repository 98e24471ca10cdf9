"""Measure what follows a fit: another metric, recalibration, and costs by the row."""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import RepeatedStratifiedKFold

from benchmarks import datasets
from benchmarks.quality import LIMITS, METRICS, OURS
from rarefit.metrics import Confusion, Cost, get_metric

ROW_COST = Cost(fp="C_FP", fn="C_FN", tp="C_TP", tn="C_TN")


def in_parallel(task, items):
    def records(item):
        warnings.simplefilter("ignore")
        return list(task(item))

    return pd.DataFrame([r for part in Parallel(-1)(map(delayed(records), items)) for r in part])


def other_metrics(is_quick):
    """Mean scores on the large tables after a fit for G-mean, and after a refit."""

    def scores(name):
        X, new, y, truth = datasets.split(name, 2000 if is_quick else None)
        for kind, Estimator in OURS.items():
            model = Estimator().fit(X, y)
            for label in ("f1", "mcc", "cost 1:10", "FPR 0.05", "recall 0.8"):
                metric = METRICS[label]
                both = {
                    "with_metric": model.with_metric(metric),
                    "refit": Estimator(metric).fit(X, y),
                }
                counts = {
                    n: Confusion.of(confusion_matrix(truth, m.predict(new)))
                    for n, m in both.items()
                }
                # A limit's own score jumps where a test set's noise breaks it.
                value = metric.goal if label in LIMITS else get_metric(metric).value
                yield {"model": kind, "metric": label} | {
                    n: float(value(c)) for n, c in counts.items()
                }

    records = in_parallel(scores, datasets.LARGE_TABLES[: 1 if is_quick else None])
    return records.groupby(["model", "metric"], sort=False).mean()


def months(is_quick):
    """On flights: the limits that hold in each later month, after a fit on those up to `last`."""
    X, y = datasets.load("flights")
    X, y = (X[::20], y[::20]) if is_quick else (X, y)

    def outcomes(job):
        kind, last = job
        for name in LIMITS:
            model = OURS[kind](METRICS[name]).fit(X[X["month"] <= last], y[X["month"] <= last])
            for month in range(last + 2, 13):  # so that the month before is new to the model too
                before, now = (X["month"] == month - 1).to_numpy(), (X["month"] == month).to_numpy()
                both = {
                    "as fitted": model,
                    "recalibrated": model.recalibrated(X[before], y[before]),
                }
                record = {"last": last, "limit": name, "model": kind, "months": 1}
                yield record | {n: int(m.score(X[now], y[now]) >= 0) for n, m in both.items()}

    records = in_parallel(outcomes, [(kind, last) for kind in OURS for last in (6, 9)])
    records["mended"] = records["recalibrated"] > records["as fitted"]
    return records.drop(columns="model").groupby(["last", "limit"], sort=False).sum()


def row_costs(is_quick):
    """The mean cost a row on tv_churn, over four repeats of five folds."""
    from empulse.models import CSBoostClassifier
    from lightgbm import LGBMClassifier

    X, y = datasets.load("tv_churn", keep=ROW_COST.columns)
    tp, fp, fn, tn = (X[name].to_numpy() for name in ("C_TP", "C_FP", "C_FN", "C_TN"))

    def costs(split):
        a, b = split
        by_mean = Cost(fp=(fp - tn)[a][~y[a]].mean(), fn=(fn - tp)[a][y[a]].mean())
        calls = {}
        for kind, Estimator in OURS.items():
            for name, cost in (("by the row", ROW_COST), ("mean costs", by_mean)):
                calls[f"{kind}, {name}"] = Estimator(cost).fit(X.iloc[a], y[a]).predict(X.iloc[b])
        peers = {
            "LightGBM": LGBMClassifier(verbose=-1).fit(X.iloc[a], y[a]),
            "empulse": CSBoostClassifier().fit(
                X.iloc[a], y[a], tp_cost=tp[a], fp_cost=fp[a], fn_cost=fn[a], tn_cost=tn[a]
            ),
        }
        for name, peer in peers.items():
            p = peer.predict_proba(X.iloc[b])[:, 1]
            calls[f"{name}, the same rule"] = p * (fn - tp)[b] > (1 - p) * (fp - tn)[b]
        calls["empulse, its own predict"] = peers["empulse"].predict(X.iloc[b])
        calls["no alerts"] = np.zeros(len(b), bool)
        yield {
            name: np.where(y[b], np.where(c, tp[b], fn[b]), np.where(c, fp[b], tn[b])).mean()
            for name, c in calls.items()
        }

    splits = list(RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0).split(X, y))
    return in_parallel(costs, splits[: 1 if is_quick else None]).mean()


def main():
    sections = {section.__name__: section for section in (other_metrics, months, row_costs)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=list(sections), help=", ".join(sections))
    parser.add_argument("--quick", action="store_true", help="a few rows, or one split")
    options = parser.parse_args()
    for name in options.sections:
        table = sections[name](options.quick)
        print(f"\n{name}: {sections[name].__doc__}\n{table.round(4).to_string()}", flush=True)


if __name__ == "__main__":
    main()
