from rarefit._kernels.view import BlockView
from rarefit._types import Floats

def gram(
    view: BlockView, start: int, stop: int, centres: Floats, scales: Floats, weights: Floats
) -> Floats: ...
