"""Pictures of a table of ranks, with data sets as rows and estimators as columns."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from rarefit._extras import require
from rarefit.comparison._statistics import require_size

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

_MARKERS = "osD^vPX<>*h"


def plot_ranks(ranks: DataFrame, metric: str, ax: Axes | None) -> Axes:
    """Draw each estimator's rank on each data set, the best at the top."""
    n_datasets, n_estimators = ranks.shape
    if ax is None:
        ax = _new_axes(max(6.0, 3 + 0.28 * n_datasets), 3.2 + 0.2 * n_estimators)
    # A small sideways shift keeps tied estimators from hiding each other.
    shifts = np.linspace(-0.2, 0.2, n_estimators + 2)[1:-1]
    positions = np.arange(n_datasets)
    lines = []
    for name, shift, marker in zip(ranks, shifts, cycle(_MARKERS)):
        lines += ax.plot(positions + shift, ranks[name], marker=marker, linewidth=0.6)
    ax.set_xticks(
        positions,
        list(ranks.index),
        rotation=60,
        ha="right",
        rotation_mode="anchor",
        parse_math=False,
    )
    ax.set_yticks(range(1, n_estimators + 1))
    ax.set_ylim(n_estimators + 0.5, 0.5)
    ax.set_ylabel(f"rank by {metric}")

    # Names go in afterwards: some versions drop those with a leading underscore.
    legend = ax.legend(lines, ["name"] * n_estimators, loc="upper left", bbox_to_anchor=(1, 1))
    for text, name in zip(legend.get_texts(), ranks, strict=True):
        text.set(text=name, parse_math=False)
    return ax


def plot_critical_difference(ranks: DataFrame, metric: str, alpha: float, ax: Axes | None) -> Axes:
    """Draw mean ranks, with bars joining those that Nemenyi's test cannot part."""
    require_size(ranks.to_numpy(), "A critical-difference diagram", min_estimators=2)
    posthocs = require("scikit_posthocs", extra="compare")
    if ax is None:
        ax = _new_axes(9.0, 1.6 + 0.22 * ranks.shape[1])
    pvalues = posthocs.posthoc_nemenyi_friedman(ranks)
    posthocs.critical_difference_diagram(
        ranks.mean(),
        # Older releases always test at 0.05, so the verdicts at `alpha` go in as p-values.
        pvalues.mask(pvalues < alpha, 0.001).mask(pvalues >= alpha, 1.0),
        ax=ax,
        label_fmt_left="{label} ({rank:.2f}) ",
        label_fmt_right=" ({rank:.2f}) {label}",
        label_props={"parse_math": False},
    )
    ax.set_title(f"Mean rank by {metric}; bars join ties at p ≥ {alpha:g}", pad=14)
    return ax


def _new_axes(width: float, height: float) -> Axes:
    pyplot = require("matplotlib.pyplot", extra="plot")
    ax: Axes = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    return ax
