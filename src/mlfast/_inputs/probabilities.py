"""Probabilities that come for both classes of each label."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from mlfast._kernels import Array

_CHECKED_CELLS = 1 << 20
_TOLERANCE = 0.02  # two decimals or 8 significant bits, rounded twice


def are_class_pairs(array: Array, widen: Callable[[Array], Array] = np.asarray) -> bool:
    """Tell whether this is (n, L, 2), with pairs that are probabilities and add up to 1.

    Of a pair of logits, the second alone would give the wrong order. NaN is left to the metrics.
    """
    if array.shape[2:] != (2,) or not np.can_cast(array.dtype, float):
        return False
    step = max(1, _CHECKED_CELLS // max(1, array.shape[1]))
    for start in range(0, len(array), step):
        pairs = widen(np.ascontiguousarray(array[start : start + step]))
        if (np.abs(np.add(pairs[:, :, 0], pairs[:, :, 1], dtype=float) - 1) > _TOLERANCE).any():
            return False
    return True
