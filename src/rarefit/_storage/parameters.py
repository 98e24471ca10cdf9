"""An estimator's parameters as a record. Only the classes listed here are ever built."""

import inspect
from collections.abc import Collection, Sequence, Set
from dataclasses import fields
from typing import Any

from sklearn import model_selection

from rarefit import metrics
from rarefit._storage import values
from rarefit._types import Record
from rarefit._warnings import warn
from rarefit.metrics._published import FM, GM

_METRICS: dict[str, Any] = {
    cls.__name__: cls
    for cls in (
        *(metrics.GMean, metrics.FBeta, metrics.MCC, metrics.Cost, metrics.Blend, GM, FM),
        *(metrics.RecallAtPrecision, metrics.PrecisionAtRecall),
        *(metrics.RecallAtFPR, metrics.RecallAtAlertRate),
    )
}
_SPLITTERS: dict[str, Any] = {
    name: cls
    for name in model_selection.__all__
    if hasattr(cls := vars(model_selection).get(name), "get_n_splits")
}


def to_record(parameters: dict[str, Any]) -> Record:
    record = {name: _describe(value) for name, value in parameters.items()}
    record["categorical_features"] = _as_plain(record["categorical_features"])
    directions: Any = record.get("monotonic_cst")
    if hasattr(directions, "items"):  # JSON's keys are only text
        record["monotonic_cst"] = {"pairs": [list(pair) for pair in directions.items()]}
    elif directions is not None:
        record["monotonic_cst"] = _as_plain(directions)
    for name in ("cv", "random_state"):
        try:
            values.encode(record[name], [])
        except TypeError:
            record[name] = None
            warn(
                f"{name}={parameters[name]!r} cannot be saved, so the loaded model has "
                f"{name}=None. That matters only if it is fitted again."
            )
    return record


def from_record(record: Record) -> dict[str, Any]:
    if isinstance(directions := record.get("monotonic_cst"), dict):
        record = record | {"monotonic_cst": dict(directions["pairs"])}
    return record | {name: _build(record[name]) for name in ("metric", "cv")}


def _as_plain(value: Any) -> Any:
    """Any library's collection as a list, in a fixed order."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Set):
        return sorted(value, key=repr)
    is_plain = isinstance(value, Sequence) or not isinstance(value, Collection)
    return value if is_plain else list(value)


def _describe(value: Any) -> Any:
    """A metric or a splitter as its class's name and its arguments."""
    if type(value) in _METRICS.values():
        arguments = {field.name: getattr(value, field.name) for field in fields(value)}
        if isinstance(value, metrics.Blend):
            arguments["metrics"] = [_describe(part) for part in value.metrics]
    elif type(value) in _SPLITTERS.values():
        known = vars(value) | getattr(value, "cvargs", {})  # where repeated splitters keep theirs
        arguments = {key: known[key] for key in inspect.signature(type(value)).parameters}
    else:
        return value
    return {"class": type(value).__name__, "arguments": arguments}


def _build(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    arguments = dict(item["arguments"])
    parts = map(_build, arguments.pop("metrics", []))
    return (_METRICS | _SPLITTERS)[item["class"]](*parts, **arguments)
