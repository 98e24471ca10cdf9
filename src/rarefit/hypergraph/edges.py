"""The hyperedges, in the user's columns and units."""

from dataclasses import dataclass

import numpy as np

from rarefit._table.block import Block
from rarefit._table.schema import Schema
from rarefit._table.target import Target
from rarefit._types import Array, Floats, Indices, Labels


@dataclass
class Edges:
    numbers: Floats  # [edge, numeric column]
    slots: Indices  # [category column, edge]
    labels: Labels
    masses: Floats  # of their votes
    confidences: Floats

    def __len__(self) -> int:
        return len(self.labels)

    def block(self, like: Block) -> Block:
        """As rows of the same table as `like`."""
        return like.with_rows(self.numbers, self.slots)

    def table(
        self, schema: Schema, target: Target, chosen: Indices, leading: dict[str, Array]
    ) -> dict[str, Array]:
        """The `leading` columns, then the `chosen` hyperedges."""
        confidences = self.confidences[chosen]
        regions = np.array(["negative", "boundary", "lower"], object)
        ours = leading | {
            "class": target.by_number[self.labels[chosen]],
            "confidence": confidences,
            "region": regions[(confidences > 0).astype(int) + (confidences == 1)],
        }
        attributes = dict(zip(schema.numeric, self.numbers[chosen].T, strict=True))
        for place, index in enumerate(schema.nominal):
            levels = np.array(schema.levels[place], object)
            attributes[index] = levels[self.slots[place, chosen] - schema.offsets[place]]
        theirs = {name: attributes[index] for index, name in enumerate(schema.labels())}
        return {_free_name(name, theirs): values for name, values in ours.items()} | theirs


def _free_name(name: str, taken: dict[str, Array]) -> str:
    return _free_name(name + "_", taken) if name in taken else name
