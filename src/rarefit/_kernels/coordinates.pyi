from rarefit._kernels.view import BlockView
from rarefit._types import Floats

def scale(
    view: BlockView,
    start: int,
    stop: int,
    fills: Floats,
    centres: Floats,
    scales: Floats,
    gains: Floats | None,
    out: Floats,
) -> int: ...
