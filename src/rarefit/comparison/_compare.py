"""The entry point: check the arguments, run the folds, gather the records."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn import model_selection
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import check_random_state
from sklearn.utils.parallel import Parallel, delayed
from tqdm import tqdm

from rarefit._checks import check_cv
from rarefit._extras import require
from rarefit._warnings import warn
from rarefit.comparison._dataset import make_folds, read_dataset
from rarefit.comparison._fold import run_fold
from rarefit.comparison._result import COLUMNS, Comparison


def compare(
    estimators: Mapping[Any, Any],
    datasets: Mapping[Any, tuple[Any, ...]],
    *,
    cv: Any = None,
    pos_label: Any = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
    random_state: int | np.random.RandomState | None = 0,
) -> Comparison:
    """Cross-validate classifiers on data sets, all on the same folds.

    Needs the ``compare`` extra.

    Parameters
    ----------
    estimators : dict of name to classifier
        Any scikit-learn classifiers. Each is cloned for each fold. Names are
        turned into text.
    datasets : dict of name to (X, y) or (X, y, groups)
        X is an array, a sparse matrix or a pandas, Polars or Arrow table, and
        reaches the estimators in that type (sparse as CSR). Groups go to the
        splitter, and to each estimator whose ``fit`` takes them.
    cv : int, splitter or iterable of (train, test), default=None
        None is stratified 10-fold validation, repeated five times. An integer
        is that many stratified folds, once. Both shuffle, keep each group on
        one side, and use fewer folds when a class has too few rows or groups
        to reach them all. A splitter is asked once for each data set.
    pos_label : label or dict of data set name to label, default=None
        The class that is scored in sets with two classes. None means True or 1
        for boolean, 0/1 and -1/1 labels, and the rarer class for others. It is
        not passed to the estimators.
    n_jobs : int, default=None
        Folds to run at once, as in scikit-learn: -1 uses all cores.
    progress : bool, default=None
        Whether to show a progress bar. None shows it on a terminal only.
    random_state : int, RandomState or None, default=0
        Seeds the folds when `cv` is None or an integer.

    Returns
    -------
    Comparison
        The score of each fold, with tables, tests and plots.

    Warns
    -----
    FitFailedWarning
        If an estimator raised an error. Its failure is recorded in
        `Comparison.failures`, and all other results are kept.

    Notes
    -----
    With three or more classes, precision, recall, F1, ROC AUC and average
    precision are plain means over the classes in the test fold, each against
    the rest, and G-mean is the geometric mean of their recalls.

    Precision is 0 for a class that is never predicted. A measure is NaN on a
    fold that lacks the classes to define it, and means skip that fold for all
    estimators alike. ROC AUC and average precision are also NaN for a
    classifier that gives no score for each class.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn.linear_model import LogisticRegression
    >>> from rarefit import compare
    >>> toy = make_classification(300, weights=[0.85], random_state=0)
    >>> estimators = {"linear": LogisticRegression(), "guess": DummyClassifier()}
    >>> compare(estimators, {"toy": toy}, cv=5).ranks("f1").to_dict()
    {'linear': 1.0, 'guess': 2.0}
    """
    pd = require("pandas", extra="compare")
    estimators = _by_text_name(estimators, "estimators")
    datasets = _by_text_name(datasets, "datasets")
    for name, estimator in estimators.items():
        _check_estimator(name, estimator)
    pos_labels = _pos_labels(pos_label, list(datasets))
    check_cv(cv)
    if not (cv is None or isinstance(cv, int | np.integer)):
        cv = model_selection.check_cv(cv)

    # Bad input in the last set should not surface after hours of fitting.
    places, tasks = [], []
    for name, parts in datasets.items():
        try:
            dataset = read_dataset(parts, pos_labels.get(name))
            folds = make_folds(dataset, cv, check_random_state(random_state))
        except (ValueError, IndexError) as error:
            raise ValueError(f"Data set {name!r}: {error}") from error
        places += [{"dataset": name, "fold": fold} for fold in range(len(folds))]
        tasks += [delayed(run_fold)(estimators, dataset, *fold) for fold in folds]

    outcomes = tqdm(
        Parallel(n_jobs=n_jobs, return_as="generator")(tasks),
        total=len(tasks),
        unit="fold",
        disable=None if progress is None else not progress,
    )
    records = [
        place | record
        for outcome, place in zip(outcomes, places, strict=True)
        for record in outcome
    ]
    result = Comparison(pd.DataFrame(records, columns=[*COLUMNS, "confusion", "sums"]))
    if any("error" in record for record in records):
        warn(_describe_failures(result), FitFailedWarning)
    return result


def _by_text_name(named: Any, argument: str) -> dict[str, Any]:
    if not isinstance(named, Mapping):
        raise TypeError(f"{argument} must be a dict keyed by name, not {type(named).__name__}.")
    if not named:
        raise ValueError(f"{argument} is empty.")
    by_text = {str(name): value for name, value in named.items()}
    if len(by_text) < len(named):
        raise ValueError(f"{argument} has names that are equal as text: {list(named)}.")
    return by_text


def _check_estimator(name: str, estimator: Any) -> None:
    if not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise TypeError(f"Estimator {name!r} needs the methods fit and predict.")
    if isinstance(estimator, type):
        raise TypeError(f"Estimator {name!r} is a class: pass {estimator.__name__}().")


def _pos_labels(pos_label: Any, names: list[str]) -> dict[str, Any]:
    if not isinstance(pos_label, Mapping):
        return dict.fromkeys(names, pos_label)
    by_name = {str(name): label for name, label in pos_label.items()}
    if unknown := [name for name in by_name if name not in names]:
        raise ValueError(f"pos_label names {unknown}, but the data sets are {names}.")
    return by_name


def _describe_failures(result: Comparison) -> str:
    failures = result.failures
    first = failures.iloc[0]
    return (
        f"{len(failures)} pair(s) of estimator and data set failed: see .failures. "
        f"The first is {first['estimator']!r} on {first['dataset']!r}, "
        f"with {first['error']}"
    )
