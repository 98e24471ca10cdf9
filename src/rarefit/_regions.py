"""The rough-set regions, by which both hypergraphs describe their hyperedges."""

import numpy as np

from rarefit._types import Array, Floats

_NAMES = np.array(["negative", "boundary", "lower"], object)


def regions(confidences: Floats) -> Array:
    return _NAMES[(confidences > 0).astype(int) + (confidences == 1)]
