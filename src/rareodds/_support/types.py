"""Names for the array types that the layers pass around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Bools: TypeAlias = NDArray[np.bool_]
Ints: TypeAlias = NDArray[np.intp]
Array: TypeAlias = NDArray[Any]

#: One rate for every row, or one per row.
Rate: TypeAlias = float | Floats
