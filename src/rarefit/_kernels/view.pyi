from collections.abc import Sequence
from typing import Any

from rarefit._types import Array

INTERCEPT_SLOT: int
FIRST_SLOT: int
BELOW_SIDE: int
ABOVE_SIDE: int
GAP_SIDE: int

class BlockView:
    n_rows: int
    width: int
    n_numbers: int
    n_dense: int
    single: bool
    def __init__(
        self,
        n_rows: int,
        numbers: Any,
        indicators: Sequence[tuple[int, int]],
        categories: Sequence[tuple[Array, Array | None]],
        n_features: int,
        fences: Array | None = None,
    ) -> None: ...
