"""Compare the default estimators with today's peers, on quality and on time."""

import numpy as np
import pandas as pd
from sklearn import clone
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV
from sklearn.metrics import make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

import rarefit
from benchmarks import datasets
from benchmarks.experiments import _common as common

METRICS = ("gmean", "f1")
FAMILIES = {
    "lr": ("Logistic regression", "tab:blue"),
    "knn": ("Neighbours", "tab:green"),
    "tree": ("Tree", "tab:brown"),
    "svm": ("SVM", "tab:purple"),
    "balanced": ("Balanced forest", "tab:olive"),
    "lightgbm": ("LightGBM", "tab:orange"),
    "catboost": ("CatBoost", "tab:cyan"),
}


# A threshold search scores 500 times a fit. These skip all checks of their input,
# so that the peers are timed on their fits and not on their scorers.
def boolean_gmean(truth, called):
    return np.sqrt(called[truth].mean() * (1 - called[~truth].mean()))


def boolean_f1(truth, called):
    return 2 * called[truth].sum() / (truth.sum() + called.sum())


def peers():
    from catboost import CatBoostClassifier
    from imblearn.ensemble import BalancedRandomForestClassifier
    from imblearn.over_sampling import SMOTE, RandomOverSampler
    from imblearn.under_sampling import RandomUnderSampler
    from lightgbm import LGBMClassifier

    scorers = {"gmean": make_scorer(boolean_gmean), "f1": make_scorer(boolean_f1)}

    def tuned(model, metric):
        return TunedThresholdClassifierCV(model, scoring=scorers[metric])

    linear = LogisticRegression(max_iter=1000)
    searched_linear = LogisticRegressionCV(
        Cs=[0.01, 0.1, 1, 10, 100],
        l1_ratios=(0,),
        scoring=scorers["gmean"],
        max_iter=1000,
        class_weight="balanced",
        use_legacy_attributes=False,
    )
    neighbours = KNeighborsClassifier(15, weights="distance")
    balanced_svm = SVC(class_weight="balanced")
    boosting = LGBMClassifier(n_jobs=1, random_state=0, verbose=-1)
    smote = SMOTE(random_state=0)
    steps = {
        "lr": [linear],
        "lr_balanced": [clone(linear).set_params(class_weight="balanced")],
        "lr_balanced_cv": [searched_linear],
        "lr_undersampled": [RandomUnderSampler(random_state=0), linear],
        "lr_oversampled": [RandomOverSampler(random_state=0), linear],
        "lr_smote": [smote, linear],
        "lr_tuned_gmean": [tuned(linear, "gmean")],
        "lr_tuned_f1": [tuned(linear, "f1")],
        "knn": [KNeighborsClassifier()],
        "knn_smote": [smote, KNeighborsClassifier()],
        "knn_tuned_gmean": [tuned(neighbours, "gmean")],
        "knn_tuned_f1": [tuned(neighbours, "f1")],
        "tree": [common.entropy_tree()],
        "tree_smote": [smote, common.entropy_tree()],
        "svm": [SVC()],
        "svm_balanced": [balanced_svm],
        "svm_tuned_f1": [tuned(balanced_svm, "f1")],
        "balanced_forest": [BalancedRandomForestClassifier(random_state=0)],
        "lightgbm_balanced": [clone(boosting).set_params(class_weight="balanced")],
        "lightgbm_tuned_gmean": [tuned(boosting, "gmean")],
        "lightgbm_tuned_f1": [tuned(boosting, "f1")],
        "catboost": [CatBoostClassifier(thread_count=1, verbose=0, allow_writing_files=False)],
    }
    return {name: common.prepared(*parts) for name, parts in steps.items()}


def defaults(n_threads=1):
    kinds = {
        "linear": rarefit.MetricLogisticRegression,
        "hypergraph": rarefit.HypergraphClassifier,
        "boosted": rarefit.BoostedHypergraphClassifier,
    }
    return {
        f"{name}_{metric}": kind(metric=metric, n_threads=n_threads)
        for name, kind in kinds.items()
        for metric in METRICS
    }


def against_best_peer(result, metric):
    """Our estimators beside each set's best peer, picked with hindsight; worst gap first."""
    table = result.table(metric)
    theirs = table[list(peers())]
    ours = table[[f"linear_{metric}", f"hypergraph_{metric}", f"boosted_{metric}"]]
    best = theirs.max(axis=1)
    columns = {"Best peer": theirs.idxmax(axis=1), "Its score": best}
    return ours.assign(**columns, Gap=ours.max(axis=1) - best).sort_values("Gap")


