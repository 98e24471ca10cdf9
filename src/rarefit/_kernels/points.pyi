from rarefit._types import Floats, Indices

class Points:
    n_points: int
    n_dimensions: int
    n_classes: int
    is_rounded: bool
    def __init__(
        self,
        coordinates: Floats,
        labels: Indices,
        n_classes: int,
        masses: Floats | None = None,
        units: Indices | None = None,
        bias: Floats | None = None,
        *,
        may_round: bool = True,
    ) -> None: ...
