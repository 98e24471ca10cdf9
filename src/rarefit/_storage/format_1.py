"""The migration from format 1, which named private classes and their fields."""

from typing import Any

import numpy as np

from rarefit._types import Record

# Format 1 numbered an intercept and an unseen category before the features.
_UNSEEN, _FIRST = 1, 2


def migrate(content: Record) -> Record:
    """The same model as a record of format 2."""
    fitted = content["fitted"]["fields"]
    schema, model = fitted["schema"]["fields"], fitted["model"]["fields"]
    # A linear model's coefficients were calibrated already, and a counted vote never is.
    plain = {"fields": {"slope": 1.0, "offsets": np.zeros(np.size(content["threshold"]))}}
    bend = {"knots": np.zeros(0), "slopes": np.ones(1), "level": 0.0}
    return {
        "estimator": content["estimator"],
        "parameters": {name: _parameter(value) for name, value in content["parameters"].items()},
        "schema": {
            **{name: schema[name] for name in ("n_columns", "names", "is_sparse", "levels")},
            "library": schema["backend"],
            "category_columns": schema["nominal"],
            "declared_columns": schema["declared"],
            **{
                key: [] for key in ("repeating_columns", "time_columns", "time_kinds", "time_zones")
            },
        },
        "features": {
            "indicators": [[number, "missing"] for number in schema["gaps"]],
            "centres": schema["centres"],
            "fences": None,
            "cycles": [],
        },
        "target": fitted["target"]["fields"],
        "model": _MODELS[fitted["model"]["type"]](model),
        "decision": {
            "calibration": model.get("calibration", plain)["fields"] | bend,
            "threshold": _threshold(content["threshold"]),
            "curve": None,
            "costs": None,
            "evidence": fitted["evidence"] and fitted["evidence"]["fields"],
        },
    }


def _threshold(value: Any) -> Any:
    """Format 1 kept whatever a user had set. Of several classes, only the ratios matter."""
    values = np.array(value, float)
    if values.size == 1:
        return values.item()
    return (values / max(values.max(), 1)).clip(1e-300)


def _parameter(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if value["type"] == "splitter":
        return {"class": value["name"], "arguments": value["arguments"]}
    arguments = dict(value["fields"])
    if "metrics" in arguments:
        arguments["metrics"] = [_parameter(part) for part in arguments["metrics"]]
    return {"class": value["type"], "arguments": arguments}


def _linear(model: Record) -> Record:
    return _coefficients(model["weights"]) | {
        "C": model["C"],
        "n_iter": model["n_iter"],
        "spreads": None,
        "means": None,
    }


def _coefficients(by_slot: Any) -> Record:
    return {"intercepts": by_slot[:, 0], "coefficients": by_slot[:, _FIRST:]}


def _hypergraph(model: Record) -> Record:
    embedding, edges = model["embedding"]["fields"], model["edges"]["fields"]
    rates = embedding["rates"]
    return {
        "embedding": {
            "scaling": embedding["scaling"]["fields"],
            "rates": np.vstack([rates[_FIRST:], rates[_UNSEEN]]),
            "linear": _coefficients(embedding["linear"]),
            "relevances": embedding["weights"],
        },
        "edges": {
            **{name: edges[name] for name in ("numbers", "labels", "masses", "confidences")},
            "levels": edges["slots"] - _FIRST,
        },
        **{name: model[name] for name in ("positions", "n_classes", "relative_radius", "n_iter")},
        "may_round": False,
        "samples": model.get("samples"),
    }


_MODELS = {"LinearModel": _linear, "SmoothVote": _hypergraph, "CountedVote": _hypergraph}
