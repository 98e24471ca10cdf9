from rarefit._kernels.view import BlockView
from rarefit._types import Array, Floats, Indices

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
def largest(values: Floats, count: int) -> tuple[Floats, Indices]: ...
