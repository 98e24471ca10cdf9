"""What `coef_table` shows."""

import numpy as np

from rarefit._data.features import SIDES, Features
from rarefit._data.schema import Schema
from rarefit._kernels.view import GAP_SIDE
from rarefit._types import Array, Floats, Indices


def coefficient_table(features: Features, coef: Floats, classes: Array) -> dict[str, Array]:
    """From [score, feature] coefficients, in the order of the columns."""
    schema, columns = features.schema, features.columns()
    table = {"column": np.array(schema.headings(), object)[columns], **_kinds(features)}
    table |= (bounds := _bounds(features))
    if schema.times:
        table |= {f"{name}_time": _as_times(schema, columns, v) for name, v in bounds.items()}
    order = columns.argsort(kind="stable")
    table = {name: np.tile(values[order], len(coef)) for name, values in table.items()}
    table["weight"] = coef[:, order].ravel()
    return table if len(coef) == 1 else {"class": classes.repeat(len(order)), **table}


def _kinds(features: Features) -> dict[str, Array]:
    kinds = ["number"] * features.n_numbers + [SIDES[side] for _, side in features.indicators]
    names: list[str | None] = [None] * features.n_dense
    level_kinds = ["category"] * len(features.schema.levels) + [name for _, name in features.cycles]
    for kind, levels in zip(level_kinds, features.levels, strict=True):
        kinds += ["missing" if level is None else kind for level in levels]
        names += [None if level is None else str(level) for level in levels]
    return {"kind": np.array(kinds, object), "level": np.array(names, object)}


def _bounds(features: Features) -> dict[str, Floats]:
    low, high, fills = np.full((3, len(features)), np.nan)
    numbers = slice(features.n_numbers)
    low[numbers], high[numbers] = (-np.inf, np.inf) if features.fences is None else features.fences
    fills[numbers] = features.fills
    for place, (number, side) in enumerate(features.indicators, features.n_numbers):
        if side != GAP_SIDE:
            (low, high)[side][place] = (low, high)[side][number]
    return {"low": low, "high": high, "fill": fills}


def _as_times(schema: Schema, columns: Indices, seconds: Floats) -> Array:
    """As text, since one column of a table cannot hold both dates and durations."""
    texts = np.full(len(seconds), None, object)
    for place in np.flatnonzero(np.isin(columns, list(schema.times)) & np.isfinite(seconds)):
        texts[place] = str(schema.shown(int(columns[place]), seconds[[place]].round()).tolist()[0])
    return texts
