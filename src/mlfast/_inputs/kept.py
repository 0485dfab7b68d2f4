"""Decoded truth, kept from one pass for the next."""

from __future__ import annotations

import threading

import numpy as np

from mlfast._inputs.cells import BitCells
from mlfast._inputs.labels import DecodedLabels
from mlfast._inputs.source import Rows
from mlfast._kernels import Bits


class KeptTruth:
    """The bits of the blocks that take at most 4 bytes per relevant cell.

    They share one array, which is large enough to get huge pages and so is quicker to fill.
    """

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows
        self.blocks: dict[int, DecodedLabels] = {}
        self.words: Bits | None = None
        self.lock = threading.Lock()

    def offer(self, rows: Rows, truth: DecodedLabels) -> None:
        cells = truth.relevant
        if truth.unknown is not None or not isinstance(cells, BitCells):
            return
        if 2 * cells.words.size > cells.total:
            return
        with self.lock:
            if self.words is None:
                self.words = np.empty((self.n_rows, cells.words.shape[1]), np.uint64)
        own = self.words[rows.start : rows.start + rows.size]
        own[:] = cells.words
        self.blocks[rows.start] = truth._replace(
            relevant=BitCells(own, cells.n_labels, cells.total)
        )

    def get(self, rows: Rows) -> DecodedLabels | None:
        if (truth := self.blocks.get(rows.start)) is None:
            return None
        cells = truth.relevant.as_bits()  # anew, so that the lists made of it are not kept too
        return truth._replace(relevant=BitCells(cells.words, cells.n_labels, cells.total))
