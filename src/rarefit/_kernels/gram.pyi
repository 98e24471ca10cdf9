from rarefit._kernels.rows import Rows
from rarefit._types import Floats

def gram(
    rows: Rows, start: int, stop: int, centres: Floats, scales: Floats, row_weights: Floats
) -> Floats: ...
