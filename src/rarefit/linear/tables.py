"""What `coef_table` shows."""

import numpy as np

from rarefit._data.features import Features
from rarefit._types import Array, Floats


def coefficient_table(features: Features, coef: Floats, classes: Array) -> dict[str, Array]:
    """`coef` has the features in the order of their columns."""
    schema = features.schema
    levels = [level for column in schema.levels.values() for level in column]
    kinds = ["number"] * features.n_numbers + ["missing"] * len(features.gaps)
    kinds += ["missing" if level is None else "category" for level in levels]
    names = [None] * features.n_dense + [v if v is None else str(v) for v in levels]
    fills = np.full(len(kinds), np.nan)
    fills[: features.n_numbers] = features.fills
    columns = features.columns()
    order = columns.argsort(kind="stable")
    table = {
        "column": np.array(schema.headings(), object)[columns[order]],
        "kind": np.array(kinds, object)[order],
        "level": np.array(names, object)[order],
        "fill": fills[order],
    }
    if len(coef) == 1:
        return table | {"weight": coef[0].copy()}
    table = {name: np.tile(values, len(coef)) for name, values in table.items()}
    return {"class": classes.repeat(len(order)), **table, "weight": coef.flatten()}
