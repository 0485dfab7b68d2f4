"""Sets of cells in a block: the relevant ones, the predicted ones, the unknown ones.

Dense input gives bits and sparse input gives lists. Lists become bits only beside a dense side,
whose block is that large anyway.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from mlfast._kernels import Bits, Flags, Floats, Ints, bits, lists


class ListCells:
    """The columns of each row's cells. Those of truth ascend; those of predictions need not."""

    __slots__ = ("columns", "n_labels", "starts")

    def __init__(self, starts: Ints, columns: Ints, n_labels: int) -> None:
        self.starts = starts
        self.columns = columns
        self.n_labels = n_labels

    @classmethod
    def empty(cls, n_rows: int, n_labels: int) -> ListCells:
        return cls(np.zeros(n_rows + 1, np.int64), np.zeros(0, np.int64), n_labels)

    @classmethod
    def full(cls, n_rows: int, n_labels: int) -> ListCells:
        return cls(np.arange(n_rows + 1) * n_labels, np.tile(np.arange(n_labels), n_rows), n_labels)

    @property
    def total(self) -> int:
        return len(self.columns)

    def as_lists(self, keep: bool = True) -> ListCells:
        return self

    def as_bits(self) -> BitCells:
        return BitCells(bits.from_lists(self.starts, self.columns, self.n_labels), self.n_labels)

    def row_counts(self) -> Floats:
        return np.subtract(self.starts[1:], self.starts[:-1], dtype=np.float64)

    def spread(self, per_row: Floats | float) -> Floats:
        """Repeat a value per row, or one for all rows, for each of that row's cells."""
        if isinstance(per_row, float):
            return np.full(self.total, per_row)
        return np.repeat(per_row, np.diff(self.starts))

    def rows(self) -> Ints:
        """Return the row of each cell."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    def row_of(self, cell: int) -> int:
        return int(np.searchsorted(self.starts, cell, side="right")) - 1

    def select(self, keep: Flags) -> ListCells:
        starts = lists.select(self.starts, keep.view(np.uint8))
        return ListCells(starts, self.columns.compress(keep), self.n_labels)

    def entries_of(self, rows: Ints) -> tuple[Ints, Ints]:
        """Return the starts that some rows have on their own, and where their cells are here."""
        sizes = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, sizes.cumsum())
        return starts, np.arange(starts[-1]) + (self.starts[rows] - starts[:-1]).repeat(sizes)

    def take(self, rows: Ints) -> ListCells:
        starts, entries = self.entries_of(rows)
        return ListCells(starts, self.columns[entries], self.n_labels)

    def tidy(self) -> ListCells:
        return ListCells(*lists.tidy(self.starts, self.columns), self.n_labels)

    def find(self, wanted: ListCells) -> Ints:
        """Return where each of the ascending `wanted` stands in its row here, or -1."""
        return lists.find(self.starts, self.columns, wanted.starts, wanted.columns)

    def flag(self, wanted: ListCells, positions: Ints | None = None) -> Flags:
        """Flag the cells that are also `wanted`, given `find`'s answer if it is at hand."""
        positions = self.find(wanted) if positions is None else positions
        flags = np.zeros(self.total, bool)
        flags[(self.starts[wanted.rows()] + positions)[positions >= 0]] = True
        return flags


class BitCells:
    """One bit per cell of the block."""

    __slots__ = ("_by_label", "_lists", "_total", "n_labels", "words")

    def __init__(self, words: Bits, n_labels: int, total: int | None = None) -> None:
        self.words = words
        self.n_labels = n_labels
        self._total = total
        self._lists: ListCells | None = None
        self._by_label: Floats | None = None

    @classmethod
    def from_flags(cls, flags: Flags) -> BitCells:
        unset, _, n_unset, _ = bits.match(np.ascontiguousarray(flags).view(np.uint8), 1, 0, 0)
        return cls(unset, flags.shape[1], n_unset).inverse()

    @property
    def total(self) -> int:
        if self._total is None:
            self._total = int(self.row_counts().sum())
        return self._total

    def as_lists(self, keep: bool = True) -> ListCells:
        """Return the cells as lists, which are kept for the next caller unless told otherwise."""
        listed = self._lists or ListCells(*bits.to_lists(self.words, self.total), self.n_labels)
        if keep:
            self._lists = listed
        return listed

    def as_bits(self) -> BitCells:
        return self

    def row_counts(self) -> Floats:
        return bits.count_rows(self.words)

    def by_label(self, weights: Floats | None) -> Floats:
        """Return the weight of each label's cells. Plain counts are kept, if that takes little."""
        if weights is None and self._by_label is not None:
            return self._by_label
        found = bits.sum_columns(self.words, weights)[: self.n_labels]
        if weights is None and 8 * self.n_labels < self.words.size:
            self._by_label = found
        return found

    def take(self, rows: Ints) -> BitCells:
        return BitCells(self.words.take(rows, axis=0), self.n_labels)

    def with_words(self, same: Bits) -> BitCells:
        """Return the bits alone, without the lists and counts that were made of them."""
        return BitCells(same, self.n_labels, self._total)

    def inverse(self) -> BitCells:
        words = ~self.words
        words[:, -1] &= np.uint64((1 << (self.n_labels - 1) % 64 + 1) - 1)
        total = None if self._total is None else len(words) * self.n_labels - self._total
        return BitCells(words, self.n_labels, total)


Cells: TypeAlias = BitCells | ListCells


def union(a: Cells, b: Cells | None) -> Cells:
    """Return the cells in either."""
    if b is None:
        return a
    if isinstance(a, ListCells) and isinstance(b, ListCells):
        starts, order = lists.group(np.concatenate((a.rows(), b.rows())), len(a.starts) - 1)
        return ListCells(starts, np.concatenate((a.columns, b.columns))[order], a.n_labels).tidy()
    return BitCells(a.as_bits().words | b.as_bits().words, a.n_labels)


def without(a: Cells, b: Cells | None) -> Cells:
    """Return the cells of `a` that are not in the ascending `b`."""
    if b is None:
        return a
    if isinstance(a, ListCells):
        return a.select(~a.flag(b.as_lists()))
    return BitCells(a.words & ~b.as_bits().words, a.n_labels)


def overlap(truth: Cells, predicted: Cells) -> tuple[Cells, Cells, Cells]:
    """Return the true positives, the false positives and the false negatives."""
    if isinstance(predicted, ListCells):
        truth = truth.as_lists()
        positions = predicted.find(truth)
        wrong = predicted.select(~predicted.flag(truth, positions))
        return truth.select(positions >= 0), wrong, truth.select(positions < 0)
    relevant, n_labels = truth.as_bits().words, truth.n_labels
    hits = relevant & predicted.words
    return (
        BitCells(hits, n_labels),
        BitCells(predicted.words ^ hits, n_labels),
        BitCells(relevant ^ hits, n_labels),
    )
