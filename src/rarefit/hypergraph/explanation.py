"""Which hyperedges decided a row."""

import numpy as np
from scipy.special import expit, softmax

from rarefit._data.block import Block
from rarefit._fitted import Fitted
from rarefit._kernels.terms import largest
from rarefit._types import Array
from rarefit.hypergraph.model import Hypergraph

_FIELDS = np.dtype([("edge", np.intp), ("share", float), ("distance", float)])


def deciders(fitted: Fitted[Hypergraph], count: int, block: Block, start: int, stop: int) -> Array:
    """[row, rank]: the hyperedges with the largest shares of the vote.

    The classes' votes are weighed as `predict` weighs them, so the largest total wins.
    """
    model, decision = fitted.model, fitted.decision
    voters = model.voters(model.embedding.points(block, start, stop), count)
    margins = decision.margins(voters.scores, block, start, stop).clip(-1e3, 1e3)
    # With two classes there is one margin, and its sigmoid is far faster than a softmax.
    totals = expit(margins * [-1, 1]) if margins.shape[1] == 1 else softmax(margins, axis=1)
    width = model.n_classes * count
    shares = (voters.shares * totals[..., np.newaxis]).reshape(-1, width)
    shares, order = largest(np.ascontiguousarray(shares.T), count)
    order += width * np.arange(stop - start)[:, np.newaxis]
    found = np.empty(order.shape, _FIELDS)
    found["edge"], found["share"] = voters.edges.take(order), shares
    found["distance"] = voters.distances.take(order)
    return found
