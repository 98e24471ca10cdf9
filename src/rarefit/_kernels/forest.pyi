from rarefit._kernels.bins import Binner
from rarefit._kernels.view import BlockView
from rarefit._types import Array, Floats

VOTE_UNIT: float

class Forest:
    n_trees: int
    n_features: int
    def __init__(
        self,
        n_features: int,
        sizes: Array,
        features: Array,
        parents: Array,
        sets: Array,
        votes: Array,
    ) -> None: ...
    @staticmethod
    def empty(n_features: int) -> Forest: ...
    def arrays(self) -> tuple[Array, Array, Array, Array, Array]: ...
    def sums(self, bins: Array) -> Array: ...
    def table_sums(
        self, binner: Binner, view: BlockView, start: int, stop: int
    ) -> tuple[Array, int]: ...
    def leaves(self, bins: Array) -> Array: ...
    def tally(self, bins: Array, weights: Array) -> Floats: ...
