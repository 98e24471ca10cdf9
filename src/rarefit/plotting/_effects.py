"""Which columns matter, and in which direction."""

from collections import Counter
from math import ceil
from typing import Any, Self

import numpy as np

from rarefit._checks import check_count
from rarefit._data import times
from rarefit._data.cells import cells_of
from rarefit._data.mapping import read_rows
from rarefit._data.rows import some_rows
from rarefit._data.schema import Schema
from rarefit._data.table import Table
from rarefit._estimator import RareClassifier
from rarefit._extras import require
from rarefit._types import Array, Floats

_ROWS = 2000  # more would only darken the dots
_BARS, _LEVELS, _PANELS_ACROSS, _LABEL_LENGTH = 15, 10, 3, 32
_GROUPS = 20  # of rows with like values, whose means make the line
_TAIL = 0.05  # of the rows; the axis ends at most the middle rows' range beyond each such tail
_DOTS = {"s": 6, "alpha": 0.25, "linewidths": 0, "color": "tab:blue"}


class EffectDisplay:
    """A bar for how much each column matters, and a panel for how the score moves with it.

    Make one with `from_estimator`.

    Attributes
    ----------
    names : list of str
        The columns, those that matter most first.
    importances : ndarray
        The mean size of each one's effect, in log-odds of the positive class.
    values, effects : list of ndarray
        For the first columns, each row's value and effect. Categories are objects.
    figure_, ax_, axes_
        What `plot` drew: the bars' axes, and the panels'.
    """

    def __init__(
        self,
        names: list[str],
        importances: Floats,
        values: list[Array],
        effects: list[Floats],
        *,
        pos_label: Any = None,
    ) -> None:
        self.names, self.importances, self.pos_label = names, importances, pos_label
        self.values, self.effects = values, effects

    @classmethod
    def from_estimator(cls, estimator: Any, X: Any, *, top: int = 6, ax: Any = None) -> Self:
        """Plot a fitted classifier of two classes on up to 2,000 rows of X, with `top` panels.

        An effect is a row's `contributions`. For `HypergraphClassifier`, it is how far its score
        lies from what other rows' values of that column would give it.
        """
        check_count("top", top, 1)
        estimator = getattr(estimator, "best_estimator_", estimator)
        if not isinstance(estimator, RareClassifier):
            raise TypeError(
                f"This picture needs a fitted rarefit classifier, not {estimator!r}. Of a "
                "pipeline, pass the last step and the table that reaches it."
            )
        schema = estimator._fitted.schema
        table = read_rows(some_rows(X, _ROWS), schema, type(estimator).__name__)
        if not table.n_rows:
            raise ValueError("X has no rows to draw.")
        effects = estimator._map(table, estimator._effects())
        effects -= effects.mean(0)
        importances = abs(effects).mean(0)
        order, headings = np.argsort(-importances, kind="stable").tolist(), schema.headings()
        return cls(
            [headings[index] for index in order],
            importances[order],
            [_values(table, schema, index) for index in order[:top]],
            [effects[:, index] for index in order[:top]],
            pos_label=estimator.pos_label_,
        ).plot(ax)

    def plot(self, ax: Any = None) -> Self:
        """Draw in the place of `ax`, or on a new figure."""
        n_across = min(len(self.values), _PANELS_ACROSS)
        n_down = ceil(len(self.values) / n_across)
        if ax is None:
            size = 3.8 + 3 * n_across, 0.8 + 2.5 * n_down
            pyplot = require("matplotlib.pyplot", extra="plot")
            _, ax = pyplot.subplots(figsize=size, layout="constrained")
        self.figure_, grid = ax.figure, ax.get_subplotspec().subgridspec(n_down, 1 + n_across)
        ax.remove()
        self.ax_ = self.figure_.add_subplot(grid[:, 0])
        self.axes_: list[Any] = []
        self._draw_bars()
        for place, (values, effects) in enumerate(zip(self.values, self.effects, strict=True)):
            down, across = divmod(place, n_across)
            panel = self.figure_.add_subplot(
                grid[down, 1 + across], sharey=next(iter(self.axes_), None)
            )
            panel.axhline(0, color="0.8", linewidth=0.8, zorder=0)
            (_draw_categories if values.dtype == object else _draw_numbers)(panel, values, effects)
            panel.set_xlabel(_label(self.names[place]), parse_math=False)
            if not across:
                panel.set_ylabel(f"Log-odds of {_label(self.pos_label)}", parse_math=False)
            self.axes_.append(panel)
        return self

    def _draw_bars(self) -> None:
        names = [_label(name) for name in self.names[:_BARS]]
        self.ax_.barh(range(len(names)), self.importances[:_BARS])
        self.ax_.set_yticks(range(len(names)), names, parse_math=False)
        self.ax_.set(xlabel="Mean size of effect, in log-odds")
        self.ax_.invert_yaxis()


