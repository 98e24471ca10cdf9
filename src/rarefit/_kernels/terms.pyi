from rarefit._kernels.view import BlockView
from rarefit._types import Array, Floats

def terms(
    view: BlockView,
    start: int,
    stop: int,
    centres: Floats,
    coefficients: Floats,
    columns: Array,
    offsets: Floats,
    out: Floats,
) -> bool: ...
