from rarefit._kernels.view import BlockView
from rarefit._types import Array, Floats, Indices

PANEL_ROWS: int
MOST_BINS: int

class Binner:
    n_features: int
    def __init__(
        self, cuts: Floats, gap_bins: Array, sources: Indices, level_bins: Array
    ) -> None: ...
    def zeros(self, n_rows: int) -> Array: ...
    def bin(self, view: BlockView, start: int, stop: int, out: Array) -> int: ...
