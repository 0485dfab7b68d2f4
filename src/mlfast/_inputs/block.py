"""A block of rows: the unit that every kernel works on."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from mlfast import _parallel
from mlfast._inputs.cells import Cells
from mlfast._inputs.room import Room
from mlfast._inputs.scores import ScoreReader, Scores
from mlfast._inputs.source import Rows
from mlfast._kernels import Array, Floats, Ints, Reals

T = TypeVar("T")


class Block:
    """Decoded truth and predictions, and scores that are read when first asked for.

    Rows of weight 0 have been left out. Unknown cells are in none of the other sets.
    """

    __slots__ = (
        "_checked",
        "_scores",
        "encoding",
        "groups",
        "n_labels",
        "n_rows",
        "outside_unit",
        "predicted",
        "reader",
        "rooms",
        "rows",
        "taken",
        "truth",
        "unknown",
        "violations",
        "weights",
    )

    def __init__(
        self,
        rows: Rows,
        truth: Cells,
        unknown: Cells | None,
        weights: Floats | None,
        scores: ScoreReader | Scores | None,
    ) -> None:
        self.rows = rows
        self.n_rows = rows.size
        self.n_labels = truth.n_labels
        self.truth = truth
        self.unknown = unknown
        self.weights = weights
        self.predicted: Cells | None = None
        self.groups: Ints | None = None  # the number of each row's group
        self.violations: Floats | None = None  # of a hierarchy, by row, if they were asked for
        self.encoding = (0, 0, 0, 0)  # cells that hold 0 and -1, in truth and in predictions
        self.outside_unit = False
        self.rooms: Mapping[str, Room] | None = None  # of a pass that keeps much of its blocks
        self.reader = scores if isinstance(scores, ScoreReader) else None
        self._scores = scores if isinstance(scores, Scores) else None
        self._checked = self._scores is not None
        self.taken: Reals | None = None  # the relevant scores, until they are next asked for

    @property
    def has_scores(self) -> bool:
        return self._checked or self.reader is not None

    @property
    def has_read_scores(self) -> bool:
        return self._checked

    @property
    def scores(self) -> Scores:
        """The checked scores."""
        return self.scan(lambda scores: scores)

    def relevant_scores(self, keep: bool = False) -> Reals:
        """Return each relevant cell's score or NaN, and `keep` them for the next caller alone."""
        taken = self.taken
        if taken is None:
            taken = self.scan(lambda scores: scores.take(self.truth.as_lists()))
        self.taken = taken if keep else None
        return taken

    def hold(self, name: str, values: Array, dtype: DTypeLike) -> Array:
        """Return values that are to outlast the block, beside other blocks' of that name."""
        if self.rooms is None:
            return values.astype(dtype, copy=False)
        return self.rooms[name].hold(values, dtype)

    def scan(self, kernel: Callable[[Scores], T]) -> T:
        """Run a kernel that NaN cannot crash, and check the scores afterwards.

        The kernel's work hides the wait for memory, and it may inspect the scores on its way.
        """
        if self._checked:
            assert self._scores is not None
            return kernel(self._scores)
        assert self.reader is not None
        scores = self._scores = self.reader.read(self.rows, self.unknown)
        if self.unknown is None:
            result = kernel(scores)
        self.outside_unit = self.reader.check(scores, self.rows, self.unknown)
        self._checked = True
        return result if self.unknown is None else kernel(scores)

    def read_in_full(self) -> Block:
        """Return this block with its scores read, which may be a view of the user's."""
        if self.has_scores:
            self.scan(id)
        return self

    def rescan(self) -> Scores:
        """Return the scores on a later pass, which need not look for NaN again."""
        if self._checked or self.reader is None or self.unknown is not None:
            return self.scores
        return self.reader.read(self.rows, None)

    def row_weights(self) -> Floats:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    def known(self) -> Floats:
        """Return the number of cells in each row that are not unknown."""
        if self.unknown is None:
            return np.full(self.n_rows, float(self.n_labels))
        return self.n_labels - self.unknown.row_counts()


class Blocks(NamedTuple):
    """Blocks that can be read again, in any order and from any thread."""

    sizes: list[int]
    read: Callable[[int], Block]
    n_labels: int
    dense: bool  # whether every block's scores are
    weighted: bool  # whether any block is
    first_row: int = 0  # of a chunk, within the array that the user knows
    group_values: Sequence[object] | None = None  # what the blocks' group numbers stand for
    whole: bool = False  # whether a second pass was prepared from just these rows

    @classmethod
    def of(cls, blocks: Sequence[Block], n_labels: int) -> Blocks:
        """Return blocks that are held in memory."""
        dense = all(block.has_scores and block.scores.stored is None for block in blocks)
        weighted = any(block.weights is not None for block in blocks)
        return cls([b.n_rows for b in blocks], blocks.__getitem__, n_labels, dense, weighted)

    def positions(self) -> list[int]:
        """Return where each block starts, among the rows that have any weight."""
        return list(accumulate(self.sizes[:-1], initial=self.first_row))

    def each(
        self, work: Callable[[Block], T], fold: Callable[[T], object] | None, workers: int | None
    ) -> None:
        """Work on every block, on any thread, and fold the results in order."""
        _parallel.run(len(self.sizes), lambda index: work(self.read(index)), fold, workers)

    def collect(self, work: Callable[[Block], T], workers: int | None) -> list[T]:
        results: list[T] = []
        self.each(work, results.append, workers)
        return results
