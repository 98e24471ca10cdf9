from rarefit._kernels.points import Points
from rarefit._types import Floats, Indices

N_RUNGS: int

def extremes(points: Points, queries: Floats, units: Indices | None = None) -> Floats: ...
def within(points: Points, queries: Floats, limits: Floats) -> Floats: ...
def nearest(
    points: Points,
    queries: Floats,
    units: Indices | None = None,
    count: int = 1,
) -> tuple[Indices, Floats]: ...
def votes(
    points: Points, queries: Floats, bandwidths: Floats, all_rungs: bool = False
) -> Floats: ...
def votes_and_voters(
    points: Points, queries: Floats, bandwidths: Floats, count: int
) -> tuple[Floats, Indices, Floats]: ...
