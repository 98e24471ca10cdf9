"""Fit, time and score every estimator on one fold."""

from collections.abc import Mapping
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import clone, get_config
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from rarefit._types import Array, Floats, Indices
from rarefit.comparison._dataset import Dataset
from rarefit.comparison._scoring import column_sums, numeric_columns, score_fold


def run_fold(
    estimators: Mapping[str, Any], dataset: Dataset, train: Indices, test: Indices
) -> list[dict[str, Any]]:
    """Give one record an estimator, holding its scores or its error."""
    records, amounts = [], numeric_columns(dataset.features(test))
    for name, estimator in estimators.items():
        record: dict[str, Any] = {
            "estimator": name,
            "n_train": len(train),
            "n_test": len(test),
        }
        try:
            record |= _evaluate(clone(estimator), dataset, train, test, amounts)
        except Exception as error:
            record["error"] = f"{type(error).__name__}: {error}"
        records.append(record)
    return records


def _evaluate(
    model: Any, dataset: Dataset, train: Indices, test: Indices, amounts: dict[str, Array]
) -> dict[str, Any]:
    # Each model gets its own rows, as one with copy=False writes into them.
    X_train, y_train = dataset.features(train), dataset.labels(train)
    X_test, X_test_again = dataset.features(test), dataset.features(test)
    fit_params = {}
    if dataset.groups is not None and (keyword := _groups_keyword(model)):
        fit_params[keyword] = dataset.groups[train]

    started = perf_counter()
    model.fit(X_train, y_train, **fit_params)
    fitted = perf_counter()
    predicted = np.ravel(model.predict(X_test))
    response = _response(model, X_test_again, len(dataset.classes))
    finished = perf_counter()

    if len(predicted) != len(test):
        raise ValueError(f"predict gave {len(predicted)} labels for {len(test)} rows.")
    class_scores = None
    if response is not None:
        seen = model.classes_ if hasattr(model, "classes_") else np.unique(y_train)
        columns = _encode(np.asarray(seen), dataset.classes)
        class_scores = _by_class(response, columns, len(dataset.classes))
    truth, called = dataset.codes[test], _encode(predicted, dataset.classes)
    scores = score_fold(truth, called, class_scores, len(dataset.classes), dataset.positive)
    if dataset.positive is not None:
        cells = 2 * (truth == dataset.positive) + (called == dataset.positive)
        scores["sums"] = column_sums(amounts, cells)
    return scores | {
        "fit_time": fitted - started,
        "predict_time": finished - fitted,
        "time": finished - started,
    }


def _groups_keyword(model: Any) -> str | None:
    """Name the argument of `fit` that takes groups to the model's inner folds."""
    if has_fit_parameter(model, "groups"):
        return "groups"
    if isinstance(model, Pipeline) and not get_config()["enable_metadata_routing"]:
        step, classifier = model.steps[-1]
        keyword = _groups_keyword(classifier)
        return keyword and f"{step}__{keyword}"
    try:
        routing = get_routing_for_object(model)
    except NotImplementedError:  # AdaBoost, for one, routes nothing.
        return None
    return "groups" if routing.consumes("fit", ["groups"]) else None


def _response(model: Any, X: Any, n_classes: int) -> Any:
    """Give the model's best scores for ranking rows, or None if it has none."""
    # Margins do not round to 0 or 1, but only probabilities weigh a class
    # against several others.
    if n_classes == 2 and hasattr(model, "decision_function"):
        return model.decision_function(X)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    if hasattr(model, "decision_function") and not _scores_pairs(model):
        return model.decision_function(X)
    return None


def _scores_pairs(model: Any) -> bool:
    # Three classes make three pairs, so the shape of the scores cannot tell.
    return any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in model.get_params().items()
    )


def _by_class(response: Any, columns: Indices, n_classes: int) -> Floats:
    """Give each class a column of scores; constant for a class unseen in training."""
    scores = np.asarray(response, dtype=np.float64)
    if np.isnan(scores).any():
        raise ValueError("predict_proba or decision_function gave NaN.")
    by_class = np.zeros((len(scores), n_classes))
    if scores.size == len(scores) and len(columns) == 2:
        by_class[:, columns[0]] = -scores.ravel()
        by_class[:, columns[1]] = scores.ravel()
    else:
        by_class[:, columns] = scores.reshape(len(scores), len(columns))
    return by_class


def _encode(labels: Array, classes: Array) -> Indices:
    matches = labels[:, None] == classes
    if np.count_nonzero(matches) != len(labels):
        stray = labels[~matches.any(axis=1)].tolist()[0]
        raise ValueError(f"The estimator gave {stray!r}, which is not a class of y.")
    return matches.argmax(axis=1)
