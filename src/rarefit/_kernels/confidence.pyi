from rarefit._types import Floats, Indices, Labels

def confidence(related: Floats, labels: Labels, class_totals: Floats) -> Floats: ...
def relate(
    nearest: Indices,
    distances: Floats,
    own_edges: Indices,
    labels: Labels,
    weights: Floats,
    n_edges: int,
) -> tuple[Floats, Indices, Floats]: ...
def centre(
    numbers: Floats, rows: Indices, prototypes: Indices, weights: Floats, seeds: Floats
) -> Floats: ...
