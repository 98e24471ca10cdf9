"""Every quality measure of a fold, from one confusion matrix and one sort a class.

scikit-learn's scorers each check their input and predict again, which takes
longer than a small fit.
"""

from __future__ import annotations

import json

import numpy as np
from numpy.typing import NDArray

from rarefit.metrics import Confusion, FBeta, GMean, Metric

LABEL_METRICS = ("accuracy", "precision", "recall", "f1", "gmean")
RANKING_METRICS = ("roc_auc", "average_precision")
TIME_METRICS = ("fit_time", "predict_time", "time")
METRICS = LABEL_METRICS + RANKING_METRICS + TIME_METRICS


def score_fold(
    truth: NDArray[np.intp],
    predicted: NDArray[np.intp],
    class_scores: NDArray[np.float64] | None,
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


def score_confusion(confusion: str, metric: Metric) -> float:
    """Any metric of a fold's ``confusion``; NaN if the fold holds only one class."""
    matrix = np.array(json.loads(confusion), float)
    return float(metric.of_matrix(matrix)) if np.count_nonzero(matrix.sum(1)) > 1 else np.nan


def _curve_areas(
    is_positive: NDArray[np.bool_], scores: NDArray[np.float64]
) -> tuple[float, float]:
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