def against_recorded(result):
    """Each peer's mean here minus its mean in peers.csv, over the same sets."""
    recorded = pd.read_csv(datasets.DATA / "peers.csv").rename(columns={"auc": "roc_auc"})
    recorded = recorded[recorded["dataset"].isin(result.scores["dataset"])]
    by_peer = recorded.groupby("peer", sort=False)
    gaps = {
        common.TITLES[metric]: result.means(metric) - by_peer[metric].mean()
        for metric in (*METRICS, "roc_auc")
    }
    return pd.DataFrame(gaps).loc[list(by_peer.groups)].rename_axis("peer")


def save_quality_against_time(result, options):
    from matplotlib.ticker import LogLocator

    figure, axes = common.make_figure(2, 1, (10, 11), sharex=True)
    milliseconds = 1000 * result.means("time").dropna()
    axes[1].set_xscale("log")
    axes[1].set_xlim(milliseconds.min() / 1.8, milliseconds.max() * 2.2)
    axes[1].set_xlabel("Mean time to fit and predict one fold on one thread, in ms")
    for ax, metric in zip(axes, METRICS, strict=True):
        for name, quality in result.means(metric).dropna().items():
            family, colour = FAMILIES.get(name.split("_")[0], ("rarefit", "tab:red"))
            style = {"marker": "*", "s": 150} if family == "rarefit" else {"s": 25}
            ax.scatter(milliseconds[name], quality, color=colour, label=family, zorder=3, **style)
        ax.set_ylabel(f"Mean {common.TITLES[metric]}")
        ax.margins(y=0.1)
        ax.grid(color="0.93")
        ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
    handles = dict(zip(*reversed(axes[0].get_legend_handles_labels()), strict=True))
    axes[0].legend(
        handles.values(),
        handles.keys(),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=7,
        fontsize=8,
        frameon=False,
    )
    for ax, metric in zip(axes, METRICS, strict=True):
        means = result.means(metric).dropna().sort_values(ascending=False)
        label_points(ax, {name: (milliseconds[name], mean) for name, mean in means.items()})
    common.save_figure(figure, "peers-quality-time.png", options)


def label_points(ax, points):
    """Name each point at the nearest spot that covers no point and no other name."""
    from matplotlib.transforms import Bbox

    ax.figure.draw_without_rendering()
    pixels = ax.transData.transform(list(points.values()))
    taken = [Bbox([pixel - 5, pixel + 5]) for pixel in pixels]
    rises = [0, *(sign * step for step in range(6, 60, 6) for sign in (1, -1))]
    offsets = [(side * (8 + abs(rise) / 2), rise) for rise in rises for side in (1, -1)]
    for name, point in points.items():
        style = {"textcoords": "offset points", "va": "center", "fontsize": 8}
        label = ax.annotate(name, point, (0, 0), in_layout=False, **style)
        for offset in offsets:
            label.set(position=offset, ha="left" if offset[0] > 0 else "right")
            box = label.get_window_extent()
            if not box.count_overlaps(taken) and all(ax.bbox.contains(*c) for c in box.corners()):
                break
        taken.append(box)
        line = {"arrowstyle": "-", "color": "0.6", "linewidth": 0.5, "shrinkA": 0}
        ax.annotate("", point, offset, textcoords="offset points", arrowprops=line)


def main():
    parser = common.make_parser(__doc__, folds=5, repeats=2)
    options = common.add_run_options(parser).parse_args()
    suite = common.load_suite(options)
    cv = common.make_splitter(options)
    result = common.run(peers(), defaults(), suite, cv, options)

    common.print_heading("Today's peers", suite, cv)
    print("Each fit has one thread. The peers' times include filling, scaling and encoding.")
    common.print_summary(result, [*METRICS, "roc_auc", "average_precision"])
    common.print_records(result, [(name, model.metric) for name, model in defaults().items()])
    for metric in METRICS:
        title = f"{common.TITLES[metric]} against each set's best peer, picked with hindsight"
        common.print_table(title, against_best_peer(result, metric))
    common.print_table("Here minus peers.csv, which has 2 × 5 folds", against_recorded(result))
    save_quality_against_time(result, options)


if __name__ == "__main__":
    main()