def _label(value: Any) -> str:
    text = "(missing)" if value is None else str(value)
    return text if len(text) <= _LABEL_LENGTH else text[: _LABEL_LENGTH - 1] + "…"


def _values(table: Table, schema: Schema, index: int) -> Array:
    """Floats, dates, or categories as objects. Times of day and durations are in hours."""
    if table.is_sparse:
        return table.matrix[:, [index]].toarray().ravel().astype(float)
    if index in schema.levels:
        return cells_of(schema.categories(table, index), np.arange(table.n_rows))
    numbers = schema.numbers(table, index).astype(float)
    if index not in schema.times:
        return numbers
    is_date = schema.times[index][0] in ("date", "datetime")
    return times.shown(numbers, "datetime", None) if is_date else numbers / 3600


def _draw_numbers(ax: Any, values: Array, effects: Floats) -> None:
    if (is_gap := np.isnan(values)).any():
        ax.axhline(effects[is_gap].mean(), color="tab:orange", linestyle="--", label="Missing")
        ax.legend(fontsize="small")
    order = values.argsort()[: np.count_nonzero(~is_gap)]
    if not len(order):
        return
    values, effects = values[order], effects[order]
    low, high = values[int(_TAIL * len(values))], values[-1 - int(_TAIL * len(values))]
    is_near = (values >= low - (high - low)) & (values <= high + (high - low))
    if low < high and not is_near.all():  # or a code such as 9999 would flatten the rest
        ax.set_title(
            f"Far values left out: {(~is_near).sum():,} of {len(is_gap):,}", fontsize="small"
        )
        values, effects = values[is_near], effects[is_near]
    ax.scatter(values, effects, **_DOTS)
    _, groups = np.unique(values, return_inverse=True)
    if groups[-1] >= _GROUPS:  # equal values stay together
        _, groups = np.unique(
            values.searchsorted(values) * _GROUPS // len(values), return_inverse=True
        )
    sizes = np.bincount(groups)
    middles = values[sizes.cumsum() - (sizes + 1) // 2]
    ax.plot(middles, np.bincount(groups, effects) / sizes, "k.-", markersize=3)
    if values.dtype.kind == "M":
        ax.tick_params("x", labelrotation=45)


def _draw_categories(ax: Any, values: Array, effects: Floats) -> None:
    """The commonest, in the order of their mean effects."""
    counts = Counter(values.tolist())
    members = {level: effects[values == level] for level, _ in counts.most_common(_LEVELS)}
    levels, rng = sorted(members, key=lambda level: members[level].mean()), np.random.default_rng(0)
    for place, level in enumerate(levels):
        ax.scatter(place + rng.uniform(-0.25, 0.25, counts[level]), members[level], **_DOTS)
        ax.hlines(members[level].mean(), place - 0.35, place + 0.35, color="black")
    labels, style = [_label(level) for level in levels], {"ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(levels)), labels, rotation=40, parse_math=False, **style)
    if len(counts) > _LEVELS:
        ax.set_title(f"The {_LEVELS} commonest of {len(counts):,}", fontsize="small")
