from rarefit._kernels.view import BlockView
from rarefit._types import Floats, Labels

def scores(
    view: BlockView, start: int, stop: int, centres: Floats, coefficients: Floats
) -> tuple[Floats, bool]: ...
def logistic_sums(
    view: BlockView,
    start: int,
    stop: int,
    centres: Floats,
    coefficients: Floats,
    labels: Labels,
    weights: Floats | None,
    class_weights: Floats,
) -> Floats: ...
def softmax_sums(
    view: BlockView,
    start: int,
    stop: int,
    centres: Floats,
    coefficients: Floats,
    labels: Labels,
    weights: Floats | None,
    class_weights: Floats,
    payoffs: Floats | None,
) -> Floats: ...
