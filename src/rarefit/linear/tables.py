"""What `coef_table` shows."""

import numpy as np

from rarefit._data.features import SIDES, Features
from rarefit._kernels.view import GAP_SIDE
from rarefit._types import Array, Floats


def coefficient_table(features: Features, coef: Floats, classes: Array) -> dict[str, Array]:
    """From [score, feature] coefficients, in the order of the columns."""
    schema = features.schema
    levels = [level for column in schema.levels.values() for level in column]
    kinds = ["number"] * features.n_numbers + [SIDES[side] for _, side in features.indicators]
    kinds += ["missing" if level is None else "category" for level in levels]
    names = [None] * features.n_dense + [v if v is None else str(v) for v in levels]
    low, high, fills = np.full((3, len(kinds)), np.nan)
    numbers = slice(features.n_numbers)
    low[numbers], high[numbers] = (-np.inf, np.inf) if features.fences is None else features.fences
    fills[numbers] = features.fills
    for place, (number, side) in enumerate(features.indicators, features.n_numbers):
        if side != GAP_SIDE:
            (low, high)[side][place] = (low, high)[side][number]
    columns = features.columns()
    order = columns.argsort(kind="stable")
    table = {
        "column": np.array(schema.headings(), object)[columns[order]],
        "kind": np.array(kinds, object)[order],
        "level": np.array(names, object)[order],
        "low": low[order],
        "high": high[order],
        "fill": fills[order],
    }
    if len(coef) == 1:
        return table | {"weight": coef[0, order]}
    table = {name: np.tile(values, len(coef)) for name, values in table.items()}
    return {"class": classes.repeat(len(order)), **table, "weight": coef[:, order].ravel()}
