"""Typed Cython loops. They trust their arguments: `mlfast._inputs` has checked them.

Ragged rows are passed as `starts` and flat arrays: row i owns items `starts[i]:starts[i + 1]`.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Bits: TypeAlias = NDArray[np.uint64]
Bytes: TypeAlias = NDArray[np.uint8]
Flags: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Reals: TypeAlias = NDArray[np.floating[Any]]  # float32 or float64
