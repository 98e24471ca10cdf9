"""Sets of bins as text, in the user's columns, units and categories."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np

from rarefit._data.features import Features
from rarefit._kernels.bins import MOST_BINS
from rarefit.boosted.binning import Binning

# Binned features, each with a bit for each bin that passes.
Conditions: TypeAlias = tuple[tuple[int, int], ...]

_DIGITS = 12  # hide the rounding in a midpoint, and keep a timestamp or an id whole
_MOST_NAMED = 300  # categories in one condition: all of those with bins of their own


def possible_bins(binning: Binning, features: Features) -> list[int]:
    """For each binned feature, a bit for each bin that a row can have."""
    bits = [(1 << n_bins) - 1 for n_bins in binning.n_bins(features).tolist()]
    for number in np.flatnonzero(binning.gap_bins):
        bits[number] -= 1
    return bits


class Describer:
    """Writes conditions such as ``30.5 < age <= 41.5 and job in {'admin', 'retired'}``."""

    def __init__(self, binning: Binning, features: Features) -> None:
        self._binning, self._features = binning, features
        headings = features.schema.headings()
        self._names = [headings[column] for column in binning.columns(features)]
        for place, (_, cycle) in enumerate(features.cycles, len(features.schema.levels)):
            self._names[len(binning.cuts) + place] += f" {cycle}"
        self._one = cache(self._one_condition)

    def __call__(self, conditions: Conditions) -> str:
        return " and ".join([self._one(*condition) for condition in conditions]) or "always"

    def _one_condition(self, feature: int, bins: int) -> str:
        if feature < len(self._binning.cuts):
            return self._interval(feature, bins)
        return self._categories(feature, bins)

    def _interval(self, number: int, bins: int) -> str:
        name, cuts, values = self._names[number], self._binning.cuts[number], bins >> 1
        if not values:
            return f"{name} is missing"
        first, last = (values & -values).bit_length() - 1, values.bit_length() - 1
        if first and last < len(cuts):
            text = f"{self._shown(number, first - 1)} < {name} <= {self._shown(number, last)}"
        elif first:
            text = f"{name} > {self._shown(number, first - 1)}"
        elif last < len(cuts):
            text = f"{name} <= {self._shown(number, last)}"
        else:
            return f"{name} is not missing"
        return f"({text} or {name} is missing)" if bins & 1 else text

    def _shown(self, number: int, place: int) -> str:
        schema, cut = self._features.schema, self._binning.cuts[number][[place]]
        if schema.numeric[number] in schema.times:
            return str(schema.shown(schema.numeric[number], cut).tolist()[0])
        return f"{cut[0]:.{_DIGITS}g}"

    def _categories(self, feature: int, bins: int) -> str:
        source, row = self._binning.sources[feature - len(self._binning.cuts)]
        places, levels = self._features.level_ranges[source], self._features.levels[source]
        passes = np.array([bins >> bit & 1 for bit in range(MOST_BINS)], bool)
        # Bin 0 holds any category that is not named, so with it the rest are listed.
        is_listed = passes[self._binning.level_bins[row, places.start : places.stop]] != passes[0]
        listed = np.flatnonzero(is_listed)
        names = [_name(levels[place]) for place in listed[:_MOST_NAMED]]
        names += [f"and {len(listed) - _MOST_NAMED:,} more"] * (len(listed) > _MOST_NAMED)
        return f"{self._names[feature]} {'not in' if passes[0] else 'in'} {{{', '.join(names)}}}"


def _name(level: Any) -> str:
    return "missing" if level is None else repr(level) if isinstance(level, str) else str(level)
