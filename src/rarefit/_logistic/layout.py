"""Coefficients as the kernels take them, and the scores that they give.

They are an array of [score, slot]. The slots are the intercept, a zero for unseen categories, and
then a block's features. Two classes have one score, and more have one each.
"""

import numpy as np

from rarefit._data.block import Block, NotFiniteError
from rarefit._kernels import linear, threads
from rarefit._kernels.view import FIRST_SLOT, INTERCEPT_SLOT
from rarefit._types import Floats


def lay_out(intercepts: Floats | float, by_feature: Floats) -> Floats:
    """Values by slot, along the last axis."""
    slots = np.zeros((*by_feature.shape[:-1], FIRST_SLOT + by_feature.shape[-1]))
    slots[..., INTERCEPT_SLOT], slots[..., FIRST_SLOT:] = intercepts, by_feature
    return slots


def take_apart(slots: Floats) -> tuple[Floats, Floats]:
    """Views of what `lay_out` was given."""
    return slots[..., INTERCEPT_SLOT], slots[..., FIRST_SLOT:]


def scores(block: Block, coefficients: Floats) -> Floats:
    """[row, score], on the block's threads."""
    chunks = block.chunks()
    parts = threads.run(lambda c: some_scores(block, coefficients, *c), chunks, block.n_threads)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def some_scores(block: Block, coefficients: Floats, start: int, stop: int) -> Floats:
    values, are_finite = linear.scores(block.view, start, stop, block.centres, coefficients)
    if not are_finite:
        raise NotFiniteError(start + int(np.isfinite(values).all(1).argmin()))
    return values
