from typing import Any

from rarefit._kernels.forest import Forest
from rarefit._kernels.grower import Grower
from rarefit._types import Array, Floats

class Booster:
    forest: Forest
    def __init__(
        self,
        grower: Grower,
        bins: Array,
        n_bins: Array,
        weights: Array,
        all_weights: Array,
        scores: Array,
        recipe: Any,
        seed: int,
    ) -> None: ...
    def boost(self, n_rounds: int, step: float) -> None: ...
    def totals(self) -> Floats: ...
