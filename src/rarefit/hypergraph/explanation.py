"""Which hyperedges decided a row."""

import numpy as np
from scipy.special import softmax

from rarefit._table.block import Block
from rarefit._types import Array, Floats
from rarefit.hypergraph.model import Hypergraph

_RECORD = np.dtype([("edge", np.intp), ("share", float), ("distance", float)])


def deciders(
    model: Hypergraph, cuts: Floats, count: int, block: Block, start: int, stop: int
) -> Array:
    """[row, rank]: the hyperedges with the largest shares of the vote.

    The classes' votes are weighed as `predict` weighs them, so the largest total wins.
    """
    margins = model.log_odds(block, start, stop) - cuts
    if margins.shape[1] == 1:
        margins = np.hstack([np.zeros_like(margins), margins])
    voters = model.voters(model.embedding.points(block, start, stop), count)
    shares = voters.shares * softmax(margins, axis=1)[..., np.newaxis]
    width = model.n_classes * count
    order = np.argsort(-shares.reshape(-1, width), axis=1, kind="stable")[:, :count]
    order += width * np.arange(stop - start)[:, np.newaxis]
    records = np.empty(order.shape, _RECORD)
    records["edge"], records["share"] = voters.edges.take(order), shares.take(order)
    records["distance"] = voters.distances.take(order)
    return records
