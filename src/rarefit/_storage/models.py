"""Estimators to and from files.

The names below, and the fields of their classes, are the format. A change to either needs a new
`archive.FORMAT`, and a step in `load` that brings older files up to it.
"""

import inspect
import warnings
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn import model_selection

from rarefit import metrics
from rarefit._estimator import Fitted, RareClassifier
from rarefit._fitting.calibration import Calibration
from rarefit._fitting.evidence import Evidence
from rarefit._storage import archive
from rarefit._storage.values import Codec
from rarefit._table.schema import Schema
from rarefit._table.target import Target
from rarefit.hypergraph.edges import Edges
from rarefit.hypergraph.embedding import Embedding
from rarefit.hypergraph.estimator import HypergraphClassifier
from rarefit.hypergraph.model import SmoothVote
from rarefit.hypergraph.published import CountedVote
from rarefit.hypergraph.scaling import Scaling
from rarefit.linear.estimator import MetricLogisticRegression
from rarefit.linear.model import LinearModel
from rarefit.metrics._published import FM, GM

_ESTIMATORS = {cls.__name__: cls for cls in (MetricLogisticRegression, HypergraphClassifier)}
_PARTS: dict[str, type] = {
    cls.__name__: cls
    for cls in (
        *(Fitted, Schema, Target, Evidence, Calibration, LinearModel),
        *(SmoothVote, CountedVote, Embedding, Scaling, Edges),
        *(metrics.GMean, metrics.FBeta, metrics.MCC, metrics.Cost, metrics.Blend, GM, FM),
        *(metrics.RecallAtPrecision, metrics.PrecisionAtRecall),
        *(metrics.RecallAtFPR, metrics.RecallAtAlertRate),
    )
}
_SPLITTERS = {
    name: cls
    for name in model_selection.__all__
    if hasattr(cls := vars(model_selection).get(name), "get_n_splits")
}


def save(estimator: RareClassifier[Any], path: str | PathLike[str]) -> None:
    fitted, name = estimator._fitted, type(estimator).__name__
    if _ESTIMATORS.get(name) is not type(estimator):
        raise TypeError(f"A {name} cannot be saved without its code: use pickle or joblib.")
    codec = Codec(_PARTS, [])
    parameters = estimator.get_params(deep=False)
    content = {
        "estimator": name,
        "fitted": codec.encode(fitted),
        "threshold": codec.encode(estimator.threshold_),
        "parameters": {k: _encode_parameter(codec, k, v) for k, v in parameters.items()},
    }
    archive.write(path, content, codec.buffers)


def load(path: str | PathLike[str]) -> Any:
    """Open a model that its `save` method wrote, in this release or an earlier one.

    Loading runs no code from the file, and the model predicts exactly as it did.

    Raises
    ------
    ValueError
        If the file is damaged, is not a model, or comes from a newer release.
    """
    data = Path(path).read_bytes()
    try:
        content, buffers = archive.read(data)
        codec = Codec(_PARTS, buffers)
        parameters = {k: _decode_parameter(codec, v) for k, v in content["parameters"].items()}
        fitted = codec.decode(content["fitted"])
        if not fitted.schema.n_columns < len(data):
            raise ValueError("it claims more columns than it holds")
        fitted.model.log_odds(fitted.schema.empty_block(), 0, 0)  # the kernels check the shapes
        estimator = _ESTIMATORS[content["estimator"]](**parameters)
        return estimator._adopt(fitted, codec.decode(content["threshold"]))
    except archive.NewerFormatError:
        raise
    except Exception as error:  # damage can surface as almost any exception
        raise ValueError(f"{path} is damaged, or is not a rarefit model: {error}") from error


def _encode_parameter(codec: Codec, name: str, value: Any) -> Any:
    if name == "categorical_features" and hasattr(value, "tolist"):
        value = value.tolist()
    try:
        if type(value) not in _SPLITTERS.values():
            return codec.encode(value)
        known = vars(value) | getattr(value, "cvargs", {})  # where repeated splitters keep theirs
        arguments = {
            key: codec.encode(known[key]) for key in inspect.signature(type(value)).parameters
        }
        return {"type": "splitter", "name": type(value).__name__, "arguments": arguments}
    except TypeError:
        if name not in ("cv", "random_state"):
            raise
    warnings.warn(
        f"{name}={value!r} cannot be saved, so the loaded model has {name}=None. "
        "That matters only if it is fitted again.",
        stacklevel=5,
    )
    return None


def _decode_parameter(codec: Codec, item: Any) -> Any:
    if isinstance(item, dict) and item["type"] == "splitter":
        arguments = {key: codec.decode(value) for key, value in item["arguments"].items()}
        return _SPLITTERS[item["name"]](**arguments)
    return codec.decode(item)
