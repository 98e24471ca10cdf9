from rarefit._kernels.points import Points
from rarefit._types import Floats, Indices

N_RUNGS: int

def votes(
    points: Points, queries: Floats, bandwidths: Floats, all_rungs: bool = False
) -> Floats: ...
def votes_and_voters(
    points: Points, queries: Floats, bandwidths: Floats, count: int
) -> tuple[Floats, Indices, Floats]: ...
