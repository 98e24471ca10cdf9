"""Names for the array types that the modules pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# These two are for the reader: NumPy's stubs take a weighted bincount for integers.
Floats: TypeAlias = NDArray[Any]
Indices: TypeAlias = NDArray[Any]
Mask: TypeAlias = NDArray[np.bool_]

# Each row's class as a small number; with two classes, 1 is the positive one.
Labels: TypeAlias = NDArray[np.uint8]

# A part of a model as plain values and arrays, under the names that docs/format.md gives.
Record: TypeAlias = dict[str, Any]
