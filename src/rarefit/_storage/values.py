"""Python values as JSON and raw arrays, and back. Only listed classes are ever built."""

import math
from dataclasses import fields
from typing import Any

import numpy as np

_PLAIN = {type(None), bool, int, str}
_ARRAY_KINDS = "biufmMSU"


class Codec:
    """Anything but a plain value or a list is a JSON object whose ``type`` says what it is."""

    def __init__(self, dataclasses: dict[str, type], buffers: list[bytes]) -> None:
        self._classes = dataclasses
        self._names = {cls: name for name, cls in dataclasses.items()}
        self.buffers = buffers

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            value = value.item()
        if type(value) in _PLAIN:
            return value
        if isinstance(value, float):
            return value if math.isfinite(value) else {"type": "float", "value": repr(value)}
        if isinstance(value, list):
            return value if set(map(type, value)) <= _PLAIN else [self.encode(v) for v in value]
        if isinstance(value, tuple | range):
            return {"type": "tuple", "items": self.encode(list(value))}
        if isinstance(value, np.ndarray) and value.dtype.kind in _ARRAY_KINDS:
            self.buffers.append(value.tobytes())
            place = {
                "dtype": value.dtype.str,
                "shape": value.shape,
                "buffer": len(self.buffers) - 1,
            }
            return {"type": "array", **place}
        if isinstance(value, np.ndarray) and value.ndim == 1:
            return {"type": "objects", "items": self.encode(value.tolist())}
        if type(value) in self._names:
            content = {f.name: self.encode(getattr(value, f.name)) for f in fields(value)}
            return {"type": self._names[type(value)], "fields": content}
        raise TypeError(
            f"{value!r} cannot be saved, because loading a {type(value).__name__} would have to "
            "run code. Use pickle or joblib for this model."
        )

    def decode(self, item: Any) -> Any:
        if isinstance(item, list):
            return item if set(map(type, item)) <= _PLAIN else [self.decode(v) for v in item]
        if not isinstance(item, dict):
            return item
        match item["type"]:
            case "float":
                return float(item["value"])
            case "tuple":
                return tuple(self.decode(item["items"]))
            case "objects":
                return np.fromiter(self.decode(item["items"]), object)
            case "array" if np.dtype(item["dtype"]).kind in _ARRAY_KINDS:
                flat = np.frombuffer(self.buffers[item["buffer"]], item["dtype"])
                return flat.reshape(item["shape"]).copy()
        cls = self._classes[item["type"]]
        value: Any = object.__new__(cls)
        for field in fields(cls):
            object.__setattr__(value, field.name, self.decode(item["fields"][field.name]))
        return value
