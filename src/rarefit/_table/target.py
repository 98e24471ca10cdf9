"""The classes of the training labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rarefit._labels import positive_index
from rarefit._types import Array, Floats, Indices, Labels

_MOST_CLASSES = 255


@dataclass
class Target:
    """The user's classes, and the small numbers that stand for them."""

    classes: Array
    positive: int | None  # an index into `classes`; None with three or more

    @property
    def is_flipped(self) -> bool:
        """Whether our class 1, the positive one, is the user's first class."""
        return self.positive == 0

    @property
    def by_number(self) -> Array:
        return self.classes[::-1] if self.is_flipped else self.classes

    def encode(self, values: Array, places: Indices) -> Labels:
        """Class numbers for rows with the labels ``values[places]``."""
        number_of = {label: number for number, label in enumerate(self.by_number.tolist())}
        numbers = [number_of.get(label, 0) for label in values.tolist()]  # 0: has no weight
        if numbers == list(range(len(numbers))):
            return places.astype(np.uint8, copy=False)
        if numbers == [1, 0]:
            return (places == 0).view(np.uint8)
        return np.array(numbers, np.uint8).take(places)


@dataclass
class Tally:
    """Each class's rows of nonzero weight, their weight, and the sum of its squares."""

    classes: Array
    sums: Floats  # [statistic, class]


def tally_classes(classes: Array, places: Indices, weights: Floats | None) -> Tally:
    if classes.dtype.kind == "f" and (classes != classes.round()).any():
        raise ValueError("Unknown label type: y is continuous, but a classifier needs classes.")
    if len(classes) > _MOST_CLASSES:
        raise _too_many_classes()
    return Tally(classes, _class_sums(places, weights, len(classes)))


def _class_sums(labels: Indices, weights: Floats | None, n_classes: int) -> Floats:
    """The three sums of a `Tally`."""
    if weights is None:
        counts = [np.count_nonzero(labels == number) for number in range(n_classes)]
        return np.array([counts] * 3, float)
    sums = np.zeros((3, n_classes))
    for start in range(0, len(labels), 2**16):  # bincount would widen all the labels at once
        these, w = labels[start : start + 2**16], weights[start : start + 2**16]
        sums += [np.bincount(these, values, n_classes) for values in (w > 0, w, w * w)]
    return sums


def merge_tallies(
    tallies: Sequence[Tally], factors: Sequence[float], pos_label: Any
) -> tuple[Target, Floats]:
    """The target and the sums by class number, with each tally's weights times its factor."""
    classes, places = np.unique(np.concatenate([t.classes for t in tallies]), return_inverse=True)
    scaled = [t.sums * [[1], [f], [f * f]] for t, f in zip(tallies, factors, strict=True)]
    sums = np.array([np.bincount(places, row) for row in np.hstack(scaled)])
    classes, sums = classes[sums[1] > 0], sums[:, sums[1] > 0]
    if len(classes) < 2:
        raise ValueError(
            f"y has only one class, {classes.tolist()[0]!r}, among the rows that carry weight. "
            "A classifier needs at least two."
        )
    if len(classes) > _MOST_CLASSES:
        raise _too_many_classes()
    if len(classes) > 2:
        if pos_label is not None:
            raise ValueError(f"pos_label needs two classes, but y has {len(classes)}.")
        return Target(classes, None), sums
    target = Target(classes, positive_index(classes, sums[0], pos_label))
    return target, sums[:, ::-1] if target.is_flipped else sums


def _too_many_classes() -> ValueError:
    return ValueError(f"y has more than {_MOST_CLASSES} classes. Is it a quantity or an id?")
