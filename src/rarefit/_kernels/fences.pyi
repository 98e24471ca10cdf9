from rarefit._types import Floats, Indices

def reaches(
    pooled: Floats, by_class: Floats, class_starts: Indices, far: float, most_codes: int
) -> Floats: ...
