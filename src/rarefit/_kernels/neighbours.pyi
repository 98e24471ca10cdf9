from rarefit._kernels.points import Points
from rarefit._types import Floats, Indices

def extremes(points: Points, queries: Floats, units: Indices | None = None) -> Floats: ...
def within(points: Points, queries: Floats, limits: Floats) -> Floats: ...
def nearest(
    points: Points,
    queries: Floats,
    units: Indices | None = None,
    count: int = 1,
) -> tuple[Indices, Floats]: ...
