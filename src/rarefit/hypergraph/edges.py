"""The hyperedges, in the user's columns and units."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from rarefit._data.block import UNSEEN, Block
from rarefit._data.features import Features
from rarefit._data.results import free_name
from rarefit._data.target import Target
from rarefit._regions import regions
from rarefit._types import Array, Floats, Indices, Labels, Record


@dataclass
class Edges:
    numbers: Floats  # [edge, numeric column]
    levels: Indices  # [category column, edge], as features
    labels: Labels
    masses: Floats  # of their votes
    confidences: Floats

    def __len__(self) -> int:
        return len(self.labels)

    def to_record(self) -> Record:
        votes = {"labels": self.labels, "masses": self.masses, "confidences": self.confidences}
        return {"numbers": self.numbers, "levels": self.levels, **votes}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(*(record[n] for n in ("numbers", "levels", "labels", "masses", "confidences")))

    def block(self, like: Block) -> Block:
        """As rows of the same table as `like`."""
        return like.with_rows(self.numbers, self.levels)

    def table(
        self, features: Features, target: Target, chosen: Indices, leading: dict[str, Array]
    ) -> dict[str, Array]:
        """The `leading` columns, then the `chosen` hyperedges."""
        schema, confidences = features.schema, self.confidences[chosen]
        ours = leading | {
            "class": target.by_number[self.labels[chosen]],
            "confidence": confidences,
            "region": regions(confidences),
        }
        numbers = zip(schema.numeric, self.numbers.take(chosen, axis=0).T, strict=True)
        attributes = {index: schema.shown(index, values) for index, values in numbers}
        # A date's gap has no weekday or hour.
        categories = [
            np.array([*levels, None], object)[np.where(found == UNSEEN, -1, found - places[0])]
            for levels, places, found in zip(
                features.levels, features.level_ranges, self.levels[:, chosen], strict=True
            )
        ]
        attributes |= zip(schema.nominal, categories, strict=False)
        headings = schema.headings()
        theirs = {name: attributes[index] for index, name in enumerate(headings)}
        for (index, cycle), values in zip(
            features.cycles, categories[len(schema.nominal) :], strict=True
        ):
            theirs[free_name(f"{headings[index]}_{cycle}", theirs)] = values
        return {free_name(name, theirs): values for name, values in ours.items()} | theirs
