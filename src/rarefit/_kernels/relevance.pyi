from rarefit._kernels.points import Points
from rarefit._types import Floats, Indices, Labels

def likelihood(
    points: Points, queries: Floats, units: Indices, labels: Labels, weights: Floats, floor: float
) -> Floats: ...
