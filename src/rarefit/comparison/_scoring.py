"""Every quality measure of a fold, from one confusion matrix and one sort a class.

scikit-learn's scorers each check their input and predict again, which takes
longer than a small fit.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import NDArray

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
) -> dict[str, float]:
    """Score the positive class or, without one, average the classes in `truth`.

    A measure that `truth` leaves undefined is left out. That never depends on
    the predictions, so all estimators are judged on the same folds.
    """
    cells = np.bincount(truth * n_classes + predicted, minlength=n_classes**2)
    confusion = cells.reshape(n_classes, n_classes)
    # Lists are quicker than arrays for a handful of classes.
    hits = confusion.diagonal().tolist()
    actual = confusion.sum(axis=1).tolist()
    called = confusion.sum(axis=0).tolist()
    present = [code for code in range(n_classes) if actual[code]]
    judged = [code for code in present if positive in (None, code)]

    scores = {"accuracy": sum(hits) / len(truth)}
    if not judged:
        return scores
    scores["precision"] = _mean([hits[c] / max(called[c], 1) for c in judged])
    scores["recall"] = _mean([hits[c] / actual[c] for c in judged])
    scores["f1"] = _mean([2 * hits[c] / (actual[c] + called[c]) for c in judged])
    if len(present) == 1:
        return scores
    root = 1 / len(present)
    scores["gmean"] = math.prod((hits[c] / actual[c]) ** root for c in present)
    if class_scores is not None:
        areas = [_curve_areas(truth == c, class_scores[:, c]) for c in judged]
        scores["roc_auc"] = _mean([roc for roc, _ in areas])
        scores["average_precision"] = _mean([precision for _, precision in areas])
    return scores


def _mean(values: list[float]) -> float:
    return sum(values) / len(values)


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
