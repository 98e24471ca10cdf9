from rarefit._types import Array

class Drawn:
    n_rows: int
    residual_unit: float
    hessian_unit: float
    dispersion: float
    @staticmethod
    def of(bins: Array, scores: Array, weights: Array, rate: float, key: int) -> Drawn: ...
    def arrays(self) -> tuple[Array, Array]: ...
