"""Every quality measure of a fold, from one confusion matrix and one sort a class.

scikit-learn's scorers each check their input and predict again, which takes
longer than a small fit.
"""

import json
from typing import Any

import numpy as np

from rarefit._data import amounts
from rarefit._data.columns import as_numbers
from rarefit._data.table import read_table
from rarefit._types import Floats, Indices, Mask
from rarefit.metrics import Confusion, Cost, FBeta, GMean, Metric

LABEL_METRICS = ("accuracy", "precision", "recall", "f1", "gmean")
RANKING_METRICS = ("roc_auc", "average_precision")
TIME_METRICS = ("fit_time", "predict_time", "time")
METRICS = LABEL_METRICS + RANKING_METRICS + TIME_METRICS


def score_fold(
    truth: Indices,
    predicted: Indices,
    class_scores: Floats | None,
    n_classes: int,
    positive: int | None,
) -> dict[str, float | str]:
    """Score the positive class or, without one, average the classes in `truth`.

    A measure that `truth` leaves undefined is left out. That never depends on
    the predictions, so all estimators are judged on the same folds.
    """
    cells = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    matrix = cells.reshape(n_classes, n_classes)
    present = np.flatnonzero(matrix.sum(1))
    judged = [code for code in present if positive in (None, code)]
    ordered = matrix[::-1, ::-1] if positive == 0 else matrix
    scores = {"confusion": json.dumps(ordered.tolist()), "accuracy": matrix.trace() / len(truth)}
    if not judged:
        return scores
    counts = Confusion.per_class(matrix)
    by_class = np.array([counts.precision, counts.recall, FBeta().value(counts)])
    scores |= zip(("precision", "recall", "f1"), by_class[:, judged].mean(1), strict=True)
    if len(present) == 1:
        return scores
    scores["gmean"] = GMean().of_matrix(matrix)
    if class_scores is not None:
        areas = [_curve_areas(truth == code, class_scores[:, code]) for code in judged]
        scores |= zip(RANKING_METRICS, np.mean(areas, axis=0), strict=True)
    return scores


def numeric_columns(X: Any) -> dict[str, Any]:
    """A frame's numeric columns, any of which a cost may name later. Other tables have none."""
    if not hasattr(X, "columns"):
        return {}
    try:
        table = read_table(X)
    except (TypeError, ValueError):  # other libraries' estimators may take what ours do not
        return {}
    columns = {name: table.column(index) for index, name in enumerate(table.names or [])}
    return {
        name: as_numbers(column)
        for name, column in columns.items()
        if isinstance(name, str) and amounts.holds_amounts(column)
    }


def column_sums(columns: dict[str, Any], cells: Indices) -> str:
    """As JSON, each column's sum in each cell of two classes' confusion matrix."""
    return json.dumps(
        {n: np.bincount(cells, v, 4).reshape(2, 2).tolist() for n, v in columns.items()}
    )


def score_confusion(confusion: str, sums: str | float, metric: Metric) -> float:
    """Any metric of a fold's ``confusion`` and ``sums``; NaN if it holds only one class."""
    matrix = np.array(json.loads(confusion), float)
    if np.count_nonzero(matrix.sum(1)) < 2:
        return np.nan
    if not (isinstance(metric, Cost) and metric.columns and len(matrix) == 2):
        return float(metric.of_matrix(matrix))
    by_name = json.loads(sums) if isinstance(sums, str) else {}
    for name in metric.columns:
        if name not in by_name:
            raise amounts.missing_error(name)
        by_name[name] = Confusion.of(amounts.checked(name, np.array(by_name[name])))
    return float(metric.of_sums(Confusion.of(matrix), by_name))


def _curve_areas(is_positive: Mask, scores: Floats) -> tuple[float, float]:
    """Give ROC AUC and average precision by placing each positive among all rows."""
    ranked = np.sort(scores)
    positives = np.sort(scores[is_positive])
    n_rows, n_positive = len(ranked), len(positives)
    below = ranked.searchsorted(positives, "left")
    up_to = ranked.searchsorted(positives, "right")

    # A tie counts half. Pairs of two positives add up to n_positive² / 2.
    pairs_won = (below.sum() + up_to.sum() - n_positive**2) / 2
    roc_auc = pairs_won / (n_positive * (n_rows - n_positive))
    precisions = (n_positive - positives.searchsorted(positives)) / (n_rows - below)
    return float(roc_auc), float(precisions.sum() / n_positive)
