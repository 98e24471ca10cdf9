"""Quality and time on the eight large tables, beside the boosting libraries."""

import argparse
import warnings
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.metrics import average_precision_score, make_scorer, roc_curve
from sklearn.model_selection import TunedThresholdClassifierCV

import rarefit
from benchmarks import datasets
from benchmarks.experiments import _common as common
from benchmarks.experiments.peers import boolean_f1, label_points
from benchmarks.speed import measure, peers
from rarefit.metrics import Confusion, get_metric

OURS = {
    "boosted": rarefit.BoostedHypergraphClassifier,
    "hypergraph": rarefit.HypergraphClassifier,
    "linear": rarefit.MetricLogisticRegression,
}
METRICS = "f1", "gmean"


def best_in_hindsight(truth, chances, metric):
    false_rate, recall, _ = roc_curve(truth, chances)
    tp, fp = recall * truth.sum(), false_rate * (~truth).sum()
    return get_metric(metric).value(Confusion(tp, fp, tp[-1] - tp, fp[-1] - fp)).max()


def records(name, most_rows):
    X, new, y, truth = datasets.split(name, most_rows)
    models = {kind: Estimator("f1") for kind, Estimator in OURS.items()} | peers.boosters(X)
    scorer = make_scorer(boolean_f1)
    models["LightGBM, tuned threshold"] = TunedThresholdClassifierCV(
        models["LightGBM"], scoring=scorer
    )

    def run(model):
        return model.fit(X, y).predict_proba(new)[:, 1]

    times, results = measure.best_times({kind: partial(run, m) for kind, m in models.items()})
    for kind, chances in results.items():
        if kind in OURS:
            scores = {m: OURS[kind](m).fit(X, y).score(new, truth) for m in METRICS}
        else:
            scores = {m: best_in_hindsight(truth, chances, m) for m in METRICS}
        precision = average_precision_score(truth, chances)
        yield {"table": name, "model": kind, "AP": precision, **scores, "seconds": times[kind]}


def save_quality_against_time(summary, options):
    figure, ax = common.make_figure(1, 1, (7.5, 4.2))
    points = summary[["seconds", "AP"]].rename(lambda n: f"rarefit, {n}" if n in OURS else n)
    colours = ["tab:red" if kind in OURS else "tab:gray" for kind in summary.index]
    ax.scatter(points["seconds"], points["AP"], c=colours, zorder=3)
    ax.set(xscale="log", ylabel="Mean average precision")
    ax.set_xlabel("Seconds to fit and predict all eight tables (log scale)")
    ax.xaxis.set_major_formatter("{x:g}")
    ax.margins(0.1)
    ax.grid(color="0.93")
    label_points(ax, {name: tuple(point) for name, point in points.iterrows()})
    common.save_figure(figure, "large-quality-time.png", options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="a few rows of one table")
    parser.add_argument("--output", type=Path, default=common.IMAGES, help="folder for the picture")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names, most_rows = datasets.LARGE_TABLES, None
    if options.quick:
        names, most_rows, measure.PATIENCE = names[:1], 1000, 0
    found = pd.DataFrame([record for name in names for record in records(name, most_rows)])
    for column, title in (("AP", "Average precision"), ("seconds", "Seconds to fit and predict")):
        common.print_table(title, found.pivot_table(column, "table", "model", sort=False))
    means = dict.fromkeys(["AP", *METRICS], "mean")
    summary = found.groupby("model", sort=False).agg(means | {"seconds": "sum"})
    summary["times ours"] = summary["seconds"] / summary["seconds"]["boosted"]
    common.print_table(
        "All tables; a peer's F1 and G-mean are at its best cut in hindsight", summary
    )
    save_quality_against_time(summary, options)


if __name__ == "__main__":
    main()
