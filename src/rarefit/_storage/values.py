"""Plain values, records and arrays as JSON and raw buffers, and back."""

import math
from typing import Any

import numpy as np

_PLAIN = {type(None), bool, int, str}
_ARRAY_KINDS = "biufmMSU"


def encode(value: Any, buffers: list[bytes]) -> Any:
    """What JSON lacks becomes an object whose ``type`` says what it is."""
    if isinstance(value, np.generic):
        value = value.item()
    if type(value) in _PLAIN:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
    if isinstance(value, list):
        return value if set(map(type, value)) <= _PLAIN else [encode(v, buffers) for v in value]
    if isinstance(value, dict):
        return {key: encode(item, buffers) for key, item in value.items()}
    if isinstance(value, tuple | range):
        return {"type": "tuple", "items": encode(list(value), buffers)}
    if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
        buffers.append(value.tobytes())
        place = {"dtype": value.dtype.str, "shape": value.shape, "buffer": len(buffers) - 1}
        return {"type": "array", **place}
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return {"type": "objects", "items": encode(value.tolist(), buffers)}
    raise TypeError(
        f"{value!r} cannot be saved, because loading a {type(value).__name__} would have to "
        "run code. Use pickle or joblib for this model."
    )


def decode(item: Any, buffers: list[bytes]) -> Any:
    if isinstance(item, list):
        return item if set(map(type, item)) <= _PLAIN else [decode(v, buffers) for v in item]
    if not isinstance(item, dict):
        return item
    match item.get("type"):
        case "float":
            return float(item["value"])
        case "tuple":
            return tuple(decode(item["items"], buffers))
        case "objects":
            return np.fromiter(decode(item["items"], buffers), object)
        case "array":
            if np.dtype(item["dtype"]).kind not in _ARRAY_KINDS:
                raise ValueError(f"it holds an array of dtype {item['dtype']}")
            flat = np.frombuffer(buffers[item["buffer"]], item["dtype"])
            return flat.reshape(item["shape"]).copy()
    return {key: decode(value, buffers) for key, value in item.items()}
