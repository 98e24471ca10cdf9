"""The classes of the training labels."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from rarefit._data.labels import factorize, positive_index
from rarefit._data.spelling import respellings
from rarefit._types import Array, Labels, Record

_MOST_CLASSES = 255  # a row's class takes one byte


@dataclass
class Target:
    """The user's classes, and the small numbers that stand for them."""

    classes: Array
    positive: int | None  # an index into `classes`; None with three or more

    @classmethod
    def of(cls, classes: Array, class_rows: Array, pos_label: Any) -> Self:
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes.tolist()[0]!r}, among the rows that carry weight. "
                "A classifier needs at least two."
            )
        check_classes(classes)
        _check_spellings(classes)
        if len(classes) == 2:
            return cls(classes, positive_index(classes, class_rows, pos_label))
        if pos_label is not None:
            raise ValueError(f"pos_label needs two classes, but y has {len(classes)}.")
        return cls(classes, None)

    def to_record(self) -> Record:
        return {"classes": self.classes, "positive": self.positive}

    @classmethod
    def from_record(cls, record: Record) -> Self:
        return cls(record["classes"], record["positive"])

    @property
    def is_flipped(self) -> bool:
        """Whether our class 1, the positive one, is the user's first class."""
        return self.positive == 0

    @property
    def by_number(self) -> Array:
        return self.classes[::-1] if self.is_flipped else self.classes

    def encode(self, labels: Array) -> Labels:
        """Each row's class number. A label that only rows of zero weight have counts as 0."""
        if self.positive is not None:
            return (labels == self.by_number[1]).view(np.uint8)
        values, places = factorize(labels, "y")
        number_of = {label: number for number, label in enumerate(self.classes.tolist())}
        numbers = [number_of.get(label, 0) for label in values.tolist()]
        if numbers == list(range(len(numbers))):
            return np.ascontiguousarray(places, np.uint8)
        return np.array(numbers, np.uint8).take(places)


def _check_spellings(classes: Array) -> None:
    labels = [v.decode("latin-1") if isinstance(v, bytes) else v for v in classes.tolist()]
    if groups := respellings(label for label in labels if isinstance(label, str)):
        raise ValueError(
            "y has labels that differ only in case, padding or notation: "
            f"{' and '.join(map(str, groups))}. Give each class one spelling, or, if they are "
            "different classes, names that differ by more."
        )


def check_classes(classes: Array) -> None:
    if classes.dtype.kind == "f" and (classes != classes.round()).any():
        raise ValueError("Unknown label type: y is continuous, but a classifier needs classes.")
    if len(classes) > _MOST_CLASSES:
        raise ValueError(f"y has more than {_MOST_CLASSES} classes. Is it a quantity or an id?")
