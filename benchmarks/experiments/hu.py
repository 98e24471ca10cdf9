"""Rerun the experiment of Hu et al. (2014) on the suite, and vary their two parameters.

The two samplers come from smote-variants, and need none of its 2 GB of deep learning:
pip install --no-deps smote-variants minisom metric-learn
"""

import logging
from importlib.util import find_spec
from itertools import islice

import numpy as np
import pandas as pd
from sklearn.svm import SVC

import rarefit
from benchmarks.experiments import _common as common
from rarefit.comparison import Comparison

PUBLISHED = "N-HyperGraph"
# The paper gives neither value. Both are fixed here, before any fold is seen.
RADIUS = 0.05
CONFIDENCE = 0.75
RADII = (0.001, 0.01, RADIUS, 0.1, 0.3, 0.6)
CONFIDENCES = (0.5, CONFIDENCE, 0.9, 1.0)
PAPER_MEANS = {
    "precision": 0.7374,
    "recall": 0.9785,
    "f1": 0.8173,
    "gmean": 0.8968,
    "roc_auc": 0.9152,
}


class FirstFolds:
    """The first few folds of another splitter."""

    def __init__(self, splitter, n_folds):
        self.splitter = splitter
        self.n_folds = n_folds

    def split(self, X, y, groups=None):
        return islice(self.splitter.split(X, y, groups), self.n_folds)


def oversample(X, y, sampler):
    """Ask a sampler of smote-variants for as many new positive rows as there are real ones."""
    import smote_variants

    logging.getLogger("smote_variants").setLevel(logging.ERROR)
    n_positive = np.count_nonzero(y)
    # It makes int(proportion · (N₋ − N₊)) rows: the half keeps rounding from losing one.
    proportion = (n_positive + 0.5) / (len(y) - 2 * n_positive)
    X, labels = getattr(smote_variants, sampler)(proportion, random_state=0).sample(
        X, y.astype(int)
    )
    return X, labels.astype(y.dtype)


def comparators():
    from imblearn import FunctionSampler

    def tree_after(sampler):
        # The samplers themselves cannot be cloned.
        step = FunctionSampler(func=oversample, kw_args={"sampler": sampler})
        return common.prepared(step, common.entropy_tree())

    return {
        "SVM": common.prepared(SVC()),
        "Tree": common.prepared(common.entropy_tree()),
        "NRSBoundary-SMOTE + tree": tree_after("NRSBoundary_SMOTE"),
        "SMOTE-RSB* + tree": tree_after("SMOTE_RSB"),
    }


def published(radius=RADIUS, confidence=CONFIDENCE):
    from rarefit import papers

    return papers.n_hypergraph(radius, min_confidence=confidence).set_params(n_threads=1)


def ours():
    return {PUBLISHED: published()} | {
        f"hypergraph_{metric}": rarefit.HypergraphClassifier(metric=metric, n_threads=1)
        for metric in ("gmean", "f1")
    }


def sweep(result, suite, cv, options):
    """Vary each parameter with the other fixed: a table of means for each."""

    def name(setting):
        return PUBLISHED if setting == (RADIUS, CONFIDENCE) else str(setting)

    settings = {
        "Relative radius w": {radius: (radius, CONFIDENCE) for radius in RADII},
        "Confidence threshold": {confidence: (RADIUS, confidence) for confidence in CONFIDENCES},
    }
    models = {
        name(pair): published(*pair) for pairs in settings.values() for pair in pairs.values()
    }
    # The main run has already fitted that one on these folds.
    del models[PUBLISHED]
    known = common.only(result, [PUBLISHED]).scores
    fresh = common.run({}, models, suite, FirstFolds(cv, options.sweep_folds), options).scores
    swept = Comparison(pd.concat([known[known["fold"] < options.sweep_folds], fresh]))

    means = pd.DataFrame({common.TITLES[metric]: swept.means(metric) for metric in PAPER_MEANS})
    return {
        parameter: means.loc[[name(pair) for pair in pairs.values()]].set_axis(
            pd.Index(list(pairs), name=parameter)
        )
        for parameter, pairs in settings.items()
    }


def save_sweeps(sweeps, options):
    figure, axes = common.make_figure(1, 2, (9, 3.6), sharey=True)
    axes[0].set(xscale="log", ylabel="Mean over the sets")
    for ax, (parameter, table) in zip(axes, sweeps.items(), strict=True):
        for title, marker in zip(table, "osD^v", strict=True):
            ax.plot(table.index, table[title], marker=marker, label=title)
        ax.set_xticks(table.index, [f"{value:g}" for value in table.index])
        ax.minorticks_off()
        ax.set_xlabel(parameter)
        ax.grid(color="0.9")
    axes[1].legend(loc="upper left", bbox_to_anchor=(1, 1))
    figure.suptitle(f"{PUBLISHED} as published")
    common.save_figure(figure, "hu-parameters.png", options)


def main():
    parser = common.add_run_options(common.make_parser(__doc__, folds=10, repeats=1))
    parser.add_argument("--max-rows", type=int, default=2500, help="leave out larger sets")
    parser.add_argument("--sweep-folds", type=int, default=3, help="folds for each swept value")
    options = parser.parse_args()
    if find_spec("smote_variants") is None:
        parser.error(f"run this first: {__doc__.splitlines()[-1]}")
    suite = common.load_suite(options)
    too_large = [name for name, (_, y) in suite.items() if len(y) > options.max_rows]
    suite = {name: dataset for name, dataset in suite.items() if name not in too_large}
    if not suite:
        parser.error("every set has more rows than --max-rows")
    cv = common.make_splitter(options)
    result = common.run(comparators(), ours(), suite, cv, options)

    common.print_heading("Hu et al.", suite, cv)
    if too_large:
        print(f"Left out for having over {options.max_rows:,} rows: {', '.join(too_large)}.")
    print(f"{PUBLISHED} has w = {RADIUS} and a confidence threshold of {CONFIDENCE} on every set.")
    print("The samplers oversample by 100%. The tree splits on entropy and is not pruned.")
    print("CS-EN-HN is left out, as the paper does not describe it.")
    common.print_summary(result, PAPER_MEANS)
    reported = {
        common.TITLES[metric]: [mean, result.means(metric)[PUBLISHED]]
        for metric, mean in PAPER_MEANS.items()
    }
    common.print_table(
        f"{PUBLISHED}, reported and measured",
        pd.DataFrame(reported, index=["The paper, on its 18 sets", "Here"]),
    )
    pairs = [(PUBLISHED, "gmean"), (PUBLISHED, "f1")]
    common.print_records(result, [*pairs, ("hypergraph_gmean", "gmean"), ("hypergraph_f1", "f1")])
    for metric in ("gmean", "f1"):
        common.print_table(f"{common.TITLES[metric]} on each set", result.table(metric))
    common.save_critical_differences(result, "hu-critical-difference.png", options)

    sweeps = sweep(result, suite, cv, options)
    n_folds = min(options.sweep_folds, cv.get_n_splits())
    for parameter, table in sweeps.items():
        common.print_table(f"{parameter}, on the first {n_folds} folds of each set", table)
    save_sweeps(sweeps, options)


if __name__ == "__main__":
    main()
