"""Finds the model, and its positive class, inside scikit-learn's meta-estimators."""

from collections.abc import Iterator
from typing import Any

import numpy as np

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


def _classes(model: Any) -> list[Any]:
    return np.asarray(getattr(model, "classes_", [])).tolist()
