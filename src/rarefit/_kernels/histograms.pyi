from rarefit._kernels.residuals import Drawn
from rarefit._types import Array

def histogram(drawn: Drawn, rows: Array) -> Array: ...
