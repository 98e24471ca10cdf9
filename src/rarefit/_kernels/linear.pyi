from rarefit._kernels.rows import Rows
from rarefit._types import Floats, Labels

def scores(
    rows: Rows, start: int, stop: int, centres: Floats, weights: Floats
) -> tuple[Floats, bool]: ...
def logistic_sums(
    rows: Rows,
    start: int,
    stop: int,
    centres: Floats,
    weights: Floats,
    labels: Labels,
    row_weights: Floats | None,
    class_weights: Floats,
) -> Floats: ...
def softmax_sums(
    rows: Rows,
    start: int,
    stop: int,
    centres: Floats,
    weights: Floats,
    labels: Labels,
    row_weights: Floats | None,
    class_weights: Floats,
    payoffs: Floats | None,
) -> Floats: ...
