import numpy as np
from numpy.typing import NDArray

SKIP: int
NUMBER: int
TEXT: int
BLANK: int

def split_table(
    block: bytes, delimiter: int, roles: bytes
) -> tuple[int, NDArray[np.float64], bytes] | None: ...
