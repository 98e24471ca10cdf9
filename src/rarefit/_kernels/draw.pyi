from rarefit._types import Floats, Indices, Labels

def draw(
    labels: Labels,
    weights: Floats | None,
    key: int,
    rates: Floats,
    mean_weights: Floats,
    scores: Floats | None,
    cuts: Floats,
) -> tuple[Indices, Floats]: ...
