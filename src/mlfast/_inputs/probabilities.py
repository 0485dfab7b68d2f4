"""Probabilities that come for both classes of each label."""

from __future__ import annotations

import numpy as np

from mlfast._kernels import Array

_CHECKED_CELLS = 1 << 20
_TOLERANCE = 0.02  # two decimals or 8 significant bits, rounded twice


def are_class_pairs(array: Array) -> bool:
    """Tell whether this is (n, L, 2), with pairs that are probabilities and add up to 1.

    Of a pair of logits, the second alone would give the wrong order. NaN is left to the metrics.
    """
    if array.shape[2:] != (2,) or array.dtype.kind not in "biufV" or array.dtype.names:
        return False
    step = max(1, _CHECKED_CELLS // max(1, array.shape[1]))
    for start in range(0, len(array), step):
        first, second = (array[start : start + step, :, at].astype(np.float32) for at in (0, 1))
        if (np.abs(first + second - 1) > _TOLERANCE).any():
            return False
    return True
