from typing import Any

from rarefit._kernels.forest import Forest
from rarefit._kernels.residuals import Drawn
from rarefit._types import Array

class Grower:
    def __init__(
        self, is_nominal: Array, directions: Array, columns: Array, recipe: Any, seed: int
    ) -> None: ...
    def add_tree(self, drawn: Drawn, forest: Forest, step: float) -> None: ...
