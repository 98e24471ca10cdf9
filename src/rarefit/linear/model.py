"""A fitted linear model, and its weights in the user's units."""

from dataclasses import dataclass

import numpy as np

from rarefit._fitting.calibration import Calibration
from rarefit._kernels.rows import FIRST_SLOT, INTERCEPT_SLOT
from rarefit._table.block import Block
from rarefit._table.schema import Schema
from rarefit._table.target import Target
from rarefit._types import Array, Floats


@dataclass
class LinearModel:
    weights: Floats  # [score, slot], for centred columns
    C: float
    n_iter: int

    def calibrated(self, calibration: Calibration) -> "LinearModel":
        weights = self.weights * calibration.slope
        weights[:, INTERCEPT_SLOT] += calibration.offsets
        return LinearModel(weights, self.C, self.n_iter)

    def row_work(self, block: Block) -> float:
        return block.row_work * len(self.weights)

    def log_odds(self, block: Block, start: int, stop: int) -> Floats:
        return block.some_scores(self.weights, start, stop)

    def coefficients(self, schema: Schema, target: Target) -> tuple[Floats, Floats]:
        """`coef_` and `intercept_`: for uncentred columns, in their order in the table."""
        weights = -self.weights if target.is_flipped else self.weights
        dense = weights[:, FIRST_SLOT : FIRST_SLOT + len(schema.centres)]
        intercepts = weights[:, INTERCEPT_SLOT] - (dense * schema.centres).sum(1)
        return weights[:, FIRST_SLOT:][:, _slot_columns(schema).argsort(kind="stable")], intercepts

    def table(self, schema: Schema, target: Target) -> dict[str, Array]:
        """What `coef_table` shows."""
        n_numbers, n_gaps = len(schema.numeric), len(schema.gaps)
        levels = [level for column in schema.levels for level in column]
        kinds = ["number"] * n_numbers + ["missing"] * n_gaps
        kinds += ["missing" if level is None else "category" for level in levels]
        names = [None] * (n_numbers + n_gaps) + [v if v is None else str(v) for v in levels]
        fills = np.full(len(kinds), np.nan)
        fills[:n_numbers] = schema.fills
        columns = _slot_columns(schema)
        order = columns.argsort(kind="stable")
        table = {
            "column": np.array(schema.labels(), object)[columns[order]],
            "kind": np.array(kinds, object)[order],
            "level": np.array(names, object)[order],
            "fill": fills[order],
        }
        weights = self.coefficients(schema, target)[0]
        if len(weights) == 1:
            return table | {"weight": weights[0]}
        table = {name: np.tile(values, len(weights)) for name, values in table.items()}
        return {"class": target.classes.repeat(len(order)), **table, "weight": weights.ravel()}


def _slot_columns(schema: Schema) -> Array:
    """The column of the table that each slot belongs to."""
    return schema.source_columns(np.diff(schema.offsets))
