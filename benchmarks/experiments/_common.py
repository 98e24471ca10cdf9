"""What the experiments share: options, the peers' preprocessing, tables and pictures."""

import argparse
import io
import warnings
from pathlib import Path

import pandas as pd
from joblib import Memory
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_limits

from benchmarks import datasets
from rarefit import compare
from rarefit.comparison import Comparison

IMAGES = Path(__file__).parents[2] / "docs" / "images"
QUICK_SETS = ["abalone9-18", "hepatitis"]  # One has a nominal column, the other gaps.
QUICK_FOLDS = 3
TITLES = {
    "accuracy": "Accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "gmean": "G-mean",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
}


def make_parser(description, *, folds, repeats):
    """The options that pick the data and the folds."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.ArgumentDefaultsHelpFormatter
    )
    parser.add_argument(
        "--sets", nargs="+", choices=datasets.names("suite"), metavar="NAME", help="only these sets"
    )
    parser.add_argument("--folds", type=int, default=folds, help="folds of one repeat")
    parser.add_argument("--repeats", type=int, default=repeats, help="repeats of the validation")
    parser.add_argument("--quick", action="store_true", help="two sets and three folds")
    return parser


def add_run_options(parser):
    """The options of the experiments that call `run` and draw."""
    parser.add_argument("--jobs", type=int, default=-1, help="folds at once; -1 is one a core")
    parser.add_argument("--output", type=Path, default=IMAGES, help="folder for the pictures")
    parser.add_argument(
        "--cache", type=Path, help="folder that keeps the peers' scores from run to run"
    )
    return parser


def load_suite(options):
    names = options.sets or (QUICK_SETS if options.quick else datasets.names("suite"))
    return {name: datasets.load(name) for name in names}


def make_splitter(options):
    folds, repeats = (QUICK_FOLDS, 1) if options.quick else (options.folds, options.repeats)
    return RepeatedStratifiedKFold(n_splits=folds, n_repeats=repeats, random_state=0)


def prepared(*steps):
    """A pipeline that fills gaps, scales numbers and encodes categories before `steps`."""
    from imblearn.pipeline import make_pipeline

    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_exclude="category")),
        (categories, make_column_selector(dtype_include="category")),
    )
    return make_pipeline(columns, *steps)


def entropy_tree():
    """The nearest that scikit-learn has to C4.5: the same split rule and leaf size, unpruned."""
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)


def run(peers, ours, suite, cv, options):
    """Compare on one thread a fit. Only the peers are cached, as only ours are being changed."""
    cached = Memory(options.cache, verbose=0).cache(_score_set, ignore=["jobs"])
    scores = []
    for name, dataset in suite.items():
        for score, estimators in ((cached, peers), (_score_set, ours)):
            if estimators:
                scores.append(score(estimators, name, dataset, cv, options.jobs))
    return Comparison(pd.concat(scores))


def _score_set(estimators, name, dataset, cv, jobs):
    with warnings.catch_warnings(), threadpool_limits(1):
        # Without a penalty, a logistic fit to separable classes has nowhere to converge.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return compare(estimators, {name: dataset}, cv=cv, n_jobs=jobs).scores


def only(result, names):
    """The comparison among some of the estimators."""
    return Comparison(result.scores[result.scores["estimator"].isin(list(names))])


def print_heading(title, suite, cv):
    print(f"# {title}\n")
    folds = cv.get_n_splits() // cv.n_repeats
    print(f"{len(suite)} data sets, {cv.n_repeats} × {folds}-fold stratified validation.")


def print_table(title, table):
    """Print a frame as Markdown, with its index as the first column."""
    print(f"\n## {title}\n")
    header = [table.index.name or "", *table.columns]
    for row in (header, ["---"] * len(header), *table.itertuples()):
        cells = [f"{cell:z.3f}" if isinstance(cell, float) else str(cell) for cell in row]
        print(f"| {' | '.join(cells)} |")


def print_summary(result, metrics):
    """Print means, mean ranks, times, Friedman's test and any failures."""
    table = pd.DataFrame({TITLES[metric]: result.means(metric) for metric in metrics})
    for metric in ("gmean", "f1"):
        table[f"Rank by {TITLES[metric]}"] = result.ranks(metric).map("{:.2f}".format)
    table["Fit, ms"] = (1000 * result.means("fit_time")).map("{:.1f}".format)
    print_table("Means over the sets", table)
    if len(result.rank_table("f1")) > 1:
        gmean, f1 = (result.friedman(metric).pvalue for metric in ("gmean", "f1"))
        print(f"\nFriedman's test: p = {gmean:.2g} for G-mean and {f1:.2g} for F1.")
    if not result.failures.empty:
        print_table("Failures", result.failures.set_index("dataset"))


def record(result, metric, name, test="corrected"):
    """Wins/ties/losses of one estimator against each of the others."""
    theirs = result.win_tie_loss(metric, against=name, test=test)
    return theirs[["loss", "tie", "win"]].astype(str).agg("/".join, axis=1)


def print_records(result, pairs, test="corrected"):
    """Print `record` for pairs of an estimator's name and a metric."""
    columns = {
        f"{name}: {TITLES[metric]}": record(result, metric, name, test) for name, metric in pairs
    }
    table = pd.DataFrame(columns).reindex(result.means("f1").index).fillna("")
    print_table(f"Wins/ties/losses of the column against the row, {test} t-test at 95%", table)


def make_figure(n_rows, n_columns, size, **shared):
    from matplotlib.figure import Figure

    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(n_rows, n_columns, **shared)


def save_figure(figure, name, options):
    """Write a PNG with a palette, to keep the repository small."""
    from PIL import Image

    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    options.output.mkdir(parents=True, exist_ok=True)
    image = Image.open(buffer).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)
    image.save(options.output / name, optimize=True)


def save_critical_differences(result, name, options):
    """Draw the diagrams for G-mean and F1, which one data set is too few for."""
    n_datasets, n_estimators = result.rank_table("f1").shape
    if n_datasets > 1:
        figure, axes = make_figure(2, 1, (9, 3 + 0.3 * n_estimators))
        for ax, metric in zip(axes, ("gmean", "f1"), strict=True):
            result.plot_critical_difference(metric, ax=ax)
        save_figure(figure, name, options)
