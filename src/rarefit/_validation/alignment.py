"""Puts a fold's scores on the scale of the final model, by quantile mapping.

The final model is not any fold's: it has more rows, and random choices of its own. A threshold
from the folds would fall elsewhere among its scores, by more than a limit's margin on a large
table. The rows that both trained on show the difference, since both are as optimistic there.
"""

import numpy as np

from rarefit._types import Floats


def align(held_out: Floats, fold: Floats, final: Floats) -> Floats:
    """Move `held_out` as far as the `final` scores of the shared rows lie from the `fold`'s.

    The scores of three or more classes have no one order, and stay as they are.
    """
    if held_out.shape[1] > 1 or not len(fold):
        return held_out
    order = fold[:, 0].argsort()
    ranked = fold[order, 0]
    starts = np.flatnonzero(np.concatenate([[True], ranked[1:] > ranked[:-1]]))
    counts = np.append(starts[1:], len(ranked)) - starts
    values, middles = ranked[starts], starts + counts // 2
    shifts = np.interp(held_out, values, np.sort(final[:, 0])[middles] - values)
    # Models that overfit do so unequally, which moves the quantiles. It does not move the mean.
    aligned = held_out + shifts + ((final - fold).mean() - shifts.mean())
    # A tie of more rows than a count's standard error passes a threshold as one. It takes the very
    # score that the final model gives those rows.
    for tie in np.flatnonzero(counts**2 > len(ranked)):
        aligned[held_out == values[tie]] = final[order[middles[tie]], 0]
    return aligned
