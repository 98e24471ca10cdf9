from rarefit._types import Floats, Indices

class Points:
    n_points: int
    n_dimensions: int
    n_classes: int
    def __init__(
        self,
        coordinates: Floats,
        labels: Indices,
        n_classes: int,
        masses: Floats | None = None,
        units: Indices | None = None,
        bias: Floats | None = None,
    ) -> None: ...

class Reducer: ...
