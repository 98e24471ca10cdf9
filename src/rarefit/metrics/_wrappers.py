"""Finds the model, and its positive class, inside scikit-learn's meta-estimators."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rarefit._data.labels import as_vector, known_places, positive_index
from rarefit._types import Indices

# Where they keep what they wrap. Fitted copies come before `estimator`, which may be a template.
_ONE_MODEL = "best_estimator_", "final_estimator_", "estimator_", "estimator"
_SEVERAL_MODELS = "calibrated_classifiers_", "estimators_"


def nested_models(estimator: Any) -> Iterator[Any]:
    """The estimator and all that it wraps, outermost first. Of a pipeline, only the last step."""
    yield estimator
    inner = [step for _, step in getattr(estimator, "steps", [])[-1:]]
    inner += [model for name in _SEVERAL_MODELS for model in getattr(estimator, name, [])]
    inner += [getattr(estimator, name, None) for name in _ONE_MODEL]
    for model in inner:
        if model is not None:
            yield from nested_models(model)


def positive_label(estimator: Any) -> Any:
    """The positive class of the outermost model that has one, as the estimator labels it."""
    classes = _classes(estimator)
    for model in nested_models(estimator):
        stated = getattr(model, "pos_label", None)
        label, own = getattr(model, "pos_label_", stated), _classes(model)
        if label is None:
            continue
        if not classes or own == classes or (not own and label in classes):
            return label
        # An ensemble numbers the classes in order. A member's default then reflects only that.
        if stated is not None and len(own) == len(classes):
            return classes[own.index(label)]
    return None


def confusion_cells(estimator: Any, y: Any, predicted: Any) -> tuple[Indices, int]:
    """Each row's cell among TN, FP, FN and TP; and which of the two `classes_` is positive."""
    classes = np.asarray(estimator.classes_)
    places = known_places(as_vector(y, "y"), classes)
    if not len(places) == len(predicted) > 0:
        raise ValueError(f"X has {len(predicted)} rows, and y has {len(places)}.")
    positive = positive_index(classes, np.bincount(places, minlength=2), positive_label(estimator))
    is_alert = as_vector(predicted, "y_pred") == classes[positive]
    return 2 * (places == positive) + is_alert, positive


def _classes(model: Any) -> list[Any]:
    return np.asarray(getattr(model, "classes_", [])).tolist()
