"""Memory for what is kept of each block."""

from __future__ import annotations

import threading

import numpy as np
from numpy.typing import DTypeLike

from mlfast._kernels import Array

LARGEST = 1 << 25  # bytes that are set aside at a time


class Room:
    """Holds an array of each of some blocks, in a few large ones.

    Those get huge pages, and so fill several times as fast as many small ones.
    """

    def __init__(self, n_blocks: int) -> None:
        self.n_left = n_blocks
        self.free: Array = np.empty(0, np.uint8)
        self.lock = threading.Lock()

    def hold(self, values: Array, dtype: DTypeLike) -> Array:
        """Return a copy of the values. Every call must ask for the same dtype."""
        size = values.size * np.dtype(dtype).itemsize
        with self.lock:
            self.n_left -= 1
            if len(self.free) < size:  # guess that the other blocks are like this one
                self.free = np.empty(size + min(size * max(self.n_left, 0), LARGEST), np.uint8)
            own, self.free = self.free[:size], self.free[size:]
        held = own.view(dtype).reshape(values.shape)
        held[...] = values
        return held
