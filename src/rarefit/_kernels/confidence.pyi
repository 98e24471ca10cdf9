from rarefit._types import Floats, Indices, Labels

def confidence(related: Floats, labels: Labels, class_totals: Floats) -> Floats: ...
def relate(
    nearest: Indices,
    distances: Floats,
    own_edges: Indices,
    labels: Labels,
    masses: Floats,
    n_edges: int,
) -> tuple[Floats, Indices, Floats]: ...
def centre(
    numbers: Floats, rows: Indices, keepers: Indices, masses: Floats, seeds: Floats
) -> Floats: ...
